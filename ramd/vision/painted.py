"""Read the classes that a painter meant from a label image.

In a hard-edged image, every colour is a class. But paint programs blend colours along edges, and
JPEG adds ripples, which makes hundreds. There, a class is a colour that covers some flat area,
and every other pixel joins the nearest such area.
"""

import math
from collections.abc import Iterable

import cv2
import numpy as np
from numpy.typing import NDArray

from ramd.interfaces import Image
from ramd.vision.cleanup import by_area, fill_from_nearest
from ramd.world.arena import Bounds, Polygon
from ramd.world.errors import UserError
from ramd.world.terrain import Labels

MOST_CLASSES = 32
# In any channel: a painter cannot tell closer colours apart, and JPEG moves one this far.
SAME_COLOUR = 14
SMALLEST_SHARE = 0.001
POLYGON_PIXELS = 750_000

_Indices = NDArray[np.intp]


def painted_classes(pixels: Image, lossy: bool) -> Labels:
    """Classes numbered by area, the largest first. The image has up to four channels."""
    codes = pixels @ (256 ** np.arange(pixels.shape[2], dtype=np.uint32))
    _, first, index = np.unique(codes, return_index=True, return_inverse=True)
    colours, index = pixels.reshape(-1, pixels.shape[2])[first], index.reshape(codes.shape)
    if not lossy and len(colours) <= MOST_CLASSES and _is_hard_edged(pixels, index):
        return by_area(index.astype(np.uint16))

    lowest, highest = _extremes(pixels)
    flat = (highest - lowest).max(axis=2) <= SAME_COLOUR // 2
    paint = _find_paints(colours.astype(np.int16), index, flat)[index]
    if (anchored := flat & (paint >= 0)).mean() < 0.5:
        raise UserError(
            f"it is not painted in at most {MOST_CLASSES} flat colours; "
            'for a photo, use method = "color"'
        )
    return by_area(fill_from_nearest(paint.astype(np.uint16), anchored))


def _extremes(pixels: Image) -> tuple[Image, Image]:
    """Each channel's least and greatest value among a pixel and its eight neighbours."""
    window = np.ones((3, 3), np.uint8)
    lowest, highest = cv2.erode(pixels, window), cv2.dilate(pixels, window)
    return np.asarray(lowest, np.uint8), np.asarray(highest, np.uint8)


def _is_hard_edged(pixels: Image, index: _Indices) -> bool:
    """Whether no colour is mostly found as a step between the colours on either side of it."""
    lowest, highest = _extremes(pixels)
    varies = highest - lowest > SAME_COLOUR
    on_an_edge = varies.any(axis=2)
    if on_an_edge.mean() > 0.5:  # A tiny image, with a pixel or two for each patch.
        return True
    is_blend = on_an_edge & (((lowest < pixels) & (pixels < highest)) | ~varies).all(axis=2)
    areas = np.bincount(index.ravel())
    return bool((np.bincount(index[is_blend], minlength=len(areas)) <= areas / 2).all())


def _find_paints(colours: NDArray[np.int16], index: _Indices, flat: NDArray[np.bool_]) -> _Indices:
    """For each colour, the number of the paint that it is, or -1."""
    area = np.bincount(index.ravel())
    unexplained = np.bincount(index[flat], minlength=len(colours))
    paint = np.full(len(colours), -1)
    for _ in range(8 * MOST_CLASSES):
        if not unexplained.any():
            break
        distance = np.abs(colours - colours[unexplained.argmax()]).max(axis=1)
        alike = (distance <= SAME_COLOUR) & (paint < 0)
        # Soft edges and JPEG's blocks are flat here and there, but not for most of their area.
        is_paint = unexplained[alike].sum() >= max(
            area[alike].sum() / 2, SMALLEST_SHARE * flat.size
        )
        if is_paint and paint.max() + 1 < MOST_CLASSES:
            paint[alike] = paint.max() + 1
        unexplained[alike] = 0
    return paint


def paint_polygons(layers: Iterable[tuple[int, Polygon]], bounds: Bounds) -> Labels:
    """An image that spans `bounds`, with each label painted in turn over a ground of 0."""
    per_metre = math.sqrt(POLYGON_PIXELS / (bounds.width * bounds.height))
    shape = math.ceil(bounds.height * per_metre), math.ceil(bounds.width * per_metre)
    labels = np.zeros(shape, np.uint16)
    scale = np.array([shape[1] / bounds.width, -shape[0] / bounds.height])
    for label, polygon in layers:
        pixels = np.subtract(polygon, (bounds.left, bounds.top)) * scale - 0.5
        cv2.fillPoly(
            labels, [np.rint(pixels.clip(-1e7, 1e7) * 16).astype(np.int32)], label, shift=4
        )
    return labels
