"""From a marker in the picture to a pose on the floor."""

import cmath

import cv2
import numpy as np

from ramd.vision.tracking.patterns import Warp
from ramd.world.arena import Floats
from ramd.world.pose import Pose
from ramd.world.view import FloorView

# Front, right, back and left, about as far out as the pattern's edges are on average. The fit is
# most exact there, and their mean allows for the curvature that a warp cannot follow.
_COMPASS = 0.4 * np.array([[[0, -1], [1, 0], [0, 1], [-1, 0]]], np.float64)
CORNERS = 0.5 * np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]], np.float64)


def corners_of(warp: Warp) -> Floats:
    """Clockwise from the pattern's top left."""
    return np.asarray(cv2.perspectiveTransform(CORNERS[None], warp)[0])


def warp_through(corners: Floats) -> Warp:
    return np.asarray(cv2.getPerspectiveTransform(*np.array([CORNERS, corners], np.float32)))


def outline(warp: Warp, view: FloorView) -> tuple[complex, complex]:
    """Its centre in the view's plane, and an arrow as long as it is wide that points ahead."""
    pixels = np.asarray(cv2.perspectiveTransform(_COMPASS, warp), np.float64)
    straight = view.lens.straighten(pixels) if view.lens else pixels
    points = cv2.perspectiveTransform(straight, view.pixels_to_floor)  # NumPy would take longer.
    front, right, back, left = points.view(np.complex128).ravel().tolist()
    return (front + right + back + left) / 4, (front - back + 1j * (right - left)) / 1.6


def marker_pose(warp: Warp, view: FloorView) -> Pose:
    centre, arrow = outline(warp, view)
    return Pose(centre.real, centre.imag, cmath.phase(arrow))
