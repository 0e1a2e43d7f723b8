"""Fit a lens to views of a board, and say how well they pin it down."""

import math
from collections.abc import Sequence
from typing import NamedTuple, Self

import cv2
import numpy as np

from ramd.vision.calibration.boards import BoardView
from ramd.vision.lens import Lens
from ramd.world.arena import Floats
from ramd.world.errors import UserError

FEWEST_VIEWS, ENOUGH_VIEWS, MOST_VIEWS = 5, 20, 60
WORST_PIXELS = 1.0  # In a picture 640 wide.
OUTLIER = 3  # Times the median error.
WORST_FOCAL_SHARE, LEAST_COVERAGE = 0.01, 0.3
LEAST_TILT, RESAMPLINGS = math.radians(20), 12
PLACES = [
    f"{row} {column}"
    for row in ("top", "middle", "bottom")
    for column in ("left", "centre", "right")
]


class LensFit(NamedTuple):
    lens: Lens
    views: int
    error_pixels: float
    error_mm: float  # On the board.
    rivals: list[Lens]  # Fitted to resampled views: their spread is the lens's uncertainty.

    @classmethod
    def trusting(cls, lens: Lens) -> Self:
        return cls(lens, 0, 0, 0, [lens] * RESAMPLINGS)


class _Solution(NamedTuple):
    lens: Lens
    errors: Floats  # Pixels, for each view.
    distances: Floats
    normals: Floats

    @property
    def error(self) -> float:
        return float(np.sqrt(np.mean(self.errors**2)))


def is_new(view: BoardView, earlier: Sequence[BoardView], width: int, share: float) -> bool:
    """Whether its outline differs from all the others' by this share of the picture's width."""

    def outline(each: BoardView) -> Floats:
        return np.array([each.pixels.min(axis=0), each.pixels.max(axis=0)])

    return all(np.abs(outline(view) - outline(each)).max() > share * width for each in earlier)


def places_missed(views: Sequence[BoardView], resolution: tuple[int, int]) -> list[str]:
    """The ninths of the picture whose outer half no board has reached."""
    fifths = [(view.pixels / resolution * 5).astype(int).clip(0, 4) for view in views]
    reached = {tuple(place) for each in fifths for place in each.tolist()}
    return [name for n, name in enumerate(PLACES) if (n % 3 * 2, n // 3 * 2) not in reached]


def place_of(view: BoardView, resolution: tuple[int, int]) -> str:
    column, row = (view.pixels.mean(axis=0) / resolution * 3).astype(int).clip(0, 2).tolist()
    return str(PLACES[3 * row + column])


def are_enough(views: Sequence[BoardView], resolution: tuple[int, int]) -> bool:
    return len(views) >= (MOST_VIEWS if places_missed(views, resolution) else ENOUGH_VIEWS)


def fit_lens(seen: Sequence[BoardView], resolution: tuple[int, int]) -> LensFit:
    views: list[BoardView] = []
    for view in seen:  # The same view twice would pass for more evidence.
        views += [view] if is_new(view, views, resolution[0], 0.005) else []
    if len(views) < FEWEST_VIEWS:
        raise UserError(
            f"it needs at least {FEWEST_VIEWS} different views of the board, and has "
            f"{len(views)}; take {ENOUGH_VIEWS}, tilted and all over the picture"
        )
    views = views[:: -(-len(views) // MOST_VIEWS)]
    # A misread board bends the whole fit, and so hides the next.
    while (full := _solve(views, resolution, 0)).errors.max() > OUTLIER * np.median(full.errors):
        if len(views) == FEWEST_VIEWS:
            break
        del views[full.errors.argmax()]
    # The sixth-order term runs wild beyond the boards, so it must earn its place.
    plain = _solve(views, resolution, cv2.CALIB_FIX_K3)
    best, flags = (full, 0) if full.error < 0.9 * plain.error else (plain, cv2.CALIB_FIX_K3)
    draws = np.random.default_rng(0).integers(len(views), size=(RESAMPLINGS, len(views)))
    rivals = [_solve([views[n] for n in draw], resolution, flags).lens for draw in draws]
    _require_sound(best, views, rivals)
    metres = np.sqrt(np.mean((best.errors * best.distances / best.lens.focal[0]) ** 2))
    return LensFit(best.lens, len(views), best.error, float(metres * 1000), rivals)


def _require_sound(fit: _Solution, views: Sequence[BoardView], rivals: Sequence[Lens]) -> None:
    width, height = fit.lens.resolution
    if not fit.error <= WORST_PIXELS * max(width / 640, 1):
        raise UserError(
            f"the board's corners are {fit.error:.1f} pixels from where any one lens would put "
            "them; glue it to something flat, hold it still, and do not change the zoom or focus"
        )
    hull = cv2.convexHull(np.vstack([view.pixels for view in views]))
    if (coverage := cv2.contourArea(hull) / (width * height)) < LEAST_COVERAGE:
        raise UserError(
            f"the board covered only {coverage:.0%} of the picture; show it near the edges too"
        )
    # Parallel boards fit any focal length equally well.
    are_parallel = np.abs(fit.normals @ fit.normals.T).min() > math.cos(LEAST_TILT)
    doubt = np.std([rival.focal[0] for rival in rivals]) / fit.lens.focal[0]
    if are_parallel or not doubt <= WORST_FOCAL_SHARE:
        raise UserError(
            "the views are too alike to give the focal length; tilt the board by about 30 degrees, "
            "in different directions"
        )


def _solve(views: Sequence[BoardView], resolution: tuple[int, int], flags: int) -> _Solution:
    on_boards, pixels = zip(*views, strict=True)
    guess = Lens(
        resolution, (max(resolution),) * 2, (resolution[0] / 2, resolution[1] / 2), (0,) * 5
    )
    _, matrix, distortion, turns, shifts, _, _, errors = cv2.calibrateCameraExtended(
        on_boards,
        pixels,
        resolution,
        guess.matrix,
        np.zeros(5),
        flags=flags | cv2.CALIB_USE_INTRINSIC_GUESS,
    )
    (fx, _, cx), (_, fy, cy), _ = matrix.tolist()
    k1, k2, p1, p2, k3 = distortion.ravel().tolist()
    lens = Lens(resolution, (fx, fy), (cx, cy), (k1, k2, p1, p2, k3))
    distances = np.linalg.norm(np.reshape(shifts, (-1, 3)), axis=1)
    normals = np.array([cv2.Rodrigues(turn)[0][:, 2] for turn in turns], np.float64)
    return _Solution(lens, np.asarray(errors, np.float64).ravel(), distances, normals)
