"""One marker in one picture: near a guess, or anywhere."""

import math
from collections.abc import Iterator, Sequence

import cv2
import numpy as np

from ramd.interfaces import Image
from ramd.vision.tracking.alignment import align, best_turn, width_of
from ramd.vision.tracking.patterns import Marker, Warp
from ramd.vision.tracking.sampling import thumbnail
from ramd.vision.tracking.templates import templates_of

# Of a fit: grey levels, and two shares of those.
LEAST_CONTRAST, WORST_CELL, WORST_MISFIT = 8, 0.27, 0.25
LEAST_CELL_PIXELS = 1.8

# A search shrinks the picture until a cell has this many pixels, and allows this factor either way.
SEARCH_CELL_PIXELS, SIZE_FACTOR = 3, 1.7
LONGEST_SHAPE, LEAST_CORRELATION = 3, 0.6
FADING = 0.5  # The share of its last contrast that a quick search expects.
_WINDOW = np.ones((7, 7), np.uint8)


Window = tuple[complex, float]  # A centre and a reach, in pixels.


def centre_of(warp: Warp) -> complex:
    return complex(warp[0, 2], warp[1, 2])


def is_same_place(one: Warp, other: Warp, widths: float = 0.3) -> bool:
    return abs(centre_of(one) - centre_of(other)) < widths * width_of(one)


class Finder:
    def __init__(self, marker: Marker, any_colours: bool = False) -> None:
        self.marker, self._any_colours = marker, any_colours
        self._rough, self._fine = templates_of(marker)
        self._least_width = LEAST_CELL_PIXELS * marker.cells
        self._contrast = 0.0  # Of the last one found.

    def at(self, image: Image, guess: Warp) -> Warp | None:
        """The marker, if it is within about half a cell of the guess and every cell is right."""
        warp, contrast, worst, misfit = align(image, guess, self._fine)
        if not (
            contrast > LEAST_CONTRAST
            and worst < WORST_CELL
            and misfit < WORST_MISFIT
            and width_of(warp) > self._least_width
            and (self._any_colours or self.marker.has_its_colours(image, warp))
        ):
            return None
        self._contrast = contrast
        return warp

    def near(self, image: Image, guess: Warp) -> Warp | None:
        """Likewise, within about a cell."""
        warp, contrast, worst, _ = align(image, guess, self._rough)
        if contrast and worst > 2 * WORST_CELL:
            return None
        return self.at(image, warp if contrast else guess)

    def search(
        self,
        image: Image,
        width: float | None = None,
        known: Sequence[Warp] = (),
        window: Window | None = None,
    ) -> list[Warp]:
        """Every copy of about this width in pixels or, more slowly, of any width and contrast."""
        copies = list(known)
        for _, guess in self._guesses(image, width, window):
            if not any(is_same_place(copy, guess) for copy in copies):
                warp = self.near(image, guess)
                if warp is not None and not any(is_same_place(copy, warp) for copy in copies):
                    copies.append(warp)
        return copies

    def likeliest(self, image: Image) -> tuple[float, Warp | None]:
        """What looks most like it, however small, and its correlation with the pattern."""
        guesses = [*self._guesses(image, None), *self._guesses(image, 1.6 * self.marker.cells)]
        return max(guesses, key=lambda guess: guess[0], default=(0, None))

    def _guesses(
        self, image: Image, width: float | None, window: Window | None = None
    ) -> Iterator[tuple[float, Warp]]:
        left = top = 0
        if window:
            centre, reach = window
            left, top = max(int(centre.real - reach), 0), max(int(centre.imag - reach), 0)
            image = image[top : int(centre.imag + reach), left : int(centre.real + reach)].copy()
        usual, widest = SEARCH_CELL_PIXELS * self.marker.cells, min(image.shape[:2]) * SIZE_FACTOR
        least_contrast = FADING * self._contrast if width else 0
        for wanted in [width] if width else [usual * 2**n for n in range(12)]:
            if wanted > widest:
                return
            shrink = max(1, round(wanted / usual))
            grey, middle = thumbnail(image, shrink), (shrink - 1) / 2
            enlarge = np.array([[shrink, 0, left + middle], [0, shrink, top + middle], [0, 0, 1]])
            for blob in _blobs(grey, *self.marker.blob, wanted / shrink, least_contrast):
                correlation, warp = best_turn(grey, blob, self._rough)
                if correlation > LEAST_CORRELATION:
                    yield correlation, enlarge @ warp


def _blobs(
    grey: Image, is_dark: bool, deviation: float, width: float, least_contrast: float
) -> Iterator[Warp]:
    """A warp for each blob of about the right size. Its moments fix all but the heading."""
    lightest, darkest = cv2.dilate(grey, _WINDOW), cv2.erode(grey, _WINDOW)
    middle = cv2.addWeighted(lightest, 0.5, darkest, 0.5, 0)
    # Ink on paper has more contrast than most floors, which keeps their grain out.
    is_sharp = cv2.addWeighted(lightest, 0.7, darkest, -1, -4) > 0
    is_sharp &= lightest - darkest > int(least_contrast)
    inside = (grey < middle if is_dark else grey > middle) & is_sharp
    outlines, _ = cv2.findContours(inside.view(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)
    shortest = 9 * deviation * width / SIZE_FACTOR - 4
    for outline in outlines:
        if not shortest < len(outline) < 12 * shortest + 50:
            continue
        if cv2.contourArea(outline, oriented=True) >= 0:  # The inside of a ring.
            continue
        if (
            math.prod(cv2.boundingRect(outline)[2:])
            < (3 * deviation * width / SIZE_FACTOR - 1) ** 2
        ):
            continue
        moments = cv2.moments(cv2.convexHull(outline))
        area = moments["m00"]
        xx, xy, yy = moments["mu20"] / area, moments["mu11"] / area, moments["mu02"] / area
        root = math.sqrt(max(xx * yy - xy * xy, 1e-9))
        if xx + yy > root * (LONGEST_SHAPE + 1 / LONGEST_SHAPE):
            continue
        # The square root of the covariance. An outline runs half a pixel inside its blob.
        scale, rim = 1 / (math.sqrt(xx + yy + 2 * root) * deviation), 0.2 / deviation
        if 1 / SIZE_FACTOR < (math.sqrt(root) / deviation + rim) / width < SIZE_FACTOR:
            yield np.array(
                [
                    [(xx + root) * scale + rim, xy * scale, moments["m10"] / area],
                    [xy * scale, (yy + root) * scale + rim, moments["m01"] / area],
                    [0, 0, 1],
                ]
            )
