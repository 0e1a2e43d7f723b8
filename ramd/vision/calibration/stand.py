"""Where the camera hangs, and the floor markers that show whether it still does."""

from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

import cv2
import numpy as np

from ramd.vision.lens import Lens
from ramd.vision.tracking.patterns import Square
from ramd.world.arena import Floats
from ramd.world.view import FloorView

FLOOR_MARKERS = {letter: Square("DICT_5X5_250", 240 + n) for n, letter in enumerate("ABCD")}
FLOOR_MARKER_METRES = 0.14
PAPER_METRES = 0.23, 0.31  # A4 or Letter, and a little more.


class Stand(NamedTuple):
    position: tuple[float, float, float]
    rotation: tuple[float, float, float]  # OpenCV's vector, from the floor's axes to the camera's.

    def view(self, lens: Lens, floor_markers: Mapping[str, Floats] | None = None) -> FloorView:
        turn = cv2.Rodrigues(np.array(self.rotation))[0]
        to_pixels = lens.matrix @ np.column_stack([turn[:, :2], -turn @ self.position])
        view = FloorView(np.linalg.inv(to_pixels), lens.resolution, lens, self.position)
        if not floor_markers:
            return view
        corners = view.to_floor(np.array(list(floor_markers.values())))
        centres = corners.mean(axis=1, keepdims=True)
        across, down = corners[:, 1] - corners[:, 0], corners[:, 3] - corners[:, 0]
        signs = np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)]) * PAPER_METRES
        sheets = centres + signs / (2 * FLOOR_MARKER_METRES) @ np.stack([across, down], axis=1)
        return replace(view, landmarks=sheets)
