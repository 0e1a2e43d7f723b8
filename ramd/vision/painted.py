"""Read the classes that a painter meant from a label image.

Paint programs blend colours along edges, and JPEG adds ripples, so counting distinct colours
finds hundreds. A painted colour is one that covers some flat area; every other pixel joins a
painted colour that lies near it.
"""

import cv2
import numpy as np

from ramd.interfaces import Image
from ramd.vision.cleanup import by_area, fill_from_nearest
from ramd.world.errors import UserError
from ramd.world.terrain import Labels

MOST_CLASSES = 32
# JPEG moves a flat colour by about this much in any channel.
JPEG_ERROR = 14


def painted_classes(image: Image, lossy: bool) -> Labels:
    """Classes numbered by area, the largest first. The image may have any number of channels."""
    pixels = np.atleast_3d(image)
    codes = pixels.astype(np.uint32) @ (256 ** np.arange(pixels.shape[2], dtype=np.uint32))
    _, first, labels = np.unique(codes, return_index=True, return_inverse=True)
    labels = labels.reshape(codes.shape)
    colours = pixels.reshape(-1, pixels.shape[2])[first].astype(np.int16)

    window = np.ones((5, 5) if lossy else (3, 3), np.uint8)
    spread = np.atleast_3d(cv2.morphologyEx(pixels, cv2.MORPH_GRADIENT, window)).max(axis=2)
    flat = spread <= (JPEG_ERROR // 2 if lossy else 0)
    area = np.bincount(labels.ravel())
    # A tiny image holds one pixel for each patch, and a hard-edged one has nothing to undo.
    if not lossy and len(colours) <= MOST_CLASSES and flat.mean() < 0.5:
        return by_area(labels.astype(np.uint16))

    flat_area = np.bincount(labels[flat], minlength=len(colours))
    paints: list[int] = []
    unexplained = flat_area > 0
    while unexplained.any():
        colour = int(np.where(unexplained, flat_area, 0).argmax())
        alike = np.abs(colours - colours[colour]).max(axis=1) <= (JPEG_ERROR if lossy else 0)
        alike &= unexplained
        unexplained &= ~alike
        # The blends along a soft edge, and JPEG's blocks, are flat here and there at most.
        if flat_area[alike].sum() >= max(0.25 * area[alike].sum(), lossy * flat.size / 500):
            paints.append(colour)
        if len(paints) > MOST_CLASSES:
            break
    if not 0 < len(paints) <= MOST_CLASSES or flat.mean() < 0.25:
        raise UserError(
            f"it is not painted in at most {MOST_CLASSES} flat colours; "
            'for a photo, use method = "color"'
        )

    distance = np.abs(colours[:, None] - colours[paints]).max(axis=2)
    nearest = distance.argmin(axis=1).astype(np.uint16)[labels]
    exact = (distance.min(axis=1) <= (JPEG_ERROR if lossy else 0))[labels]
    # A blend of two paints can match a third by chance, but then lies far from its flat areas.
    anchored = fill_from_nearest(nearest, exact & flat)
    is_stroke = exact & (not lossy and len(paints) == len(colours))
    return by_area(np.where(is_stroke, nearest, anchored))
