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
from ramd.world.arena import Bounds, Floats, Polygon
from ramd.world.errors import UserError
from ramd.world.terrain import Labels, numbering

MOST_CLASSES = 32
# In any channel: a painter cannot tell closer colours apart, and JPEG moves one this far.
SAME_COLOUR = 14
SMALLEST_SHARE = 0.001
POLYGON_PIXELS = 750_000
# Each class's red, green and blue in a saved map, which is how it gets its number back.
PALETTE = np.frombuffer(
    bytes.fromhex(
        "4477aa ee6677 228833 ccbb44 66ccee aa3377 ee7733 332288 44aa99 882211 99dd55 cc99ee "
        "776622 ffccaa 004455 dd2233 7755dd aaffcc 550044 ffee66 0099ee ff55cc 225500 aa8877 "
        "22dd77 bb11cc 889911 1144dd ffaa00 667777 bbccff 00eedd"
    ),
    np.uint8,
).reshape(MOST_CLASSES, 3)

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
            'for a photo, use method = "appearance"'
        )
    return by_area(fill_from_nearest(paint.astype(np.uint16), anchored))


def as_painting(labels: Labels, unknown: int | None) -> Image:
    """Red, green, blue and opacity. Floor that has not been seen is transparent."""
    if labels.max() >= MOST_CLASSES:
        raise UserError(f"a painting holds at most {MOST_CLASSES} classes, and this map has more")
    paints = np.column_stack([PALETTE, np.full(MOST_CLASSES, 255, np.uint8)])
    paints[np.arange(MOST_CLASSES) == unknown] = 0
    return np.asarray(paints[labels])


def saved_numbers(colours: Floats) -> Labels:
    """For classes of these colours, the numbers that `as_painting` gave them, as far as it did."""
    claims = {}
    for number, paint in enumerate(PALETTE[: len(colours)]):
        gaps = np.abs(colours[:, :3] - paint).max(axis=1) if colours.shape[1] > 2 else [np.inf]
        if np.min(gaps) <= SAME_COLOUR:
            claims[int(np.argmin(gaps))] = number
    return numbering(len(colours), claims)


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
