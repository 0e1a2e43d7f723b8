"""Find the robot's ArUco marker or AprilTag in a picture."""

import math
from typing import Annotated, NamedTuple, Self

import cv2
import numpy as np
from pydantic import AfterValidator

from ramd.interfaces import Image
from ramd.world.arena import Floats
from ramd.world.errors import UserError, suggest
from ramd.world.pose import Pose
from ramd.world.view import FloorView

_DICTIONARIES = {
    name.upper(): getattr(cv2.aruco, name) for name in dir(cv2.aruco) if "DICT_" in name
}
_APRILTAG = "DICT_APRILTAG_"


class Marker(NamedTuple):
    dictionary: str
    number: int

    @classmethod
    def parse(cls, text: str) -> Self:
        """Read `aruco:DICT_6X6_250:23` or `apriltag:36h11:0`."""
        match text.strip().upper().split(":"):
            case ["ARUCO" | "APRILTAG" as kind, family, number] if number.isdecimal():
                prefix = "DICT_" if kind == "ARUCO" or "APRILTAG" in family else _APRILTAG
                name = prefix + family.removeprefix("DICT_").removeprefix("TAG")
            case _:
                raise UserError(
                    f"{text!r} is not a marker; write aruco:DICT_6X6_250:23 or apriltag:36h11:0"
                )
        if name not in _DICTIONARIES:
            remedy = suggest(name, _DICTIONARIES)
            raise UserError(f"there is no marker family {family!r}; {remedy}")
        marker = cls(name, int(number))
        if marker.number >= (count := len(marker.codes.bytesList)):
            raise UserError(f"{name} has ids from 0 to {count - 1}, not {marker.number}")
        return marker

    def __str__(self) -> str:
        return f"aruco:{self.dictionary}:{self.number}"

    @property
    def codes(self) -> cv2.aruco.Dictionary:
        return cv2.aruco.getPredefinedDictionary(_DICTIONARIES[self.dictionary])

    def draw(self, pixels_per_cell: int) -> Image:
        """The grey pattern with its black border. Its top edge is the robot's front."""
        side = (self.codes.markerSize + 2) * pixels_per_cell
        return np.asarray(self.codes.generateImageMarker(self.number, side), np.uint8)


# A setting that names a marker.
MarkerName = Annotated[str, AfterValidator(lambda text: str(Marker.parse(text)))]


class Detection(NamedTuple):
    corners: Floats  # Pixels, clockwise from the pattern's top left.

    @property
    def centre(self) -> Floats:
        """Where the diagonals cross, which perspective preserves."""
        a, b, c, d = self.corners
        along, _ = np.linalg.solve(np.column_stack([c - a, b - d]), b - a)
        return np.asarray(a + along * (c - a))

    def pose(self, view: FloorView) -> Pose:
        corners = view.to_floor(self.corners) @ [1, 1j]
        top_left, top_right, bottom_right, bottom_left = corners
        # All four edges vote on the heading; the crosswise ones are turned by a right angle.
        ahead = top_left + top_right - bottom_left - bottom_right
        ahead += 1j * (top_right + bottom_right - top_left - bottom_left)
        centre = corners.mean()
        return Pose(float(centre.real), float(centre.imag), math.atan2(ahead.imag, ahead.real))


class MarkerFinder:
    def __init__(self, marker: Marker) -> None:
        parameters = cv2.aruco.DetectorParameters()
        parameters.cornerRefinementMethod = cv2.aruco.CORNER_REFINE_SUBPIX
        # In cells. The default window is too small to refine a marker that is 30 pixels wide.
        parameters.relativeCornerRefinmentWinSize = 0.5
        self._detector = cv2.aruco.ArucoDetector(marker.codes, parameters)
        self._number = marker.number

    def find_all(self, image: Image) -> list[Detection]:
        corners, numbers, _ = self._detector.detectMarkers(image)
        wanted = [] if numbers is None else np.flatnonzero(numbers == self._number).tolist()
        return [Detection(corners[i].reshape(4, 2).astype(np.float64)) for i in wanted]

    def find(self, image: Image) -> Detection | None:
        """The marker, if exactly one is in view. With two, either could be the robot."""
        found = self.find_all(image)
        return found[0] if len(found) == 1 else None
