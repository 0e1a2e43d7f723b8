"""The patterns that a robot can wear.

A place on a marker is a complex number, in widths of the marker: from its centre to the right, and
backwards. So its front is at the top, as on a printed page.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, ClassVar

import cv2
import numpy as np
from numpy.typing import NDArray
from pydantic import AfterValidator

from ramd.interfaces import Image
from ramd.world.arena import Floats, Mask
from ramd.world.errors import UserError, suggest
from ramd.world.view import project

Places = NDArray[np.complex128]
Warp = Floats  # The homography from a marker's places to pixels.

BLACK, WHITE = (0, 0, 0), (255, 255, 255)
DICTIONARIES = {
    name.upper(): getattr(cv2.aruco, name) for name in dir(cv2.aruco) if "DICT_" in name
}
EXAMPLES = "aruco:DICT_6X6_250:23, apriltag:36h11:0, robocup:blue:3 or disc"


def places_across(count: int, reach: float) -> Places:
    """The middles of `count` x `count` squares, which together go `reach` from the centre."""
    steps = (np.arange(count) + 0.5) / count * 2 * reach - reach
    return np.asarray(steps + 1j * steps[:, None], np.complex128)


class Marker(ABC):
    usual_metres: ClassVar[float] = 0.1
    # A search looks for one blob of the pattern: whether it is dark, and its standard deviation.
    blob: ClassVar[tuple[bool, float]]
    shows_perspective: ClassVar[bool] = False
    # Front, right, back and left, about as far out as the pattern's edges are on average. A fit is
    # most exact there, and their mean allows for the curvature that a warp cannot follow.
    landmarks: ClassVar[Places] = 0.4 * np.array([-1j, 1, 1j, -1])

    @property
    @abstractmethod
    def cells(self) -> int:
        """How many of its finest details fit across it."""

    @abstractmethod
    def paint(self, places: Places) -> Image:
        """Its colours. Whatever colour surrounds it goes on for ever."""

    @abstractmethod
    def covers(self, places: Places) -> Mask:
        """Where those colours can be counted on."""

    def has_its_colours(self, image: Image, warp: Warp) -> bool:
        return True

    def outline(self, landmarks: list[complex]) -> tuple[complex, complex]:
        """Given those on the floor: its centre, and an arrow ahead, as long as it is wide."""
        front, right, back, left = landmarks
        return (front + right + back + left) / 4, (front - back + 1j * (right - left)) / 1.6

    @property
    def reach(self) -> float:
        """From its centre to the edge of the margin that it should be printed with."""
        return 0.5 + 1 / self.cells


@dataclass(frozen=True)
class Square(Marker):
    """An ArUco marker or an AprilTag. Its width is that of the black square."""

    dictionary: str
    number: int

    blob, shows_perspective = (True, 12**-0.5), True

    def __str__(self) -> str:
        return f"aruco:{self.dictionary}:{self.number}"

    @cached_property
    def codes(self) -> cv2.aruco.Dictionary:
        return cv2.aruco.getPredefinedDictionary(DICTIONARIES[self.dictionary])

    @cached_property
    def cells(self) -> int:
        return self.codes.markerSize + 2

    def paint(self, places: Places) -> Image:
        greys = np.pad(
            self.codes.generateImageMarker(self.number, self.cells), 1, constant_values=255
        )
        row, column = (
            np.floor((along + 0.5) * self.cells).clip(-1, self.cells).astype(int) + 1
            for along in (places.imag, places.real)
        )
        return np.asarray(np.repeat(greys[row, column, None], 3, axis=-1), np.uint8)

    def covers(self, places: Places) -> Mask:
        return np.asarray(np.maximum(abs(places.real), abs(places.imag)) < 0.5 + 0.5 / self.cells)


@dataclass(frozen=True)
class RoboCup(Marker):
    """The Small Size League's standard pattern, which the thesis used. It is 170 mm wide."""

    team: str
    number: int

    usual_metres, blob = 0.17, (False, 12.5 / 170)
    TEAMS: ClassVar = {"blue": (255, 70, 0), "yellow": (0, 235, 255)}
    INKS: ClassVar = {"P": (190, 30, 255), "G": (40, 230, 0)}
    # The team's blob, then front left, rear left, rear right and front right.
    BLOBS: ClassVar = np.array([0, -54.772 - 35j, -35 + 54.772j, 35 + 54.772j, 54.772 - 35j]) / 170
    IDS: ClassVar = (
        *("PGPP", "GGPP", "GGPG", "PGPG", "PPGP", "GPGP", "GPGG", "PPGG"),
        *("GGGG", "PPPP", "PGGP", "GPPG", "GGGP", "GPPP", "PGGG", "PPPG"),
    )

    def __str__(self) -> str:
        return f"robocup:{self.team}:{self.number}"

    @property
    def cells(self) -> int:
        return 10

    def paint(self, places: Places) -> Image:
        image = np.zeros((*places.shape, 3), np.uint8)
        image[abs(places) < 25 / 170] = self.TEAMS[self.team]
        for centre, ink in zip(self.BLOBS[1:], self.IDS[self.number], strict=True):
            image[abs(places - centre) < 20 / 170] = self.INKS[ink]
        return image

    def covers(self, places: Places) -> Mask:
        """A robot's top ends right at the blobs, and a bright floor bleeds over its edge."""
        return np.asarray((abs(places) < 78 / 170) & (places.imag > -48 / 170))

    def has_its_colours(self, image: Image, warp: Warp) -> bool:
        return self.read(image, warp) == self

    @classmethod
    def read(cls, image: Image, warp: Warp) -> "RoboCup | None":
        """Each blob is one of two opposite colours, so a lamp's own tint does not matter."""
        around = cls.BLOBS[:, None] + places_across(3, 12 / 170).ravel()
        u, v = np.rint(project(warp, np.dstack([around.real, around.imag]))).astype(int).T
        blue, green, red = (image[v, u].mean(axis=0) + 1).T
        yellowness = (green[0] + red[0] - 2 * blue[0]) / (green[0] + red[0] + 2 * blue[0])
        pinkness = ((red - green) / (red + green))[1:]
        if min(abs(yellowness), *abs(pinkness)) < 0.07:
            return None
        inks = "".join("P" if each > 0 else "G" for each in pinkness)
        return cls("yellow" if yellowness > 0 else "blue", cls.IDS.index(inks))


@dataclass(frozen=True)
class Disc(Marker):
    """The Khepera paper's white disc, with a dark mark towards the front, on anything darker."""

    blob = False, 0.25
    MARK: ClassVar = -0.25j
    landmarks = np.array([MARK, *0.5 * np.exp(1j * np.linspace(0, 2 * np.pi, 6, endpoint=False))])

    def __str__(self) -> str:
        return "disc"

    @property
    def cells(self) -> int:
        return 7

    def paint(self, places: Places) -> Image:
        is_white = (abs(places) < 0.5) & (abs(places - self.MARK) > 0.14)
        return np.where(is_white[..., None], WHITE, BLACK).astype(np.uint8)

    def covers(self, places: Places) -> Mask:
        return np.asarray(abs(places) < 0.5 + 0.7 / self.cells)

    def outline(self, landmarks: list[complex]) -> tuple[complex, complex]:
        """Seen at a slant, a disc's centre is not its ellipse's, so a circle is fitted to the rim.

        The two are a tenth of a pixel apart, which would turn so short an arrow by half a degree.
        """
        mark, *rim = landmarks
        middle = sum(rim) / len(rim)
        spokes = [point - middle for point in rim]
        radius = sum(map(abs, spokes)) / len(rim)
        centre = middle + 2 * sum(spoke * (1 - radius / abs(spoke)) for spoke in spokes) / len(rim)
        return centre, 2 * radius * (mark - centre) / abs(mark - centre)


def parse_marker(text: str) -> Marker:
    match [word.strip() for word in text.upper().split(":")]:
        case ["DISC" | "DISK"]:
            return Disc()
        case ["ROBOCUP", "BLUE" | "YELLOW" as team, number] if number.isdecimal():
            return RoboCup(team.lower(), _within(number, len(RoboCup.IDS), "robocup"))
        case ["ARUCO" | "APRILTAG" as kind, family, number] if number.isdecimal():
            is_bare = kind == "APRILTAG" and "APRILTAG" not in family
            name = dictionary_named("APRILTAG_" * is_bare + family.removeprefix("TAG"))
            return Square(name, _within(number, len(Square(name, 0).codes.bytesList), name))
    raise UserError(f"{text!r} is not a marker; write {EXAMPLES}")


def dictionary_named(family: str) -> str:
    name = "DICT_" + family.removeprefix("DICT_")
    if name not in DICTIONARIES:
        raise UserError(f"there is no marker family {family!r}; {suggest(name, DICTIONARIES)}")
    return name


def _within(number: str, count: int, family: str) -> int:
    if len(number) > 9 or int(number) >= count:
        raise UserError(f"{family} has ids from 0 to {count - 1}, not {number}")
    return int(number)


# A setting that names a marker.
MarkerName = Annotated[str, AfterValidator(lambda text: str(parse_marker(text)))]
