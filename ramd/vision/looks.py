"""What each class of a photo looks like, with the unevenness of the light taken out."""

from typing import Literal

import numpy as np
from numpy.polynomial.legendre import legvander2d
from numpy.typing import NDArray

from ramd.interfaces import Image
from ramd.vision.measures import CONTRASTS, colours_of, measure, resized, standardised
from ramd.world.arena import Floats, Mask
from ramd.world.terrain import Labels

Cue = Literal["appearance", "color", "texture"]

# How far one floor's lightness, two hues and four contrasts move from day to day, as logarithms.
DAY_TO_DAY = np.array([0.75, 0.12, 0.12, 0.9, 0.9, 0.9, 0.9])


def class_means(image: NDArray[np.number], labels: Labels, counted: Mask | bool = True) -> Floats:
    """A row of channels for each class."""
    flat, weights = labels.ravel(), np.broadcast_to(counted, labels.shape).ravel()
    channels = image.reshape(len(flat), -1).T
    sums = np.transpose([np.bincount(flat, channel * weights) for channel in channels])
    return np.asarray(sums / np.bincount(flat, weights).clip(1)[:, None], np.float64)


def shading(colours: NDArray[np.floating], labels: Labels, visible: Mask) -> Floats:
    """The smooth surfaces that best explain how each channel varies within the classes.

    Light does not jump at a border, so a step there is left to the floors.
    """
    y, x = np.indices(labels.shape) / np.reshape(labels.shape, (2, 1, 1)) * 2 - 1
    table = np.dstack([legvander2d(x, y, [4, 4])[..., 1:], colours])
    within = (table - class_means(table, labels, visible)[labels])[visible]
    moments, terms = within.T @ within / len(within), table.shape[2] - colours.shape[2]
    # A little stiffness, for where the classes are too narrow to show a slope.
    slopes = np.linalg.solve(
        moments[:terms, :terms] + 1e-3 * np.eye(terms), moments[:terms, terms:]
    )
    surfaces = table[..., :terms] @ slopes
    return np.asarray(surfaces - surfaces[visible].mean(axis=0))


def class_colours(photo: Image, labels: Labels, visible: Mask) -> Floats:
    """Each class's lightness and two hues, as if the light were even."""
    light = shading(colours_of(photo, labels.shape), labels, visible)
    # The mean comes before the logarithm, or a rough floor would seem darker than a smooth one.
    means = class_means(resized(photo, labels.shape) / np.exp(light[..., :1]), labels, visible)
    colours = colours_of(means[None], (1, len(means)))[0].astype(np.float64)
    colours[:, 1:] -= class_means(light[..., 1:], labels, visible)
    return colours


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
