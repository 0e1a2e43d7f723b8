"""Notice that the camera has moved, by the floor markers."""

import math
from collections.abc import Iterator

from ramd.interfaces import Image
from ramd.vision.calibration.stand import FLOOR_MARKERS
from ramd.vision.tracking.alignment import width_of
from ramd.vision.tracking.finding import Finder, centre_of
from ramd.vision.tracking.patterns import Warp
from ramd.vision.tracking.poses import warp_through
from ramd.world.calibration import Calibration

# A marker has moved if it is off by both of these. A smaller shift is within the tracker's needs.
MOVED_METRES, MOVED_PIXELS = 0.003, 1.0
SEARCH_SECONDS = 1
# A knock smears the first frames. For this long after the markers vanish, every frame is searched.
SHAKING_SECONDS = 1


class BumpWatch:
    """Markers may be covered, kicked or taken away. The camera has moved if most of them have."""

    def __init__(self, calibration: Calibration) -> None:
        self._markers = [
            (Finder(FLOOR_MARKERS[letter]), warp_through(corners))
            for letter, corners in calibration.floor_markers
        ]
        self._allowed = max(MOVED_METRES / calibration.view.pixel_metres(), MOVED_PIXELS)
        self._searched_at, self._has_moved, self._in_place = -math.inf, False, 0
        self._steady_at = -math.inf

    def has_moved(self, image: Image, time: float) -> bool:
        """With no marker in view, the last answer stands."""
        in_place = 0
        for finder, home in self._markers:
            warp = finder.at(image, home)
            in_place += warp is not None and self._shift(warp, home) <= self._allowed
            if in_place == 2:  # Two fix the camera.
                self._in_place, self._has_moved, self._steady_at = in_place, False, time
                return False
        if in_place:
            self._steady_at = time
        may_shake = not (in_place or self._has_moved) and time - self._steady_at < SHAKING_SECONDS
        if may_shake or in_place < self._in_place or time - self._searched_at >= SEARCH_SECONDS:
            self._searched_at = time
            moved = sum(shift > self._allowed for shift in self._shifts(image))
            if moved or in_place:
                self._has_moved = moved > in_place
        self._in_place = in_place
        return self._has_moved

    def _shifts(self, image: Image) -> Iterator[float]:
        for finder, home in self._markers:
            if copies := finder.search(image, width_of(home)):
                yield min(self._shift(copy, home) for copy in copies)

    @staticmethod
    def _shift(warp: Warp, home: Warp) -> float:
        return abs(centre_of(warp) - centre_of(home))
