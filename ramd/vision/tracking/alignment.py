"""The kernels that fit a template to a picture."""

import math

import numpy as np

from ramd.interfaces import Image
from ramd.vision.tracking.patterns import Warp
from ramd.vision.tracking.sampling import Float32s, patch, sample
from ramd.vision.tracking.templates import Template
from ramd.world.jit import kernel, loose_kernel

PATCH_PIXELS_A_CELL = 4  # A larger marker is averaged down to about this, so no pixel is wasted.
ROAM_CELLS = 1.6
MOST_STEPS, SMALL_STEP_CELLS = 12, 0.02
TURNS = 32
# How far each entry of a warp moves a usual place.
_LEVERS = 0.3, 0.3, 1.0, 0.3, 0.3, 1.0, 0.1, 0.1


@kernel
def width_of(warp: Warp) -> float:
    """In pixels, at its centre. It is 0 for a mirror image."""
    a, b, c, d = _slopes(warp)
    return math.sqrt(max(a * d - b * c, 0))


@kernel
def align(image: Image, warp: Warp, template: Template) -> tuple[Warp, float, float, float]:
    """The best warp near this one, its contrast, and as shares of that, its worst cell and misfit.

    The contrast is 0 if the fit did not settle inside the picture.
    """
    cell, places, _, solver, looks, _, _ = template
    if not 1 < width_of(warp) * cell < 1000:
        return warp, 0.0, 0.0, 0.0
    shrink = max(1, round(width_of(warp) * cell / PATCH_PIXELS_A_CELL))
    reach = 0.5 + ROAM_CELLS * cell
    a, b, c, d = _slopes(warp)
    across, down = reach * (abs(a) + abs(b)), reach * (abs(c) + abs(d))
    left, top = max(int(warp[0, 2] - across), 0), max(int(warp[1, 2] - down), 0)
    columns = (min(int(warp[0, 2] + across) + 2, image.shape[1]) - left) // shrink
    rows = (min(int(warp[1, 2] + down) + 2, image.shape[0]) - top) // shrink
    if min(rows, columns) < 4:
        return warp, 0.0, 0.0, 0.0
    grey, middle = patch(image, top, left, rows, columns, shrink), (shrink - 1) / 2

    local = _moved(warp, 1 / shrink, -(left + middle) / shrink, -(top + middle) / shrink)
    work, weights = np.empty((3, places.shape[1]), np.float32), np.zeros(looks + 8, np.float32)
    move, earlier, stride = np.zeros(8, np.float32), np.zeros(8, np.float32), 1.0
    contrast = worst = misfit = 0.0
    for step in range(MOST_STEPS):
        if not sample(grey, local, places, work):
            break
        for index in range(len(solver)):
            weights[index] = _dot(solver[index], work[0])
        if weights[0] <= 0:
            break
        for entry in range(8):
            earlier[entry] = move[entry]
            move[entry] = weights[looks + entry] / weights[0] * _LEVERS[entry]
        if step:  # A sharp picture makes the steps overshoot, and a blurred one fall short.
            left_over = _dot(move, earlier) / _dot(earlier, earlier)
            stride = min(max(stride / max(1 - left_over, 0.5), 0.3), 1.6)
        local = _corrected(local, move, stride)
        if _dot(move, move) < (SMALL_STEP_CELLS * cell) ** 2:
            contrast, worst, misfit = _marks(template, work[0], weights)
            break
    return _moved(local, float(shrink), left + middle, top + middle), contrast, worst, misfit


@loose_kernel
def best_turn(grey: Image, warp: Warp, template: Template) -> tuple[float, Warp]:
    """The highest correlation as the template turns about its centre, and the warp so turned."""
    _, places, model, _, _, _, _ = template
    pattern, work = model[0].copy(), np.empty((3, places.shape[1]), np.float32)
    ones = np.ones(len(pattern), np.float32)
    mean = _dot(pattern, ones) / len(ones)
    for index in range(len(pattern)):
        pattern[index] -= mean
    best, best_warp, turned = 0.0, warp, warp.copy()
    for turn in range(TURNS):
        cos, sin = math.cos(turn * math.tau / TURNS), math.sin(turn * math.tau / TURNS)
        for row in range(2):
            turned[row, 0] = warp[row, 0] * cos + warp[row, 1] * sin
            turned[row, 1] = warp[row, 1] * cos - warp[row, 0] * sin
        if sample(grey, turned, places, work):
            spread = _dot(work[0], work[0]) - _dot(work[0], ones) ** 2 / len(ones)
            score = _dot(work[0], pattern) / math.sqrt(max(spread, 1) * _dot(pattern, pattern))
            if score > best:
                best, best_warp = score, turned.copy()
    return best, best_warp


@loose_kernel
def _dot(one: Float32s, other: Float32s) -> float:
    total = np.float32(0)
    for index in range(len(one)):
        total += one[index] * other[index]
    return float(total)


@kernel
def _slopes(warp: Warp) -> tuple[float, float, float, float]:
    """The derivatives at its centre, row by row."""
    x, y, g, h = warp[0, 2], warp[1, 2], warp[2, 0], warp[2, 1]
    return warp[0, 0] - x * g, warp[0, 1] - x * h, warp[1, 0] - y * g, warp[1, 1] - y * h


@kernel
def _moved(warp: Warp, scale: float, right: float, down: float) -> Warp:
    moved = warp.copy()
    for column in range(3):
        moved[0, column] = scale * warp[0, column] + right * warp[2, column]
        moved[1, column] = scale * warp[1, column] + down * warp[2, column]
    return moved


@kernel
def _corrected(warp: Warp, move: Float32s, stride: float) -> Warp:
    """The warp with the model's own displacement undone."""
    corrected = warp.copy()
    for entry in range(8):
        change = stride * move[entry] / _LEVERS[entry]
        for row in range(3):
            corrected[row, entry % 3] -= warp[row, entry // 3] * change
    last = corrected[2, 2]
    for entry in range(9):
        corrected[entry // 3, entry % 3] /= last
    return corrected


@loose_kernel
def _marks(template: Template, samples: Float32s, weights: Float32s) -> tuple[float, float, float]:
    _, _, model, _, _, cell_of, votes = template
    for image in range(len(model)):
        weight, values = weights[image], model[image]
        for index in range(len(samples)):
            samples[index] -= weight * values[index]
    wrongs, worst = np.zeros(len(cell_of), np.float32), np.float32(0)
    for index in range(len(samples)):
        wrongs[cell_of[index]] -= votes[index] * samples[index]
    for wrong in wrongs:
        worst = max(worst, wrong)
    contrast = float(weights[0])
    return (
        contrast,
        float(worst) / contrast,
        math.sqrt(_dot(samples, samples) / len(samples)) / contrast,
    )
