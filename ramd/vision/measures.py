"""Measure each small cell of a floor photo, in ratios that uneven light barely changes."""

import math

import cv2
import numpy as np
from numpy.typing import NDArray

from ramd.interfaces import Image
from ramd.world.arena import Mask

Plane = NDArray[np.float32]
Numbers = NDArray[np.integer | np.floating]

CELL = 4  # Pixels along a cell's side.
STANDARD_PIXELS = 640 * 480
CHANNELS = 32
ROUGHNESS = slice(6, 16)
CONTRASTS = [6, 8, 11, 13]  # Among those, from fine to coarse.
# Added to every level, so that sensor noise in dark areas does not turn into strong colour.
DARK = np.float32(10)
_OPPONENTS = np.array([[0.114, 0.587, 0.299], [0, -1, 1], [-1, 0.5, 0.5]], np.float32)


def blur(plane: Numbers, sigma: float) -> Plane:
    return np.asarray(cv2.GaussianBlur(np.asarray(plane, np.float32), (0, 0), sigma), np.float32)


def resized(image: Numbers, shape: tuple[int, ...]) -> Plane:
    how = cv2.INTER_AREA if shape[0] < len(image) else cv2.INTER_LINEAR
    return np.asarray(cv2.resize(image, shape[1::-1], interpolation=how), np.float32)


def standardised(photo: Image, floor: Mask) -> tuple[Image, Mask]:
    """The photo at about 640 x 480, in an even number of cells, and which of them are all floor."""
    scale = math.sqrt(STANDARD_PIXELS / floor.size) / CELL
    rows, columns = (2 * max(2, round(side * scale / 2)) for side in floor.shape)
    visible = resized(floor.view(np.uint8) * np.uint8(255), (rows, columns)) == 255
    return resized(photo, (rows * CELL, columns * CELL)).astype(np.uint8), visible


def colours_of(photo: Numbers, shape: tuple[int, ...]) -> Plane:
    """Each cell's lightness, red over green, and yellow over blue, as natural logarithms."""
    return np.asarray(cv2.transform(np.log(resized(photo, shape) + DARK), _OPPONENTS), np.float32)


def measure(photo: Image, visible: Mask) -> Plane:
    """`CHANNELS` numbers, of about unit size, for each cell. `visible` has one entry a cell.

    What lies in the other cells has no effect at all.
    """
    shape, seen = visible.shape, visible.astype(np.float32)

    def pooled(plane: Plane, sigma: float) -> Plane:
        return blur(resized(plane, shape), sigma)

    colours = colours_of(photo, shape)
    mean = np.array(cv2.mean(colours, visible.view(np.uint8))[:3], np.float32)
    colours = (colours - mean) * seen[..., None]
    grey = np.log(cv2.cvtColor(photo, cv2.COLOR_BGR2GRAY) + DARK) - mean[0]
    if not visible.all():  # Continue the floor smoothly, or its edge would count as texture.
        around = blur(colours[..., 0], 2) / (blur(seen, 2) + 1e-4)
        hidden = (~visible).repeat(CELL, axis=0).repeat(CELL, axis=1)
        grey = np.where(hidden, resized(around, grey.shape), grey)

    lightness, red, yellow = cv2.split(colours)
    planes = [seen, seen * (mean[0] - 4.7), 3 * lightness, *np.arcsinh([12 * red, 8 * yellow])]
    speckle = np.abs(red - blur(red, 1.5)) + np.abs(yellow - blur(yellow, 1.5))
    planes.append(np.log(blur(speckle, 1) + 0.005) + 4)

    # Contrast at four scales, an octave apart; whether specks are light or dark; and the grain.
    level = grey
    for octave in range(4):
        smooth = blur(level, 1)
        band, reach = level - smooth, max(0.7, 2**octave / 4)
        contrast = pooled(np.abs(band), reach) + 0.003
        planes.append(1.5 * np.log(contrast) + 5)
        if octave in {0, 2}:
            planes.append(np.tanh(pooled(band * np.abs(band), reach) / contrast**2))
        else:
            dx, dy = (cv2.Sobel(level, cv2.CV_32F, *d, scale=1 / 8) for d in ((1, 0), (0, 1)))
            xx, yy, xy = (pooled(each, reach) for each in (dx * dx, dy * dy, dx * dy))
            planes += [2 * each / (xx + yy + 3e-5) for each in (xx - yy, 2 * xy)]
        level = resized(smooth, tuple(math.ceil(side / 2) for side in smooth.shape))

    # The pixels themselves, for whatever those miss, such as joints and borders.
    detail = (grey - resized(blur(resized(grey, shape), 1), grey.shape)) * 12
    detail /= np.sqrt(1 + np.abs(detail))
    pixels = detail.reshape(shape[0], CELL, shape[1], CELL).swapaxes(1, 2).reshape(*shape, -1)
    summary = cv2.merge([np.asarray(each, np.float32) for each in planes])
    return np.asarray(np.dstack([summary, pixels]) * seen[..., None], np.float32)
