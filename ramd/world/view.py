"""How a camera's pixels map to the floor."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import combinations
from typing import Protocol, Self

import numpy as np
from numpy.typing import ArrayLike

from ramd.world.arena import Floats, Point
from ramd.world.errors import UserError


class Distortion(Protocol):
    """Between a real camera's pixels and those of a pinhole camera."""

    def straighten(self, pixels: Floats) -> Floats: ...

    def bend(self, pixels: Floats) -> Floats: ...


@dataclass(frozen=True, eq=False)
class FloorView:
    """A lens and a homography, for pictures of one size. Pixel centres are at whole numbers."""

    pixels_to_floor: Floats
    resolution: tuple[int, int]
    lens: Distortion | None = None
    eye: tuple[float, float, float] | None = None  # The camera's place and height, if known.
    # The corners of each sheet of paper that lay on the floor for the calibration.
    landmarks: Floats = field(default_factory=lambda: np.empty((0, 4, 2)))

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
        require_size(shape, self.resolution)

    def raised(self, height: float) -> Self:
        """The view of a level plane above the floor, where things look further from the camera."""
        if not height:
            return self
        if self.eye is None:
            raise UserError("it needs the camera's own height; run `ramd calibrate`")
        x, y, eye = self.eye
        if (share := height / eye) > 0.8:
            raise UserError(f"it is in metres, and the camera is only {eye:.2f} m up")
        inwards = np.array([[1 - share, 0, share * x], [0, 1 - share, share * y], [0, 0, 1]])
        return replace(
            self, pixels_to_floor=inwards @ self.pixels_to_floor, eye=(x, y, eye - height)
        )

    def to_floor(self, pixels: ArrayLike) -> Floats:
        seen = np.asarray(pixels, np.float64)
        return project(self.pixels_to_floor, self.lens.straighten(seen) if self.lens else seen)

    def to_pixels(self, floor: ArrayLike) -> Floats:
        straight = project(np.linalg.inv(self.pixels_to_floor), floor)
        return self.lens.bend(straight) if self.lens else straight

    def pixel_metres(self) -> float:
        """The width of a pixel on the floor, in the middle of the picture."""
        corners = self.to_floor(np.divide(self.resolution, 2) + np.eye(3, 2))
        return float(np.sqrt(abs(np.linalg.det(corners[:2] - corners[2]))))


def require_size(shape: tuple[int, ...], resolution: tuple[int, int]) -> None:
    """A picture of another size is never scaled, since the camera may have cropped it."""
    if (shape[1], shape[0]) != resolution:
        raise UserError(
            f"the picture is {shape[1]} x {shape[0]}, and not {resolution[0]} x {resolution[1]}; "
            "set the camera to that size, or correct camera.resolution and calibrate again"
        )


def project(homography: ArrayLike, points: ArrayLike) -> Floats:
    matrix = np.asarray(homography)
    projected = np.dot(points, matrix[:, :2].T) + matrix[:, 2]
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
