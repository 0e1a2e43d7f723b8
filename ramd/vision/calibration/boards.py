"""Chessboards and ChArUco boards, found in pictures."""

import math
import re
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from ramd.interfaces import Image
from ramd.vision.tracking.patterns import Square, dictionary_named
from ramd.world.errors import UserError

FEWEST_CORNERS = 12
SEARCH_PIXELS = 1280 * 960  # A larger picture is searched at this size, and refined at its own.
_UNTIL_EXACT = cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 40, 0.005

Points = NDArray[np.float32]


class BoardView(NamedTuple):
    on_board: Points  # Metres, with z = 0.
    pixels: Points


@dataclass(frozen=True)
class Chessboard:
    corners: tuple[int, int] | None = None  # Inner ones. None: however many there are.
    square_metres: float = 0.025

    def find(self, grey: Image) -> BoardView | None:
        flags = cv2.CALIB_CB_NORMALIZE_IMAGE | (0 if self.corners else cv2.CALIB_CB_LARGER)
        found, pixels, grid = cv2.findChessboardCornersSBWithMeta(
            grey, self.corners or (4, 3), flags
        )
        if not found:
            return None
        rows, columns = np.indices(grid.shape).reshape(2, -1)
        on_board = np.column_stack([columns, rows, 0 * rows]) * self.square_metres
        return BoardView(on_board.astype(np.float32), np.asarray(pixels, np.float32).reshape(-1, 2))


@dataclass(frozen=True)
class Charuco:
    squares: tuple[int, int]
    square_metres: float
    marker_metres: float
    dictionary: str
    first_id: int = 0

    @cached_property
    def _board(self) -> cv2.aruco.CharucoBoard:
        codes = Square(self.dictionary, 0).codes
        ids = self.first_id + np.arange(math.prod(self.squares) // 2)
        return cv2.aruco.CharucoBoard(
            self.squares, self.square_metres, self.marker_metres, codes, ids
        )

    def draw(self, pixels_a_square: int) -> Image:
        grey = self._board.generateImage([count * pixels_a_square for count in self.squares])
        return np.asarray(cv2.cvtColor(grey, cv2.COLOR_GRAY2BGR), np.uint8)

    def find(self, grey: Image) -> BoardView | None:
        pixels, numbers, _, _ = cv2.aruco.CharucoDetector(self._board).detectBoard(grey)
        if numbers is None:
            return None
        on_board = np.asarray(self._board.getChessboardCorners(), np.float32)[
            np.asarray(numbers, int).ravel()
        ]
        return BoardView(on_board, np.asarray(pixels, np.float32).reshape(-1, 2))


Board = Chessboard | Charuco

# Coarse enough for a webcam at 640 x 480, and with ids that no robot is likely to wear.
PRINTED_BOARD = Charuco((5, 7), 0.034, 0.0255, "DICT_4X4_1000", 900)
USUAL_BOARDS: tuple[Board, ...] = PRINTED_BOARD, Chessboard()


def parse_board(text: str) -> Board:
    size, length = r"(\d\d?)X(\d\d?)", r"(0?\.\d*[1-9]\d*)"
    text = text.strip().upper().replace("\N{MULTIPLICATION SIGN}", "X")
    if text == "CHARUCO":
        return PRINTED_BOARD
    if text == "CHESSBOARD":
        return Chessboard()
    if plain := re.fullmatch(rf"CHESSBOARD:{size}(?::{length})?", text):
        corners = int(plain[1]), int(plain[2])
        if min(corners) > 2:
            return Chessboard(corners, float(plain[3] or Chessboard.square_metres))
    if coded := re.fullmatch(rf"CHARUCO:{size}:{length}:{length}:(\w+)", text):
        squares, square, marker = (int(coded[1]), int(coded[2])), float(coded[3]), float(coded[4])
        family = dictionary_named(coded[5])
        ids = len(Square(family, 0).codes.bytesList)
        if min(squares) > 2 and marker < square and math.prod(squares) // 2 <= ids:
            return Charuco(squares, square, marker, family)
    raise UserError(
        "write chessboard:9x6:0.025, with its inner corners and a square's side in metres, or "
        "charuco:6x8:0.03:0.021:DICT_5X5_250, with its squares, their side and the markers'"
    )


def find_board(image: Image, boards: tuple[Board, ...] = USUAL_BOARDS) -> BoardView | None:
    grey = np.asarray(cv2.cvtColor(image, cv2.COLOR_BGR2GRAY), np.uint8)
    shrink = math.ceil(math.sqrt(grey.size / SEARCH_PIXELS))
    small = cv2.resize(grey, None, fx=1 / shrink, fy=1 / shrink, interpolation=cv2.INTER_AREA)
    # A glimpse of one board rules out the next: a chessboard search misreads a ChArUco board.
    view = next(filter(None, (board.find(np.asarray(small, np.uint8)) for board in boards)), None)
    if view is None or len(view.pixels) < FEWEST_CORNERS:
        return None
    if shrink == 1:
        return view
    pixels = ((view.pixels + 0.5) * shrink - 0.5).astype(np.float32)
    exact = cv2.cornerSubPix(grey, pixels, (3 * shrink,) * 2, (-1, -1), _UNTIL_EXACT)
    return BoardView(view.on_board, np.asarray(exact, np.float32).reshape(-1, 2))
