"""Split a photo of a floor into classes, finding their number.

The network gives each place a point, and a floor is a cluster of points. It starts with too many
clusters, and merges the nearest two for as long as they are one floor. `texture` is shown no
colour, and `color` goes on to merge the floors that differ in nothing but texture.
"""

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy import ndimage
from scipy.cluster import hierarchy

from ramd.interfaces import Image
from ramd.vision.cleanup import clean_up
from ramd.vision.looks import Cue, class_colours
from ramd.vision.measures import Plane, blur, measure, resized, standardised
from ramd.vision.network import DIMENSIONS, embed
from ramd.world.arena import Mask
from ramd.world.terrain import Labels

FIRST_CLASSES = 12
DISTINCT = 1.5  # The least squared distance between two floors' centres.
# Floors whose lightness and hues differ by less, as logarithms, have one colour.
SAME_COLOUR = np.array([0.13, 0.035, 0.045])
# The thesis's robot covered 4000 of 640 x 480 pixels.
ROBOT_SHARE = 4000 / (640 * 480)
MIN_CLASS_SHARE = 0.1


def segment(
    photo: Image,
    cue: Cue,
    floor: Mask | None = None,
    min_segment_share: float = ROBOT_SHARE,
    min_class_share: float = MIN_CLASS_SHARE,
) -> Labels:
    """Labels at the photo's size, the largest class first. Only `floor` pixels are looked at.

    `min_segment_share` is a share of the photo, and `min_class_share` a share of the floor.
    """
    floor = np.ones(photo.shape[:2], np.bool_) if floor is None else floor
    photo, visible = standardised(photo, floor)
    seen = resized(visible * np.float32(1), (len(visible) // 2, visible.shape[1] // 2)) == 1
    if seen.sum() < 10 * FIRST_CLASSES:
        return np.zeros(floor.shape, np.uint16)
    points = _points(photo, visible, cue)
    nearness = _nearness(points, _centres(points, seen))
    cells = np.argmax([resized(each, visible.shape) for each in nearness.transpose(2, 0, 1)], 0)
    cells = cells.astype(np.uint16)
    if cue == "color":
        cells = _by_colour(photo, cells, visible)
    cells = clean_up(cells, visible, min_segment_share * cells.size, min_class_share)
    return _enlarge(cells, floor.shape)


def _points(photo: Image, visible: Mask, cue: Cue) -> Plane:
    """The network errs differently on a turned picture, so four views are set side by side."""
    if cue == "texture":
        photo = np.dstack([cv2.cvtColor(photo, cv2.COLOR_BGR2GRAY)] * 3)
    wanted = slice(DIMENSIONS, None) if cue == "texture" else slice(DIMENSIONS)
    views = []
    for turns in range(4):
        turned = (np.ascontiguousarray(np.rot90(each, turns)) for each in (photo, visible))
        views.append(np.rot90(embed(measure(*turned))[..., wanted], -turns))
    return np.dstack(views) / np.float32(2)


def _nearness(points: Plane, centres: Plane) -> Plane:
    """Less the squared distance to each centre, but for a term that is the same for all."""
    return np.asarray(2 * points @ centres.T - (centres**2).sum(axis=1))


def _means(points: Plane, labels: NDArray[np.integer]) -> Plane:
    members = (labels == np.unique(labels)[:, None]).astype(np.float32)
    return np.asarray(members @ points / members.sum(axis=1, keepdims=True))


def _centres(points: Plane, seen: Mask) -> Plane:
    own = points[seen]
    # Unlike k-means, Ward's method needs no luck to find a small class.
    sample = own[np.random.default_rng(0).permutation(len(own))[:600]]
    centres = _means(sample, hierarchy.fcluster(hierarchy.ward(sample), FIRST_CLASSES, "maxclust"))
    while True:
        for _ in range(2):
            centres = _means(own, _nearness(own, centres).argmax(axis=1))
        labels = _nearness(points, centres).argmax(axis=2)
        areas = np.bincount(labels[seen], minlength=len(centres))
        is_inner = ndimage.minimum_filter(labels, 3) == ndimage.maximum_filter(labels, 3)
        inner = np.bincount(labels[seen & is_inner], minlength=len(centres)) / areas.clip(1)
        gaps = ((centres[:, None] - centres) ** 2).sum(axis=2)
        np.fill_diagonal(gaps, np.inf)
        one, other = np.unravel_index(gaps.argmin(), gaps.shape)
        if inner.min() < 0.2 and len(centres) > 1:  # A blend along a border.
            other = inner.argmin()
        elif gaps[one, other] < DISTINCT:
            centres[one] = np.average(centres[[one, other]], 0, areas[[one, other]])
        else:
            return centres
        centres = np.delete(centres, other, axis=0)


def _by_colour(photo: Image, cells: Labels, visible: Mask) -> Labels:
    colours = class_colours(photo, cells, visible) / SAME_COLOUR
    if len(colours) == 1:
        return cells
    groups = hierarchy.fcluster(hierarchy.average(colours), 1, "distance")
    return np.asarray(groups.astype(np.uint16)[cells])


def _enlarge(cells: Labels, shape: tuple[int, ...]) -> Labels:
    """Scale up with smooth borders instead of stairs."""
    labels, best = np.zeros(shape, np.uint8), np.zeros(shape, np.uint8)
    for label in range(cells.max() + 1):
        share = (blur((cells == label) * 1.0, 0.7) * 255).astype(np.uint8)
        enlarged = cv2.resize(share, shape[::-1], interpolation=cv2.INTER_LINEAR)
        np.putmask(labels, enlarged > best, label)
        np.maximum(best, enlarged, out=best)
    return labels.astype(np.uint16)
