"""Where the camera hangs above the floor, from given points or from markers laid on it."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import cv2
import numpy as np
import shapely
from scipy.optimize import least_squares
from scipy.spatial.transform import Rotation

from ramd.interfaces import Image
from ramd.vision.calibration.intrinsics import LensFit
from ramd.vision.calibration.sizing import fitted_closely
from ramd.vision.calibration.stand import FLOOR_MARKER_METRES, FLOOR_MARKERS, Stand
from ramd.vision.lens import Lens
from ramd.vision.tracking.diagnosis import diagnose
from ramd.vision.tracking.follower import Follower
from ramd.vision.tracking.patterns import Marker, Warp
from ramd.vision.tracking.poses import CORNERS, corners_of, outline
from ramd.world.arena import Floats
from ramd.world.errors import UserError
from ramd.world.view import FloorView, project

LEAST_COVERAGE = 0.05  # Of the picture, between the points.
WORST_ERROR_SHARE, WORST_SPACING_SHARE = 0.0075, 0.025  # Of the distance across them.
CORNER_NOISE_PIXELS = 0.05
PRINT_ERROR_SHARE = 0.003  # What printers and blur do to a marker's size.

_Places = Callable[[Lens, np.random.Generator | None], tuple[Floats, Floats]]


class FloorFit(NamedTuple):
    stand: Stand
    error_mm: float  # RMS between the points, from the misfit and the lens's uncertainty.


def find_floor_markers(picture: Image) -> dict[str, Floats]:
    """Each one's corners."""
    return {
        letter: corners_of(find_the_one(picture, marker, f"floor marker {letter}"))
        for letter, marker in FLOOR_MARKERS.items()
    }


def marker_height(picture: Image, view: FloorView, marker: Marker, metres: float) -> float:
    """The higher it is, the more floor it seems to cover."""
    assert view.eye is not None
    warp = find_the_one(picture, marker, "the robot's marker")
    _, arrow = outline(marker, fitted_closely(picture, warp, marker), view)
    share = 1 - metres / abs(arrow)
    if not -0.015 < share < 0.4:
        raise UserError(
            f"the marker covers {abs(arrow):.3f} m of the floor, so it cannot be {metres:g} m "
            "wide; correct pose.marker_metres"
        )
    return max(share, 0) * view.eye[2]


def find_the_one(picture: Image, marker: Marker, name: str) -> Warp:
    follower = Follower(marker)
    if (warp := follower.follow(picture, 0)) is None:
        raise UserError(f"{name} is not seen: {diagnose(picture, follower).sentence}")
    return warp


def floor_from_points(fit: LensFit, pixels: Floats, floor: Floats) -> FloorFit:
    """Four or more. Any corner of the room can be the origin."""
    corners = shapely.get_coordinates(shapely.MultiPoint(floor).convex_hull)[:-1]
    if len(corners) < 3 or len(pixels) < 4:
        raise UserError("it needs at least four points, far apart and not on one line")
    return _fit(fit, lambda *_: (pixels, floor), 0)


def floor_from_markers(
    fit: LensFit, corners: Mapping[str, Floats], spacing: Sequence[float] = ()
) -> FloorFit:
    """A is the origin and B lies along x. `spacing` is from A to B and, in a rectangle, to D."""
    quads = np.array([corners[letter] for letter in sorted(corners)])
    _require_spread(fit.lens, quads.mean(axis=1))
    _, seen = _survey(fit.lens, quads)
    if len(spacing) == 2:
        given = np.array([(0, 0), (1, 0), (1, 1), (0, 1)]) * spacing
    else:
        given = seen * (spacing[0] / seen[1, 0] if spacing else 1)
    if np.abs(given - seen).max() > WORST_SPACING_SHARE * math.hypot(*np.ptp(seen, axis=0)):
        where = ", ".join(
            f"{n} at ({x:z.2f}, {y:z.2f})" for n, (x, y) in zip("BCD", seen[1:], strict=True)
        )
        raise UserError(
            f"by their printed size, the floor markers lie with {where} metres from A, which is "
            "not the spacing given; measure between their centres, lay A, B, C and D "
            "counter-clockwise, and print at 100%"
        )

    def places(lens: Lens, rng: np.random.Generator | None) -> tuple[Floats, Floats]:
        noise = rng.normal(0, CORNER_NOISE_PIXELS, quads.shape) if rng else 0
        pixels, floor = _survey(lens, quads + noise)
        if len(spacing) == 2:
            return pixels, given
        return pixels, floor * (spacing[0] / floor[1, 0] if spacing else 1)

    return _fit(fit, places, 0 if spacing else PRINT_ERROR_SHARE)


def _fit(fit: LensFit, places: _Places, scale_error: float) -> FloorFit:
    pixels, floor = places(fit.lens, None)
    _require_spread(fit.lens, pixels)
    stand = _stand(fit.lens, pixels, floor)
    view = stand.view(fit.lens)
    # Six of the points' coordinates went into placing the camera.
    misfit = np.sum((view.to_floor(pixels) - floor) ** 2) / (len(floor) - 3)
    rng = np.random.default_rng(0)
    between = rng.dirichlet(np.full(len(floor), 0.3), 200) @ floor
    probes = view.to_pixels(between)
    rivals = [_stand(lens, *places(lens, rng)).view(lens).to_floor(probes) for lens in fit.rivals]
    doubt = np.sum((np.array(rivals) - between) ** 2, axis=2).mean()
    error = math.sqrt(misfit + doubt + np.sum((scale_error * between) ** 2, axis=1).mean())
    if not error <= WORST_ERROR_SHARE * math.hypot(*np.ptp(floor, axis=0)):
        remedy = (
            "check each measurement, and that the floor is flat"
            if misfit > doubt
            else "the lens is too uncertain there, so show the board all over the picture"
        )
        raise UserError(f"poses would be about {error * 1000:.0f} mm off; {remedy}")
    return FloorFit(stand, error * 1000)


def _require_spread(lens: Lens, pixels: Floats) -> None:
    if shapely.MultiPoint(pixels).convex_hull.area < LEAST_COVERAGE * math.prod(lens.resolution):
        raise UserError("the points are too close together; put them near the arena's corners")


def _stand(lens: Lens, pixels: Floats, floor: Floats) -> Stand:
    points, straight = np.column_stack([floor, np.zeros(len(floor))]), lens.straighten(pixels)
    camera = lens.matrix, np.zeros(5)
    _, turn, shift = cv2.solvePnP(points, straight, *camera, flags=cv2.SOLVEPNP_SQPNP)
    turn, shift = cv2.solvePnPRefineLM(points, straight, *camera, turn, shift)
    x, y, height = -Rotation.from_rotvec(turn.ravel()).inv().apply(shift.ravel())
    if height <= 0:
        raise UserError("the floor is mirrored: seen from above, y is 90 degrees left of x")
    a, b, c = turn.ravel().tolist()
    return Stand((float(x), float(y), float(height)), (a, b, c))


def _survey(lens: Lens, quads: Floats) -> tuple[Floats, Floats]:
    """The markers' centres, in pixels and on the plane where they are squares of the right size."""
    square, straight = FLOOR_MARKER_METRES * CORNERS @ [1, -1j], lens.straighten(quads)

    def tilted(unknowns: Floats) -> Floats:
        turn = Rotation.from_rotvec([*unknowns[:2], 0]).as_matrix()
        return np.asarray(
            np.diag([unknowns[2], -unknowns[2], 1]) @ turn @ np.linalg.inv(lens.matrix)
        )

    def misfit(unknowns: Floats) -> Floats:
        corners = project(tilted(unknowns), straight) @ [1, 1j]
        corners -= corners.mean(axis=1, keepdims=True)
        turns = corners @ square.conj()
        return np.asarray((corners - np.outer(turns / abs(turns), square)).ravel().view(np.float64))

    view = FloorView(tilted(least_squares(misfit, [0, 0, 1.0]).x), lens.resolution, lens)
    centres = view.to_floor(quads).mean(axis=1)
    places = (centres - centres[0]) @ [1, 1j]
    places *= abs(places[1]) / places[1]
    return view.to_pixels(centres), np.column_stack([places.real, places.imag])
