"""A real lens, in OpenCV's model: a pinhole, with radial and tangential distortion."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from ramd.world.arena import Floats

_UNTIL_EXACT = cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 100, 1e-4


@dataclass(frozen=True)
class Lens:
    resolution: tuple[int, int]
    focal: tuple[float, float]  # Pixels, across and down.
    centre: tuple[float, float]
    distortion: tuple[float, float, float, float, float]  # k1, k2, p1, p2, k3

    @cached_property
    def matrix(self) -> Floats:
        (fx, fy), (cx, cy) = self.focal, self.centre
        return np.array([[fx, 0, cx], [0, fy, cy], [0, 0, 1]])

    @cached_property
    def _coefficients(self) -> Floats:
        return np.array(self.distortion, np.float64)

    def straighten(self, pixels: Floats) -> Floats:
        points, matrix = pixels.reshape(-1, 1, 2), self.matrix
        straight = cv2.undistortPoints(
            points, matrix, self._coefficients, P=matrix, criteria=_UNTIL_EXACT
        )
        return np.asarray(straight, np.float64).reshape(pixels.shape)

    def bend(self, pixels: Floats) -> Floats:
        """`cv2.projectPoints` would fold places far outside the picture back into it."""
        ray = (pixels - self.centre) / self.focal @ np.array([1, 1j])
        beyond = np.maximum(np.abs(ray) / self._widest, 1)
        ray /= beyond
        squared, tangential = np.abs(ray) ** 2, complex(self.distortion[3], self.distortion[2])
        bent = ray * self._stretch(squared) + 2 * tangential * squared
        bent = (bent + tangential.conjugate() * ray**2) * beyond
        return np.asarray(np.stack([bent.real, bent.imag], axis=-1) * self.focal + self.centre)

    def _stretch(self, squared: Floats) -> Floats:
        k1, k2, _, _, k3 = self.distortion
        return 1 + squared * (k1 + squared * (k2 + squared * k3))

    @cached_property
    def _widest(self) -> float:
        """The radius at which the polynomial stops growing."""
        radii = np.linspace(0, 4, 2000)
        falls = np.diff(radii * self._stretch(radii**2), append=-np.inf) <= 0
        return float(radii[max(int(falls.argmax()), 1)])
