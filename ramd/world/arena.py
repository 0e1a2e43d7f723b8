"""The floor that the robot may use."""

import threading
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import shapely
from numpy.typing import ArrayLike, NDArray

from ramd.world.errors import UserError
from ramd.world.pose import Pose

Point = tuple[float, float]
Polygon = Sequence[Point]
Floats = NDArray[np.float64]
Mask = NDArray[np.bool_]


class Bounds(NamedTuple):
    left: float
    bottom: float
    right: float
    top: float

    @property
    def width(self) -> float:
        return self.right - self.left

    @property
    def height(self) -> float:
        return self.top - self.bottom


class _Region:
    """An area that the loop and the planner thread may both query.

    GEOS builds a prepared geometry's index lazily, without the GIL and without a lock, so every
    thread works on a copy of its own.
    """

    def __init__(self, area: shapely.Geometry) -> None:
        self._wkb, self._copies = shapely.to_wkb(area), threading.local()

    def __reduce__(self) -> tuple[type["_Region"], tuple[shapely.Geometry]]:
        return _Region, (self.prepared(),)

    def prepared(self) -> shapely.Geometry:
        if not hasattr(self._copies, "area"):
            self._copies.area = shapely.from_wkb(self._wkb)
            shapely.prepare(self._copies.area)
        area: shapely.Geometry = self._copies.area
        return area

    def contains(self, x: ArrayLike, y: ArrayLike) -> Mask:
        return np.asarray(shapely.intersects_xy(self.prepared(), np.asarray(x), np.asarray(y)))


@dataclass(frozen=True)
class Arena:
    """A boundary with holes, and optionally the area in which the robot is physically safe.

    `reach` is the farthest that one move can take the robot, coasting included.
    """

    boundary: Polygon
    holes: Sequence[Polygon] = ()
    safe: Polygon | None = None
    reach: float = 0.5

    @cached_property
    def bounds(self) -> Bounds:
        return Bounds(*shapely.Polygon(self.boundary).bounds)

    @cached_property
    def _free(self) -> _Region:
        holes = shapely.union_all([shapely.Polygon(hole) for hole in self.holes])
        return _Region(shapely.Polygon(self.boundary).difference(holes))

    @cached_property
    def _beyond_reach_of_the_edge(self) -> _Region:
        # Mitred corners cut more than round ones, whose chords would cut slightly too little.
        return _Region(shapely.Polygon(self.safe).buffer(-self.reach, join_style="mitre"))

    def contains(self, x: ArrayLike, y: ArrayLike) -> Mask:
        """Whether each point is in bounds. The edge itself is."""
        return self._free.contains(x, y)

    def require_inside(self, x: float, y: float) -> None:
        if not self.contains(x, y):
            raise UserError(
                f"({x:g}, {y:g}) is outside the arena; choose a point, in metres, inside "
                "arena.boundary and clear of arena.holes"
            )

    def may_move_from(self, x: ArrayLike, y: ArrayLike) -> Mask:
        """Whether no move from each point, in whatever direction, could leave the safe area."""
        if self.safe is None:
            return np.ones(np.shape(x), dtype=np.bool_)
        return self._beyond_reach_of_the_edge.contains(x, y)

    def stays_inside(self, start: Pose, x: ArrayLike, y: ArrayLike) -> Mask:
        """Whether the straight line from `start` to each point is in bounds all the way.

        Judging the end alone would let the robot step over any hole narrower than its stride.
        """
        inside = self.contains(x, y)
        if len(self.inner_edges) == 0:
            return inside
        longest = np.hypot(x - np.array(start.x), y - np.array(start.y)).max()
        if not shapely.dwithin(self._rim.prepared(), shapely.points(start[:2]), longest):
            return inside
        ends = np.stack([np.asarray(x), np.asarray(y)], axis=-1)
        paths = shapely.linestrings(np.stack(np.broadcast_arrays(start[:2], ends), axis=-2))
        return np.asarray(inside & shapely.covers(self._free.prepared(), paths))

    @cached_property
    def _rim(self) -> _Region:
        return _Region(shapely.MultiLineString(self.inner_edges.reshape(-1, 2, 2).tolist()))

    @cached_property
    def inner_edges(self) -> Floats:
        """The edges that can lie between two points in bounds, as rows of x0, y0, x1, y1."""
        free = self._free.prepared()
        rings = shapely.get_rings(shapely.get_parts(free))
        corners = [shapely.get_coordinates(ring) for ring in rings]
        edges = np.vstack([np.empty((0, 4))] + [np.hstack([c[:-1], c[1:]]) for c in corners])
        middles = shapely.points((edges[:, :2] + edges[:, 2:]) / 2)
        hull = shapely.boundary(shapely.convex_hull(free))
        return np.asarray(edges[shapely.distance(hull, middles) > 1e-9])
