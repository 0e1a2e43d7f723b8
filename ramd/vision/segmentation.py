"""Split a photo of a floor into classes, finding their number.

`texture` is shown no colour. `color` finds the floors as `appearance` does, and then joins those
that have one colour, so that a dark plank is not a class of its own.
"""

from functools import partial

import cv2
import numpy as np
from scipy.cluster import hierarchy
from threadpoolctl import threadpool_limits

from ramd.interfaces import Image
from ramd.vision.cleanup import clean_up, fill_from_nearest
from ramd.vision.clusters import FIRST_CLASSES, Places, cluster
from ramd.vision.looks import Cue, class_colours
from ramd.vision.measures import ROUGHNESS, blur, colours_of, measure, resized, standardised
from ramd.vision.merging import odds_of_one_floor
from ramd.vision.network import embed
from ramd.world.arena import Mask
from ramd.world.terrain import Labels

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
    if _halved(visible).sum() < 10 * FIRST_CLASSES:
        return np.zeros(floor.shape, np.uint16)
    judge = partial(odds_of_one_floor, model="texture" if cue == "texture" else "appearance")
    # On a busy computer, threads that wait for each other make this ten times slower.
    with threadpool_limits(1, "blas"):
        scores = cluster(places_of(photo, visible, cue), judge, min_class_share)
        cells = np.atleast_3d(resized(scores, visible.shape)).argmax(axis=2).astype(np.uint16)
        visible = _halved(visible).repeat(2, axis=0).repeat(2, axis=1)
        if cue == "color":
            cells = _by_colour(photo, cells, visible)
    cells = clean_up(cells, visible, min_segment_share * cells.size, min_class_share)
    return _enlarge(cells, floor.shape)


def places_of(photo: Image, visible: Mask, cue: Cue) -> Places:
    """For a standardised photo. A place is two cells wide."""
    if cue == "texture":
        photo = np.dstack([cv2.cvtColor(photo, cv2.COLOR_BGR2GRAY)] * 3)
    # The network errs differently on a turned picture, so four views are set side by side.
    seen, views = _halved(visible), []
    for turns in (3, 2, 1, 0):
        turned = np.ascontiguousarray(np.rot90(visible, turns))
        measures = measure(_turned(photo, turns), turned)
        views.append(np.split(np.rot90(embed(measures), -turns) / 2, 2, axis=2))
    appearance, texture = map(np.dstack, zip(*views, strict=True))
    colours = colours_of(photo, seen.shape)
    roughness = resized(measures, seen.shape)[..., ROUGHNESS]  # Of the last view, the upright one.
    if cue == "texture":
        appearance, colours = texture, np.zeros_like(colours)
    planes = appearance, texture, colours, roughness
    return Places(seen, *(fill_from_nearest(each, seen) for each in planes))


def _turned(photo: Image, turns: int) -> Image:
    ways = cv2.ROTATE_90_COUNTERCLOCKWISE, cv2.ROTATE_180, cv2.ROTATE_90_CLOCKWISE
    return np.asarray(cv2.rotate(photo, ways[turns - 1]), np.uint8) if turns else photo


def _halved(visible: Mask) -> Mask:
    return np.asarray(visible.reshape(len(visible) // 2, 2, -1, 2).all(axis=(1, 3)))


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
