"""Follow one marker through a video, and never mistake a copy for it.

A spare print of the marker looks just like the robot, and when a hand covers the robot the spare is
the only one in view. So a place where a second copy was seen stays suspect.
"""

import math
from typing import NamedTuple

import numpy as np

from ramd.interfaces import Image
from ramd.vision.tracking.alignment import width_of
from ramd.vision.tracking.finding import Finder, centre_of, is_same_place
from ramd.vision.tracking.patterns import Disc, Marker, Warp, places_across

SEARCH_SECONDS = 1  # Between looks for a second copy or, while lost, for one of another size.
LOST_SEARCH_SHARE = 0.3  # While lost, the whole frame is searched this much sooner.
WIDTHS_A_SECOND = 4  # In between, only as far as this speed reaches.
# When nothing says which of the copies was the robot, the last one left is believed after this.
DOUBT_SECONDS = 5


class _Places:
    """Where copies have lately been seen."""

    def __init__(self) -> None:
        self._seen: list[tuple[Warp, float]] = []

    def add(self, copies: list[Warp], time: float) -> None:
        self._seen = [(copy, time) for copy in copies] + [
            (old, seen_at)
            for old, seen_at in self._seen
            if time - seen_at < DOUBT_SECONDS and not any(is_same_place(old, new) for new in copies)
        ]

    def includes(self, copy: Warp, time: float) -> bool:
        return any(time - at < DOUBT_SECONDS and is_same_place(old, copy) for old, at in self._seen)


class _Fix(NamedTuple):
    warp: Warp
    image: Image
    time: float


class Follower:
    def __init__(
        self, marker: Marker, width: float | None = None, search_seconds: float = SEARCH_SECONDS
    ) -> None:
        """`width` is how many pixels it is expected to span."""
        self.finder, self.width = Finder(marker), width
        self.copies: list[Warp] = []  # As of the last frame.
        self._search_seconds, self._searched_at = search_seconds, -math.inf
        self._searched_widely_at = -math.inf
        self._spares, self._doubtful = _Places(), _Places()
        self._last: _Fix | None = None
        self._velocity: Warp | None = None

    def follow(self, image: Image, time: float) -> Warp | None:
        image = np.ascontiguousarray(image)
        warp = self._near_the_last(image, time)
        if warp is None or len(self.copies) > 1 or time - self._searched_at >= self._search_seconds:
            self.copies = self._search(image, time, warp)
            warp = self._robot_among_copies(warp, time)
        else:
            self.copies = [warp]
        last, self._velocity = self._last, None
        if warp is not None:
            if last and time > last.time and is_same_place(warp, last.warp, 1):
                self._velocity = (warp - last.warp) / (time - last.time)
            self._last, self.width = _Fix(warp, image, time), width_of(warp)
        return warp if len(self.copies) == 1 else None

    def _near_the_last(self, image: Image, time: float) -> Warp | None:
        if self._last is None:
            return None
        if self._velocity is not None:
            guess = self._last.warp + self._velocity * (time - self._last.time)
            if (warp := self.finder.at(image, guess)) is not None:
                return warp
        return self.finder.near(image, self._last.warp)

    def _search(self, image: Image, time: float, known: Warp | None) -> list[Warp]:
        last, since_search = self._last, time - self._searched_at
        is_hidden = known is None and not self.copies
        if last and is_hidden and since_search < self._search_seconds * LOST_SEARCH_SHARE:
            # The last search found it nowhere, so it is most likely under something.
            reach = width_of(last.warp) * (1.5 + WIDTHS_A_SECOND * (time - last.time))
            return self.finder.search(image, self.width, window=(centre_of(last.warp), reach))
        self._searched_at, copies = time, [] if known is None else [known]
        if self.width:
            copies = self.finder.search(image, self.width, copies)
        quiet_since = max(self._searched_widely_at, last.time if last else -math.inf)
        if not self.width or (not copies and time - quiet_since >= self._search_seconds):
            copies, self._searched_widely_at = self.finder.search(image), time
        return copies

    def _robot_among_copies(self, robot: Warp | None, time: float) -> Warp | None:
        """`robot` is the copy that has been followed here without a break, if any."""
        others = [copy for copy in self.copies if copy is not robot]
        spares = [copy for copy in others if robot is not None or self._is_a_spare(copy, time)]
        others = [copy for copy in others if all(copy is not spare for spare in spares)]
        self._spares.add(spares, time)
        if len(others) > 1:
            self._doubtful.add(others, time)
        elif others and not self._doubtful.includes(others[0], time):
            return others[0]
        return robot

    def _is_a_spare(self, copy: Warp, time: float) -> bool:
        """Whether it is known to have lain there while the robot was somewhere else."""
        last = self._last
        return self._spares.includes(copy, time) or (
            last is not None
            and not is_same_place(copy, last.warp)
            and (earlier := self.finder.at(last.image, copy)) is not None
            and not is_same_place(earlier, last.warp)
        )


def compile_kernels() -> None:
    marker = Disc()
    picture = marker.paint(places_across(96, 2 * marker.reach))
    Follower(marker).follow(picture, 0)
