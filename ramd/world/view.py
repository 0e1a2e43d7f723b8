"""How a camera's pixels map to the floor."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from ramd.world.arena import Floats, Point
from ramd.world.errors import UserError


@dataclass(frozen=True, eq=False)
class FloorView:
    """A homography, for pictures of one size. Pixel centres are at whole numbers."""

    pixels_to_floor: Floats
    resolution: tuple[int, int]

    @classmethod
    def through(
        cls, pixels: Sequence[Point], floor: Sequence[Point], resolution: tuple[int, int]
    ) -> Self:
        """The view that takes four pixels to four floor points."""
        windings = {
            _winding([pixels[i] for i in three]) * _winding([floor[i] for i in three])
            for three in combinations(range(4), 3)
        }
        if 0 in windings:
            raise UserError("three of the points lie on one line; choose them far apart")
        if len(windings) > 1:
            raise UserError("the pixels are not in the same order as the floor points")
        # Pixel rows count downwards, so a true picture reverses every triangle.
        if windings == {1}:
            raise UserError("the floor is mirrored: seen from above, y is 90 degrees left of x")
        return cls(_from_basis(floor) @ np.linalg.inv(_from_basis(pixels)), resolution)

    def require_size(self, shape: tuple[int, ...]) -> None:
        if (shape[1], shape[0]) != self.resolution:
            raise UserError(
                f"the picture is {shape[1]} x {shape[0]}, but camera.floor_points are for "
                f"{self.resolution[0]} x {self.resolution[1]}; correct camera.resolution"
            )

    def to_floor(self, pixels: ArrayLike) -> Floats:
        return _apply(self.pixels_to_floor, pixels)

    def to_pixels(self, floor: ArrayLike) -> Floats:
        return _apply(np.linalg.inv(self.pixels_to_floor), floor)


def _apply(homography: ArrayLike, points: ArrayLike) -> Floats:
    matrix = np.asarray(homography)
    projected = np.asarray(points, np.float64) @ matrix[:, :2].T + matrix[:, 2]
    return np.asarray(projected[..., :2] / projected[..., 2:])


def _winding(triangle: Sequence[Point]) -> int:
    """1 if counter-clockwise, -1 if clockwise, 0 if too flat to tell."""
    sides = np.subtract(triangle[1:], triangle[0])
    area = np.linalg.det(sides)
    return int(np.sign(area)) if abs(area) > 1e-3 * np.sum(sides**2) else 0


def _from_basis(points: Sequence[Point]) -> Floats:
    """The homography that takes the projective basis to these four points."""
    homogeneous = np.vstack([np.transpose(points), np.ones(4)])
    return np.asarray(homogeneous[:, :3] * np.linalg.solve(homogeneous[:, :3], homogeneous[:, 3]))
