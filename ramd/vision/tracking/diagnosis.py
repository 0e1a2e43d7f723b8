"""Why a marker was not found, in a sentence and a picture. None of this needs to be fast."""

import math
import textwrap
from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from ramd.interfaces import Image
from ramd.vision.calibration.stand import FLOOR_MARKERS
from ramd.vision.captions import LEAST_WIDTH, label
from ramd.vision.tracking.alignment import width_of
from ramd.vision.tracking.finding import Finder
from ramd.vision.tracking.follower import Follower
from ramd.vision.tracking.patterns import Marker, RoboCup, Square, Warp
from ramd.vision.tracking.poses import corners_of, warp_through

USUAL_FAMILIES = "4X4_1000", "5X5_1000", "6X6_1000", "APRILTAG_36H11", "APRILTAG_25H9"
DARKEST_WHITE, BRIGHTEST_BLACK = 40, 200
LEAST_CELL_PIXELS, LEAST_LIKENESS, CLOSE_LIKENESS = 2.6, 0.75, 0.88
# The share of its contrast that a sharp edge gains within one cell.
LEAST_SHARPNESS = 0.6
WORST_BLUR_PIXELS = 2


class Diagnosis(NamedTuple):
    sentence: str
    suspects: Sequence[Warp] = ()

    def drawn_on(self, picture: Image) -> Image:
        zoom = min(LEAST_WIDTH / picture.shape[1], 2 * LEAST_WIDTH / picture.shape[0])
        canvas = np.asarray(cv2.resize(picture, None, fx=zoom, fy=zoom), np.uint8)
        canvas = np.pad(canvas, ((0, 0), (0, LEAST_WIDTH - canvas.shape[1]), (0, 0)))  # For words.
        outlines = [((corners_of(warp) + 0.5) * zoom).astype(np.int32) for warp in self.suspects]
        cv2.polylines(canvas, outlines, True, (0, 0, 255), 2, cv2.LINE_AA)
        for number, line in enumerate(textwrap.wrap(self.sentence, 110), start=1):
            label(canvas, line, np.array([12, 28 * number]))
        return canvas


def diagnose(image: Image, follower: Follower) -> Diagnosis:
    """Of the frame in which the follower has just failed."""
    finder, copies, width = follower.finder, follower.copies, follower.width
    marker, image = finder.marker, np.ascontiguousarray(image)
    if len(copies) > 1:
        return Diagnosis(
            f"{len(copies)} copies of the marker are in view; remove the spare", copies
        )
    if copies:
        doubt = "the only marker in view may be a spare copy; if it is the robot, move it a little"
        return Diagnosis(doubt, copies)
    darkest, brightest = np.percentile(image.max(axis=2)[::2, ::2], (0.05, 99.95))
    if brightest < DARKEST_WHITE:
        return Diagnosis("the picture is too dark; light the arena, or uncover the lens")
    if darkest > BRIGHTEST_BLACK:
        return Diagnosis("the picture is washed out; dim the light, or shorten the exposure")
    if finder.search(np.ascontiguousarray(image[:, ::-1])):
        return Diagnosis("the picture is a mirror image; switch that off in the camera")
    known, floor = _other_markers(image, marker), FLOOR_MARKERS.values()
    others = [each for each in known if each[0] not in floor and marker not in floor]
    likeness, warp = finder.likeliest(image)
    # A marker that has been read is better evidence than a likeness, which clutter can have too.
    least = CLOSE_LIKENESS if others else LEAST_LIKENESS
    if warp is not None and likeness > least and not _is_among(warp, known):
        return Diagnosis(_fault_of(image, warp, marker), [warp])
    if others:
        names = ", ".join(sorted({str(name) for name, _ in others})[:8])
        sentence = f"another id is in view, but not {marker}: {names}"
        return Diagnosis(sentence, [each for _, each in others])
    if width and width < LEAST_CELL_PIXELS * marker.cells:
        return Diagnosis(_too_small(width, marker))
    if _blur_pixels(image) > max(WORST_BLUR_PIXELS, (width or 0) / marker.cells / 2):
        return Diagnosis("the whole picture is blurred; focus the camera, or clean its lens")
    return Diagnosis("the marker is out of view, covered, or too small or blurred to make out")


def _blur_pixels(image: Image) -> float:
    """Of the sharpest edges, from how little they lose by being blurred further."""

    def steepest(blur: float) -> float:
        grey = cv2.GaussianBlur(image[..., 1].astype(np.float32), (0, 0), blur)
        slopes = (cv2.Sobel(grey, -1, *axis) for axis in ((1, 0), (0, 1)))
        return float(np.percentile(cv2.magnitude(*slopes), 99.9))

    loss = (steepest(1) / max(steepest(3), 1e-6)) ** 2
    return math.sqrt(max(9 - loss, 0) / (loss - 1)) if loss > 1 else 0


def _is_among(warp: Warp, others: Sequence[tuple[Marker, Warp]]) -> bool:
    return any(math.dist(warp[:2, 2], each[:2, 2]) < width_of(each) for _, each in others)


def _too_small(width: float, marker: Marker) -> str:
    return (
        f"the marker is too small: about {width:.0f} pixels wide, where it needs "
        f"{4 * marker.cells}; print it larger, or raise camera.resolution"
    )


def _fault_of(image: Image, warp: Warp, marker: Marker) -> str:
    """Of something that looks much like the marker."""
    if (width := width_of(warp)) < LEAST_CELL_PIXELS * marker.cells:
        return _too_small(width, marker)
    corners = corners_of(warp @ np.diag([2 * marker.reach, 2 * marker.reach, 1]))
    if corners.min() < 0 or np.any(corners >= image.shape[1::-1]):
        return "the marker is at the edge of the picture; bring it further in"
    side = 3 * marker.cells
    to_square = np.array(
        [[side, 0, side * marker.reach], [0, side, side * marker.reach], [0, 0, 1]]
    )
    flat = cv2.warpPerspective(
        image, to_square @ np.linalg.inv(warp), [round(2 * side * marker.reach)] * 2
    )
    grey = np.asarray(flat, np.float64).max(axis=2)
    darkest, brightest = np.percentile(grey, (3, 97))
    if brightest < DARKEST_WHITE:
        return "the marker is too dark; light that part of the arena"
    steps = [np.percentile(abs(each[3:] - each[:-3]), 97) for each in (grey, grey.T)]
    if min(steps) < LEAST_SHARPNESS * (brightest - darkest):
        return "the marker is blurred; focus the camera, or add light so that it exposes for less"
    return "the marker is partly covered, creased or glaring, or it lacks its margin"


def _other_markers(image: Image, marker: Marker) -> list[tuple[Marker, Warp]]:
    if isinstance(marker, RoboCup):
        warps = Finder(marker, any_colours=True).search(image)
        return [(worn, warp) for warp in warps if (worn := RoboCup.read(image, warp))]
    found: list[tuple[Marker, Warp]] = []
    floor = FLOOR_MARKERS["A"].dictionary
    own = [marker.dictionary] if isinstance(marker, Square) else []
    for family in [floor, *own, *(f"DICT_{name}" for name in USUAL_FAMILIES)]:
        quads, numbers, _ = cv2.aruco.ArucoDetector(Square(family, 0).codes).detectMarkers(image)
        for quad, number in zip(quads, () if numbers is None else numbers.ravel(), strict=True):
            other = Square(family, int(number))
            warp = Finder(other).near(image, warp_through(np.reshape(quad, (4, 2))))
            if warp is not None and not _is_among(warp, found):
                found.append((other, warp))
    return found
