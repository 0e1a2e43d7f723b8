"""Group the places of a photo into floors, finding their number.

It starts with too many classes. Each round, places go to the class that suits them best, and the
two classes that are likeliest to be one floor merge, until no two are.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.cluster import hierarchy
from scipy.special import softmax

from ramd.vision.looks import class_means, is_inner, shading
from ramd.vision.measures import Plane, blur
from ramd.world.arena import Floats, Mask
from ramd.world.terrain import Labels

FIRST_CLASSES = 12
# Brings lightness and the two hues to the scale of the network's points.
COLOUR_SCALE = np.array([3, 10, 10], np.float32)
# A class with less of its area away from its border is a blend of the floors on either side.
LEAST_INNER_SHARE = 0.15
NOTHING_TO_LOSE = 3.0  # In log odds.


class Places(NamedTuple):
    """Each is [row, column, ...]. What the cue has to ignore is zero."""

    seen: Mask
    points: Plane
    texture_points: Plane
    colours: Plane
    roughness: Plane


# The log odds that each pair of classes is one floor. The colours are those in even light.
Judge = Callable[[Places, Labels], Floats]


def cluster(places: Places, judge: Judge, min_share: float = 0) -> Plane:
    """[row, column, class]: how well each class suits each place.

    A class under `min_share` will not last, so it merges on weaker evidence.
    """
    # Twice, since a dark floor in the light can pass for a light floor in the dark.
    labels = _over_cluster(_in_even_light(places, _over_cluster(places)))
    while True:
        even = _in_even_light(places, labels)
        for _ in range(2):
            scores = _suitability(even, labels)
            labels = _best(scores, places.seen)
        if labels.max() == 0:
            return np.zeros((*labels.shape, 1), np.float32)
        is_rare = np.bincount(labels[places.seen]) < min_share * places.seen.sum()
        odds = judge(even, labels) + NOTHING_TO_LOSE * (is_rare[:, None] | is_rare)
        np.fill_diagonal(odds, -np.inf)
        if odds.max() < 0:
            return _suitability(even, labels)
        kept, merged = np.unravel_index(odds.argmax(), odds.shape)
        labels[labels == merged] = kept
        labels = _without_gaps(labels, places.seen)


def _in_even_light(places: Places, labels: Labels) -> Places:
    light = shading(places.colours, labels, places.seen).astype(np.float32)
    return places._replace(colours=places.colours - light)


def _features(places: Places) -> Plane:
    return np.dstack([places.points, places.colours * COLOUR_SCALE])


def _over_cluster(places: Places) -> Labels:
    """Ward's method on a sample. Unlike k-means, it needs no luck to find a small class."""
    smooth = blur(_features(places), 1)
    sample = np.random.default_rng(0).permutation(smooth[places.seen])[:600]
    groups = hierarchy.fcluster(hierarchy.ward(sample), FIRST_CLASSES, "maxclust") - 1
    centres = class_means(sample, groups).astype(np.float32)
    nearness = 2 * smooth @ centres.T - (centres**2).sum(axis=1)
    return _without_gaps(nearness.argmax(axis=2), places.seen)


def _suitability(places: Places, labels: Labels) -> Plane:
    """Linear discriminants, so that what varies within this photo's floors counts for little."""
    features = _features(places)
    centres = class_means(features, labels, places.seen).astype(np.float32)
    within = (features - centres[labels])[places.seen]
    covariance = within.T @ within / len(within) + 0.005 * np.eye(features.shape[2])
    weights = np.linalg.solve(covariance, centres.T).astype(np.float32)
    return np.asarray(features @ weights - (centres * weights.T).sum(axis=1) / 2)


def _best(scores: Plane, seen: Mask) -> Labels:
    """Each place votes among its neighbours, and the class that is most nearly all border goes.

    Only one, since the bricks and the mortar of one floor may be two such classes.
    """
    votes = blur(softmax(scores, axis=2), 1).reshape(scores.shape)
    labels = votes.argmax(axis=2).astype(np.uint16)
    inner = class_means(is_inner(labels), labels, seen)[:, 0]
    inner[np.bincount(labels[seen], minlength=len(inner)) == 0] = 1
    if inner.min() < LEAST_INNER_SHARE:
        others = np.where(np.arange(scores.shape[2]) == inner.argmin(), -np.inf, scores)
        labels = np.where(labels == inner.argmin(), others.argmax(axis=2), labels)
    return _without_gaps(labels, seen)


def _without_gaps(labels: Labels, seen: Mask) -> Labels:
    is_used = np.bincount(labels[seen], minlength=labels.max() + 1) > 0
    return np.asarray((is_used.cumsum() - 1).clip(0).astype(np.uint16)[labels])
