"""The thesis's two rules for tidying a segmentation (section 3.3.2)."""

from typing import TypeVar

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from ramd.world.arena import Mask
from ramd.world.terrain import Labels

T = TypeVar("T", bound=np.generic)


def fill_from_nearest(image: NDArray[T], keep: Mask) -> NDArray[T]:
    """Give every pixel outside `keep` the value of the nearest pixel inside it."""
    if keep.all() or not keep.any():
        return image
    nearest = ndimage.distance_transform_edt(~keep, return_distances=False, return_indices=True)
    return np.asarray(image[tuple(nearest)])


def by_area(labels: Labels) -> Labels:
    """Number the classes from 0 without gaps, the largest first."""
    order = np.argsort(-np.bincount(labels.ravel()), kind="stable")
    return np.asarray(np.argsort(order).astype(np.uint16)[labels])


def clean_up(labels: Labels, floor: Mask, min_segment_pixels: float, min_share: float) -> Labels:
    """Hand small segments, and then rare classes, to their neighbours.

    Only the pixels of `floor` count; the rest take the nearest label.
    """
    keep = np.zeros_like(floor)
    for label in np.unique(labels[floor]):
        segments, _ = ndimage.label((labels == label) & floor)
        keep |= (np.bincount(segments.ravel()) >= min_segment_pixels)[segments] & (segments > 0)
    if not keep.any():
        return np.zeros_like(labels)
    labels = fill_from_nearest(labels, keep)

    # One at a time, since a rare class may grow past the limit when it inherits a rarer one.
    while True:
        shares = np.bincount(labels[floor]) / floor.sum()
        rarest = np.where(shares > 0, shares, np.inf).argmin()
        if shares[rarest] >= min_share or np.count_nonzero(shares) == 1:
            return by_area(fill_from_nearest(labels, floor))
        labels = fill_from_nearest(labels, floor & (labels != rarest))
