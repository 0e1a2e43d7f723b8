"""The kernels that fit a template to a picture."""

import math

import numpy as np

from ramd.interfaces import Image
from ramd.vision.tracking.patterns import Warp
from ramd.vision.tracking.templates import Float32s, Template
from ramd.world.arena import Floats
from ramd.world.jit import kernel, loose_kernel

PATCH_PIXELS_A_CELL = 4  # A larger marker is averaged down to about this, so no pixel is wasted.
ROAM_CELLS = 2
MOST_STEPS, SMALL_STEP_CELLS = 16, 0.015
TURNS = 32
_LEVERS = (
    0.3,
    0.3,
    1.0,
    0.3,
    0.3,
    1.0,
    0.1,
    0.1,
)  # How far each entry of a warp moves a usual place.


@kernel
def width_of(warp: Warp) -> float:
    """In pixels, at its centre. It is 0 for a mirror image."""
    a, b = warp[0, 0] - warp[0, 2] * warp[2, 0], warp[0, 1] - warp[0, 2] * warp[2, 1]
    c, d = warp[1, 0] - warp[1, 2] * warp[2, 0], warp[1, 1] - warp[1, 2] * warp[2, 1]
    return math.sqrt(max(a * d - b * c, 0))


@kernel
def align(image: Image, warp: Warp, template: Template, marks: Floats) -> Warp:
    """The best warp near this one. `marks` gets its contrast, its worst cell and its misfit.

    The last two are shares of the contrast, which is 0 if the fit did not settle in the picture.
    """
    marks[0] = 0
    cell = width_of(warp) * template.cell
    if not 1 < cell < 1000:
        return warp
    shrink = max(1, round(cell / PATCH_PIXELS_A_CELL))
    reach = 0.5 + ROAM_CELLS * template.cell
    half_width = reach * (
        abs(warp[0, 0] - warp[0, 2] * warp[2, 0]) + abs(warp[0, 1] - warp[0, 2] * warp[2, 1])
    )
    half_height = reach * (
        abs(warp[1, 0] - warp[1, 2] * warp[2, 0]) + abs(warp[1, 1] - warp[1, 2] * warp[2, 1])
    )
    left, top = max(int(warp[0, 2] - half_width), 0), max(int(warp[1, 2] - half_height), 0)
    columns = (min(int(warp[0, 2] + half_width) + 2, image.shape[1]) - left) // shrink
    rows = (min(int(warp[1, 2] + half_height) + 2, image.shape[0]) - top) // shrink
    if min(rows, columns) < 4:
        return warp
    patch = _brightness(image, top, left, rows, columns, shrink)

    middle = (shrink - 1) / 2
    local = _moved(warp, 1 / shrink, -(left + middle) / shrink, -(top + middle) / shrink)
    samples = np.empty(template.places.shape[1], np.float32)
    weights = np.zeros(template.looks + 8, np.float32)
    move, earlier, stride = np.zeros(8, np.float32), np.zeros(8, np.float32), 1.0
    for step in range(MOST_STEPS):
        if not _sample(patch, local, template.places, samples):
            break
        for index in range(len(template.solver)):
            weights[index] = _dot(template.solver[index], samples)
        if weights[0] <= 0:
            break
        for entry in range(8):
            earlier[entry] = move[entry]
            move[entry] = weights[template.looks + entry] / weights[0] * _LEVERS[entry]
        if step:  # A sharp picture makes the steps overshoot, and a blurred one fall short.
            left_over = _dot(move, earlier) / _dot(earlier, earlier)
            stride = min(max(stride / max(1 - left_over, 0.5), 0.3), 1.6)
        local = _corrected(local, move, stride)
        if _dot(move, move) < (SMALL_STEP_CELLS * template.cell) ** 2:
            _mark(template, samples, weights, marks)
            break
    return _moved(local, float(shrink), left + middle, top + middle)


@loose_kernel
def best_turn(grey: Image, warp: Warp, template: Template) -> tuple[float, float]:
    """The highest correlation as the template turns about its centre, and that angle."""
    pattern = template.model[0] - template.model[0].mean()
    samples, turned = np.empty(len(pattern), np.float32), warp.copy()
    best, best_angle = 0.0, 0.0
    for turn in range(TURNS):
        angle = turn * math.tau / TURNS
        for row in range(2):
            turned[row, 0] = warp[row, 0] * math.cos(angle) + warp[row, 1] * math.sin(angle)
            turned[row, 1] = warp[row, 1] * math.cos(angle) - warp[row, 0] * math.sin(angle)
        if _sample(grey, turned, template.places, samples):
            spread = _dot(samples, samples) - samples.sum() ** 2 / len(samples)
            score = _dot(samples, pattern) / math.sqrt(max(spread, 1) * _dot(pattern, pattern))
            if score > best:
                best, best_angle = score, angle
    return best, best_angle


@kernel
def _brightness(image: Image, top: int, left: int, rows: int, columns: int, size: int) -> Float32s:
    """The strongest channel of each block of pixels. By that, blue is as bright as white."""
    patch, sums = np.empty((rows, columns), np.float32), np.empty(3 * columns * size, np.uint32)
    lines, scale = image.reshape(len(image), -1), np.float32(1 / size**2)
    for row in range(rows):
        sums[:] = 0
        for line in range(top + row * size, top + (row + 1) * size):
            pixels = lines[line, 3 * left :]
            for index in range(len(sums)):
                sums[index] += pixels[index]
        at = np.uint64(0)
        for column in range(columns):
            blue = green = red = np.uint64(0)
            for _ in range(size):
                blue += sums[at]
                green += sums[at + np.uint64(1)]
                red += sums[at + np.uint64(2)]
                at += np.uint64(3)
            patch[row, column] = np.float32(np.int64(max(blue, green, red))) * scale
    return patch


@loose_kernel
def _sample(grey: Float32s | Image, warp: Warp, places: Float32s, samples: Float32s) -> bool:
    """Bilinear. False if any of the places lies outside the picture."""
    rows, columns = grey.shape
    flat, one, stride = grey.reshape(-1), np.uint64(1), np.uint64(columns)
    for index in range(len(samples)):
        u, v = places[0, index], places[1, index]
        scale = 1 / (warp[2, 0] * u + warp[2, 1] * v + 1)
        x = (warp[0, 0] * u + warp[0, 1] * v + warp[0, 2]) * scale
        y = (warp[1, 0] * u + warp[1, 1] * v + warp[1, 2]) * scale
        if not (0 <= x < columns - 1 and 0 <= y < rows - 1):
            return False
        at, right, down = np.uint64(int(y) * columns + int(x)), x - int(x), y - int(y)
        upper = flat[at] * (1 - right) + flat[at + one] * right
        lower = flat[at + stride] * (1 - right) + flat[at + stride + one] * right
        samples[index] = upper + (lower - upper) * down
    return True


@loose_kernel
def _dot(one: Float32s, other: Float32s) -> np.float32:
    total = np.float32(0)
    for index in range(len(one)):
        total += one[index] * other[index]
    return total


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
def _mark(template: Template, samples: Float32s, weights: Float32s, marks: Floats) -> None:
    for image in range(len(template.model)):
        for index in range(len(samples)):
            samples[index] -= weights[image] * template.model[image, index]
    wrongs = np.zeros(template.cell_of[-1] + template.cell_of.size, np.float32)
    worst = np.float32(0)
    for index in range(len(samples)):
        wrongs[template.cell_of[index]] -= template.votes[index] * samples[index]
    for wrong in wrongs:
        worst = max(worst, wrong)
    marks[0], marks[1] = weights[0], worst / weights[0]
    marks[2] = math.sqrt(_dot(samples, samples) / len(samples)) / weights[0]
