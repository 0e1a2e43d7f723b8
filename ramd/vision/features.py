"""Describe each small cell of a floor photo by numbers that uneven light barely changes."""

import math
from typing import Literal, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from ramd.interfaces import Image
from ramd.world.arena import Floats, Mask
from ramd.world.terrain import Labels

Cue = Literal["appearance", "color", "texture"]
Plane = NDArray[np.float32]

CELL = 4  # Pixels along a cell's side, once the photo has been brought to a standard size.
STANDARD_PIXELS = 640 * 480

# Differences that patches of one floor can show. All are natural logarithms of ratios.
SAME_LIGHTNESS, SAME_CHROMA, SAME_CONTRAST = 0.05, 0.008, 0.03
DAY_TO_DAY = 15  # Times those, with the floor moved and the light changed.


class Features(NamedTuple):
    cells: Floats  # [row, column, feature], in units of what one floor can show
    visible: Mask
    has_lightness: bool  # Feature 0, and the only one that shading moves.


def blur(plane: NDArray[np.floating], sigma: float) -> Plane:
    return np.asarray(cv2.GaussianBlur(plane.astype(np.float32), (0, 0), sigma), np.float32)


def describe(photo: Image, floor: Mask, cue: Cue) -> Features:
    scale = math.sqrt(STANDARD_PIXELS / floor.size) / CELL
    columns, rows = (max(2, round(side * scale)) for side in floor.shape[::-1])

    def resized(image: Image | Plane, factor: int = 1) -> Plane:
        size = columns * factor, rows * factor
        return np.asarray(cv2.resize(image, size, interpolation=cv2.INTER_AREA), np.float32)

    visible = resized(floor.astype(np.uint8) * 255) == 255

    def local_mean(plane: Plane, sigma: float) -> Plane:
        coverage = np.maximum(blur(visible * 1.0, sigma), np.float32(1e-6))
        return np.asarray(blur(resized(plane) * visible, sigma) / coverage, np.float32)

    # The offset keeps sensor noise in dark areas from turning into strong colour.
    standard = resized(photo, CELL) + np.float32(6)
    planes = []
    if cue != "texture":
        blue, green, red = (np.log(local_mean(standard[..., c], 1.0) + 1e-3) for c in range(3))
        planes.append((blue + green + red) / 3 / SAME_LIGHTNESS)
        planes += [(red - green) / SAME_CHROMA, ((red + green) / 2 - blue) / SAME_CHROMA]
    if cue != "color":
        grey = np.log(standard.mean(axis=2))
        for sigma in (0.7, 1.4, 2.8):
            grey, finer = blur(grey, sigma), grey
            contrast = local_mean(np.abs(finer - grey), 1.5 + sigma / 2)
            planes.append(np.log(contrast + 0.004) / SAME_CONTRAST)
    return Features(np.dstack(planes).astype(np.float64), visible, cue != "texture")


def class_means(image: NDArray[np.number], labels: Labels, counted: Mask | bool = True) -> Floats:
    """A row of channels for each class."""
    flat, weights = labels.ravel(), np.broadcast_to(counted, labels.shape).ravel()
    channels = image.reshape(len(flat), -1).T
    sums = np.transpose([np.bincount(flat, channel * weights) for channel in channels])
    return np.asarray(sums / np.bincount(flat, weights).clip(1)[:, None], np.float64)


def looks_of(photo: Image, floor: Mask, labels: Labels, cue: Cue) -> Floats:
    """Each class's mean features, in units of what one floor can show from day to day."""
    cells, visible, _ = describe(photo, floor, cue)
    coarse = cv2.resize(labels, visible.shape[::-1], interpolation=cv2.INTER_NEAREST)
    means = class_means(cells, np.asarray(coarse, np.uint16), visible) / DAY_TO_DAY
    return np.pad(means, ((0, labels.max() + 1 - len(means)), (0, 0)))
