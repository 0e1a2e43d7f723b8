"""What each class of a photo looks like, with the unevenness of the light taken out."""

from typing import Literal

import cv2
import numpy as np
from numpy.polynomial.legendre import legvander2d
from numpy.typing import NDArray
from scipy import ndimage, sparse

from ramd.interfaces import Image
from ramd.vision.measures import CONTRASTS, DARK, Plane, colours_of, measure, resized, standardised
from ramd.world.arena import Floats, Mask
from ramd.world.terrain import Labels

Cue = Literal["appearance", "color", "texture"]

# How far one floor's lightness, two hues and four contrasts move from day to day, as logarithms.
DAY_TO_DAY = np.array([0.75, 0.12, 0.12, 0.9, 0.9, 0.9, 0.9])
STIFFNESS = 2e-4  # Of the light's surface, for where the classes are too narrow to show a slope.


def class_means(
    image: NDArray[np.number] | NDArray[np.bool_],
    labels: NDArray[np.integer],
    counted: Mask | bool = True,
) -> Floats:
    """A row of channels for each class."""
    flat, weights = labels.ravel(), np.broadcast_to(counted, labels.shape).ravel().astype(float)
    members = sparse.csc_array((weights, flat, np.arange(len(flat) + 1)))
    sums = members @ image.reshape(len(flat), -1)
    return np.asarray(sums / np.bincount(flat, weights).clip(1)[:, None], np.float64)


def is_inner(labels: Labels, margin: int = 1) -> Mask:
    window = np.ones((2 * margin + 1,) * 2, np.uint8)
    return np.asarray(cv2.erode(labels, window) == cv2.dilate(labels, window))


def shading(colours: Plane, labels: Labels, visible: Mask, margin: int = 1) -> Floats:
    """The smooth surfaces that best explain how each channel varies within each patch of a class.

    Light does not jump at a border, so steps are left to the floors. Cells within `margin` of one
    may be of the other floor, and do not count.
    """
    y, x = np.indices(labels.shape) / np.reshape(labels.shape, (2, 1, 1)) * 2 - 1
    table = np.dstack([legvander2d(x, y, [4, 4])[..., 1:], colours])
    patches, _ = ndimage.label(inner := is_inner(labels, margin) & visible)
    within = (table - class_means(table, patches)[patches])[inner]
    moments, terms = within.T @ within / visible.sum(), table.shape[2] - colours.shape[2]
    stiffened = moments[:terms, :terms] + STIFFNESS * np.eye(terms)
    surfaces = table[..., :terms] @ np.linalg.solve(stiffened, moments[:terms, terms:])
    return np.asarray(surfaces - surfaces[visible].mean(axis=0))


def class_colours(photo: Image, labels: Labels, visible: Mask) -> Floats:
    """Each class's lightness and two hues, as if the light were even."""
    light = shading(colours_of(photo, labels.shape), labels, visible, margin=3)
    even = (resized(photo, labels.shape) + DARK) / np.exp(light[..., :1]) - DARK
    # The mean comes before the logarithm, or a rough floor would seem darker than a smooth one.
    means = class_means(even, labels, visible)
    colours = colours_of(means[None], (1, len(means)))[0].astype(np.float64)
    colours[:, 1:] -= class_means(light[..., 1:], labels, visible)
    return np.asarray(colours)


def looks_of(photo: Image, floor: Mask, labels: Labels, cue: Cue) -> Floats:
    """A row for each class, in units of what one floor can show from day to day."""
    photo, visible = standardised(photo, floor)
    rows, columns = (
        ((np.arange(cells) + 0.5) * pixels / cells).astype(np.intp)
        for cells, pixels in zip(visible.shape, labels.shape, strict=True)
    )
    coarse = labels[np.ix_(rows, columns)]
    colours = class_colours(photo, coarse, visible) * (cue != "texture")
    contrasts = class_means(measure(photo, visible)[..., CONTRASTS], coarse, visible)
    looks = np.hstack([colours, contrasts * (cue != "color")]) / DAY_TO_DAY
    return np.pad(looks, ((0, labels.max() + 1 - len(looks)), (0, 0)))
