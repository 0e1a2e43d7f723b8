"""Kernels that read a picture's brightness: its strongest channel, by which blue is like white."""

import numpy as np
from numpy.typing import NDArray

from ramd.interfaces import Image
from ramd.vision.tracking.patterns import Warp
from ramd.world.jit import kernel, loose_kernel

Float32s = NDArray[np.float32]

# Unsigned indices spare numba its check for negative ones, which would stop it from using vectors.
_ONE, _TWO, _THREE = np.uint64(1), np.uint64(2), np.uint64(3)


@kernel
def thumbnail(image: Image, shrink: int) -> Image:
    """From two pixels of each block, which is rough, but leaves most of a large picture unread."""
    small = np.empty((image.shape[0] // shrink, image.shape[1] // shrink), np.uint8)
    lines, first = image.reshape(len(image), -1), shrink // 4
    second, step = shrink - 1 - first, np.uint64(3 * shrink)
    means = np.empty(3 * (small.shape[1] * shrink - second), np.uint8)
    strongest = np.empty(len(means) - 2, np.uint8)
    for row in range(len(small)):  # Whole rows, in vectors, take less time than single pixels.
        upper = lines[row * shrink + first, 3 * first :]
        lower = lines[row * shrink + second, 3 * second :]
        for index in range(len(means)):
            means[index] = (upper[index] + lower[index] + _ONE) >> _ONE
        greens, reds, out = means[1:], means[2:], small[row]
        for index in range(len(strongest)):
            strongest[index] = max(means[index], greens[index], reds[index])
        for column in range(len(out)):
            out[column] = strongest[np.uint64(column) * step]
    return small


@kernel
def patch(image: Image, top: int, left: int, rows: int, columns: int, shrink: int) -> Float32s:
    """The mean of each block, for `rows` x `columns` blocks."""
    small, sums = np.empty((rows, columns), np.float32), np.empty(3 * columns * shrink, np.uint32)
    step = 2 if shrink > 4 and shrink % 2 else 1  # Every other row will do, if that is symmetric.
    lines, scale = image.reshape(len(image), -1), np.float32(1 / shrink / -(-shrink // step))
    for row in range(rows):
        sums[:] = 0
        for line in range(top + row * shrink, top + (row + 1) * shrink, step):
            pixels = lines[line, 3 * left :]
            for index in range(len(sums)):
                sums[index] += pixels[index]
        at = np.uint64(0)
        for column in range(columns):
            blue = green = red = np.uint64(0)
            for _ in range(shrink):
                blue += sums[at]
                green += sums[at + _ONE]
                red += sums[at + _TWO]
                at += _THREE
            small[row, column] = np.float32(np.int32(max(blue, green, red))) * scale
    return small


@loose_kernel
def sample(grey: Float32s | Image, warp: Warp, places: Float32s, work: Float32s) -> bool:
    """Bilinear, into the first of the three rows of `work`. False if a place is off the picture."""
    a, b, c = np.float32(warp[0, 0]), np.float32(warp[0, 1]), np.float32(warp[0, 2])
    d, e, f = np.float32(warp[1, 0]), np.float32(warp[1, 1]), np.float32(warp[1, 2])
    g, h, one = np.float32(warp[2, 0]), np.float32(warp[2, 1]), np.float32(1)
    last_row, last_column = np.float32(grey.shape[0] - 1), np.float32(grey.shape[1] - 1)
    us, vs, samples, xs, ys = places[0], places[1], work[0], work[1], work[2]
    is_inside = True
    for index in range(len(samples)):
        scale = one / (g * us[index] + h * vs[index] + one)
        x = xs[index] = (a * us[index] + b * vs[index] + c) * scale
        y = ys[index] = (d * us[index] + e * vs[index] + f) * scale
        is_inside &= (x >= 0) & (x < last_column) & (y >= 0) & (y < last_row)
    if not is_inside:
        return False
    flat, stride = grey.reshape(-1), np.uint64(grey.shape[1])
    for index in range(len(samples)):
        column, row = np.int32(xs[index]), np.int32(ys[index])
        right, down = xs[index] - np.float32(column), ys[index] - np.float32(row)
        at = np.uint64(row) * stride + np.uint64(column)
        upper, lower = np.float32(flat[at]), np.float32(flat[at + stride])
        upper += (np.float32(flat[at + _ONE]) - upper) * right
        lower += (np.float32(flat[at + stride + _ONE]) - lower) * right
        samples[index] = upper + (lower - upper) * down
    return True
