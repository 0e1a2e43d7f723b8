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


class BumpWatch:
    """Markers may be covered, kicked or taken away. The camera has moved if most of them have."""

    def __init__(self, calibration: Calibration) -> None:
        self._markers = [
            (Finder(FLOOR_MARKERS[letter]), warp_through(corners))
            for letter, corners in calibration.floor_markers
        ]
        self._pixel_metres = calibration.view.pixel_metres()
        self._allowed = max(MOVED_METRES / self._pixel_metres, MOVED_PIXELS)
        self._searched_at, self._moved_metres = -math.inf, 0.0
        self._in_place = 0

    def moved_metres(self, image: Image, time: float) -> float:
        """How far the picture has shifted on the floor: 0 if it has not, as far as is known."""
        in_place = 0
        for finder, home in self._markers:
            warp = finder.at(image, home)
            in_place += warp is not None and self._shift(warp, home) <= self._allowed
            if in_place == 2:  # Two fix the camera.
                self._in_place, self._moved_metres = in_place, 0
                return 0
        if in_place < self._in_place or time - self._searched_at >= SEARCH_SECONDS:
            self._searched_at = time
            moved = [shift for shift in self._shifts(image) if shift > self._allowed]
            if moved or in_place:
                self._moved_metres = max(moved) * self._pixel_metres if len(moved) > in_place else 0
        self._in_place = in_place
        return self._moved_metres

    def _shifts(self, image: Image) -> Iterator[float]:
        for finder, home in self._markers:
            if copies := finder.search(image, width_of(home)):
                yield min(self._shift(copy, home) for copy in copies)

    @staticmethod
    def _shift(warp: Warp, home: Warp) -> float:
        return abs(centre_of(warp) - centre_of(home))
