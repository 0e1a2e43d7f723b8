"""Why a marker was not found, in a sentence and a picture. None of this needs to be fast."""

import math
import textwrap
from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from ramd.interfaces import Image
from ramd.vision.calibration.overlay import LEAST_WIDTH, label
from ramd.vision.calibration.stand import FLOOR_MARKERS
from ramd.vision.tracking.alignment import width_of
from ramd.vision.tracking.finding import Finder
from ramd.vision.tracking.follower import Follower
from ramd.vision.tracking.patterns import Marker, RoboCup, Square, Warp
from ramd.vision.tracking.poses import corners_of, warp_through

USUAL_FAMILIES = "4X4_1000", "5X5_1000", "6X6_1000", "APRILTAG_36H11", "APRILTAG_25H9"
DARKEST_WHITE, BRIGHTEST_BLACK = 40, 200
LEAST_CELL_PIXELS, LEAST_LIKENESS = 2.6, 0.75
# The share of its contrast that a sharp edge gains within one cell.
LEAST_SHARPNESS = 0.6


class Diagnosis(NamedTuple):
    sentence: str
    suspects: Sequence[Warp] = ()

    def drawn_on(self, picture: Image) -> Image:
        zoom = LEAST_WIDTH / picture.shape[1]
        canvas = np.asarray(cv2.resize(picture, None, fx=zoom, fy=zoom), np.uint8)
        outlines = [((corners_of(warp) + 0.5) * zoom).astype(np.int32) for warp in self.suspects]
        cv2.polylines(canvas, outlines, True, (0, 0, 255), 2, cv2.LINE_AA)
        for number, line in enumerate(textwrap.wrap(self.sentence, 110), start=1):
            label(canvas, line, np.array([12, 28 * number]))
        return canvas


def diagnose(image: Image, follower: Follower) -> Diagnosis:
    """Of the frame in which the follower has just failed."""
    finder, copies, width = follower.finder, follower.copies, follower.width
    marker = finder.marker
    if len(copies) > 1:
        return Diagnosis(
            f"{len(copies)} copies of the marker are in view; remove the spare", copies
        )
    if copies:
        return Diagnosis(
            "the only copy of the marker in view may be a spare; if it is the robot, move it a little",
            copies,
        )
    darkest, brightest = np.percentile(image.max(axis=2)[::2, ::2], (0.05, 99.95))
    if brightest < DARKEST_WHITE:
        return Diagnosis("the picture is too dark; light the arena, or uncover the lens")
    if darkest > BRIGHTEST_BLACK:
        return Diagnosis("the picture is washed out; dim the light, or shorten the exposure")
    if finder.search(np.ascontiguousarray(image[:, ::-1])):
        return Diagnosis("the picture is a mirror image; switch that off in the camera")
    others = _other_markers(image, marker)
    likeness, warp = finder.likeliest(image)
    if warp is not None and likeness > LEAST_LIKENESS and not _is_among(warp, others):
        return Diagnosis(_fault_of(image, warp, marker), [warp])
    floor = FLOOR_MARKERS.values()
    if marker not in floor and (others := [each for each in others if each[0] not in floor]):
        names = ", ".join(sorted({str(name) for name, _ in others})[:8])
        sentence = f"another id is in view, but not {marker}: {names}"
        return Diagnosis(sentence, [each for _, each in others])
    if width and width < LEAST_CELL_PIXELS * marker.cells:
        return Diagnosis(_too_small(width, marker))
    return Diagnosis("the marker is out of view, covered, or too small or blurred to make out")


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
        return [(other, warp) for warp in warps if (other := RoboCup.read(image, warp))]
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
