"""From a marker in the picture to a pose on the floor."""

import cmath

import cv2
import numpy as np

from ramd.vision.tracking.patterns import Marker, Warp
from ramd.world.arena import Floats
from ramd.world.pose import Pose
from ramd.world.view import FloorView

CORNERS = 0.5 * np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]], np.float64)


def corners_of(warp: Warp) -> Floats:
    """Clockwise from the pattern's top left."""
    return np.asarray(cv2.perspectiveTransform(CORNERS[None], warp)[0])


def warp_through(corners: Floats) -> Warp:
    return np.asarray(cv2.getPerspectiveTransform(*np.array([CORNERS, corners], np.float32)))


def outline(marker: Marker, warp: Warp, view: FloorView) -> tuple[complex, complex]:
    """Its centre in the view's plane, and an arrow as long as it is wide that points ahead."""
    places = marker.landmarks.view(np.float64).reshape(1, -1, 2)
    pixels = np.asarray(cv2.perspectiveTransform(places, warp), np.float64)
    straight = view.lens.straighten(pixels) if view.lens else pixels
    points = cv2.perspectiveTransform(straight, view.pixels_to_floor)  # NumPy would take longer.
    return marker.outline(points.view(np.complex128).ravel().tolist())


def marker_pose(marker: Marker, warp: Warp, view: FloorView) -> Pose:
    centre, arrow = outline(marker, warp, view)
    return Pose(centre.real, centre.imag, cmath.phase(arrow))
