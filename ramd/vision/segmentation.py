"""Split a photo of a floor into classes, finding their number.

It starts with too many Gaussian classes. Each round, cells go to the class that best explains
their neighbourhood, the shading that all classes share is estimated and removed, and the two most
alike classes merge if they cannot be told apart.
"""

from itertools import combinations
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy.cluster import hierarchy

from ramd.interfaces import Image
from ramd.vision.cleanup import clean_up
from ramd.vision.features import Cue, Features, blur, describe
from ramd.world.arena import Floats, Mask
from ramd.world.terrain import Labels

FIRST_CLASSES = 12
# Classes whose means are fewer standard deviations apart are one floor.
DISTINCT = 3.2
NEIGHBOURHOOD_CELLS = 2.5
# The thesis's robot covered 4000 of 640 x 480 pixels.
ROBOT_SHARE = 4000 / (640 * 480)
MIN_CLASS_SHARE = 0.1

_Assignment = NDArray[np.intp]


class _Gaussian(NamedTuple):
    mean: Floats
    covariance: Floats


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
    features = describe(photo, floor, cue)
    if features.visible.sum() < 10 * FIRST_CLASSES:
        return np.zeros(floor.shape, np.uint16)
    cells = _cluster(features).astype(np.uint16)
    cells = clean_up(cells, features.visible, min_segment_share * cells.size, min_class_share)
    return _enlarge(cells, floor.shape)


def _cluster(features: Features) -> _Assignment:
    cells, visible = features.cells.copy(), features.visible
    labels = _over_cluster(cells, visible)
    quiet_rounds = 0
    while quiet_rounds < 3:
        if features.has_lightness:
            cells[..., 0] = features.cells[..., 0] - _shading(features, labels)
        labels = _assign(cells, visible, list(_fit(cells, visible, labels).values()))
        classes = _fit(cells, visible, labels)
        gaps = {(a, b): _separation(classes[a], classes[b]) for a, b in combinations(classes, 2)}
        quiet_rounds += 1
        if gaps and min(gaps.values()) < DISTINCT:
            kept, merged = min(gaps, key=gaps.__getitem__)
            labels[labels == merged] = kept
            quiet_rounds = 0
    return labels


def _over_cluster(cells: Floats, visible: Mask) -> _Assignment:
    """Ward's method on a sample. Unlike k-means, it needs no luck to find a small class."""
    smooth = blur(cells, NEIGHBOURHOOD_CELLS)
    sample = smooth[visible]
    sample = sample[np.random.default_rng(0).permutation(len(sample))[:800]]
    groups = hierarchy.fcluster(hierarchy.ward(sample), FIRST_CLASSES, "maxclust")
    centres = np.array([sample[groups == group].mean(axis=0) for group in np.unique(groups)])
    return np.asarray((2 * smooth @ centres.T - (centres**2).sum(axis=1)).argmax(axis=2))


def _fit(cells: Floats, visible: Mask, labels: _Assignment) -> dict[int, _Gaussian]:
    classes = {}
    for label in np.flatnonzero(np.bincount(labels[visible]) >= 10):
        members = cells[visible & (labels == label)]
        covariance = np.cov(members.T) + np.eye(cells.shape[2])
        classes[int(label)] = _Gaussian(members.mean(axis=0), covariance)
    return classes


def _assign(cells: Floats, visible: Mask, classes: list[_Gaussian]) -> _Assignment:
    """Each cell votes by its posterior. Averaging likelihoods instead would let a smooth floor,
    which is very sure of its own cells, push its border into a rough one."""
    costs = []
    for mean, covariance in classes:
        root = np.linalg.cholesky(covariance)
        whitened = (cells - mean).reshape(-1, len(mean)) @ np.linalg.inv(root).T
        distance = np.einsum("ij,ij->i", whitened, whitened).reshape(visible.shape)
        # Student's heavy tails keep a few very foreign cells from outvoting their neighbours.
        cost = (len(mean) + 4) / 2 * np.log1p(distance / 4) + np.log(np.diag(root)).sum()
        costs.append(cost)
    votes = np.exp(np.min(costs, axis=0) - costs)
    votes *= visible / votes.sum(axis=0)
    return np.asarray(np.argmax([blur(vote, NEIGHBOURHOOD_CELLS) for vote in votes], axis=0))


def _shading(features: Features, labels: _Assignment) -> Floats:
    """The quadratic surface that best explains how lightness varies within the classes."""
    y, x = np.indices(labels.shape) / max(labels.shape)
    terms = np.dstack([x, y, x * x, x * y, y * y])
    seen = labels[features.visible]
    table = np.dstack([terms, features.cells[..., 0]])[features.visible]
    sums = np.array([np.bincount(seen, column) for column in table.T]).T
    table -= (sums / np.maximum(np.bincount(seen), 1)[:, None])[seen]
    moments = table.T @ table
    return np.asarray(terms @ np.linalg.lstsq(moments[:-1, :-1], moments[:-1, -1])[0])


def _separation(one: _Gaussian, other: _Gaussian) -> float:
    gap = one.mean - other.mean
    return float(np.sqrt(gap @ np.linalg.solve((one.covariance + other.covariance) / 2, gap)))


def _enlarge(cells: Labels, shape: tuple[int, ...]) -> Labels:
    """Scale up with smooth borders instead of stairs."""
    labels, best = np.zeros(shape, np.uint16), np.zeros(shape, np.uint8)
    for label in range(cells.max() + 1):
        share = (blur((cells == label) * 1.0, 0.7) * 255).astype(np.uint8)
        enlarged = cv2.resize(share, shape[::-1], interpolation=cv2.INTER_LINEAR)
        labels[enlarged > best] = label
        np.maximum(best, enlarged, out=best)
    return labels
