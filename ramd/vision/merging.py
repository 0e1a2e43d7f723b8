"""Whether two classes are one floor: the evidence, and a small fitted model that weighs it."""

import numpy as np
from numpy.typing import NDArray

from ramd.vision.clusters import Places
from ramd.vision.looks import class_means, is_inner
from ramd.vision.network import DIMENSIONS, fitted
from ramd.world.arena import Floats, Mask
from ramd.world.terrain import Labels

ACROSS = 3  # Places this far apart, on either side of a border, are clear of its blur.
OTHER_LIGHTNESS, OTHER_HUE = 0.7, 0.3  # As logarithms.
SOLID = 0.6  # Of a class's area, away from its border. The squares of a chequered floor have less.


def odds_of_one_floor(places: Places, labels: Labels, model: str) -> Floats:
    """Log odds, for each pair of classes."""
    weights, x = fitted("merging"), evidence(places, labels)
    hidden = np.maximum(x @ weights[f"{model}.hidden"] + weights[f"{model}.hidden.bias"], 0)
    odds = hidden @ weights[f"{model}.out"] + weights[f"{model}.out.bias"]
    return np.where(_plainly_differ(places, labels), -np.inf, odds)


def _plainly_differ(places: Places, labels: Labels) -> Mask:
    """Among many floors the network runs out of room, but these need no model to tell apart."""
    colours = class_means(places.colours, labels, places.seen)
    lightness, hue = _lightness_and_hue(colours[:, None] - colours)
    is_solid = class_means(is_inner(labels), labels, places.seen) > SOLID
    return np.asarray(((lightness > OTHER_LIGHTNESS) | (hue > OTHER_HUE)) & is_solid & is_solid.T)


def evidence(places: Places, labels: Labels) -> Floats:
    """[class, class, clue], the same either way round."""
    count = int(labels.max()) + 1
    members = ((labels == np.arange(count)[:, None, None]) & places.seen).reshape(count, -1)
    areas = members.sum(axis=1)
    shares = (members / areas[:, None]).astype(np.float32)

    def means(values: NDArray[np.number] | NDArray[np.bool_]) -> Floats:
        return np.asarray(shares @ values.reshape(labels.size, -1))

    def gaps(values: NDArray[np.number]) -> Floats:
        return np.asarray((centres := means(values))[:, None] - centres)

    def both(each: Floats) -> list[Floats]:
        return [np.minimum.outer(each, each), np.maximum.outer(each, each)]

    # How far apart the network puts them, in each view of the photo, against their own spread.
    centres = means(places.points)
    apart, within = centres[:, None] - centres, places.points - centres[labels]
    by_view = (apart**2).reshape(count, count, -1, DIMENSIONS).sum(axis=3)
    towards = within @ centres.T
    along = means((towards - np.take_along_axis(towards, labels[..., None], 2)) ** 2)
    along /= by_view.sum(2) + 1e-6
    sizes = [by_view.sum(2), by_view.min(2), by_view.max(2)]
    sizes += [np.minimum(along, along.T), np.maximum(along, along.T)]
    sizes += both(means((within**2).sum(axis=2))[:, 0])
    sizes.append((gaps(places.texture_points) ** 2).sum(axis=2))

    sizes += _lightness_and_hue(gaps(places.colours))
    spreads = np.sqrt(means((places.colours - means(places.colours)[labels]) ** 2))
    sizes += [each for spread in _lightness_and_hue(spreads) for each in both(spread)]
    sizes += list(np.abs(gaps(places.roughness)).transpose(2, 0, 1) / 3)

    # Two floors are compact, and meet in a step. Two shades of one are tangled, or fade.
    length, step = _borders(places, labels)
    sizes += [*both(areas / areas.sum()), *both(1 - means(is_inner(labels))[:, 0])]
    sizes += [length / both(length.sum(axis=1) + 1)[0], length / both(np.sqrt(areas))[0] / 10]
    sizes += [*_lightness_and_hue(step[..., :3]), (step[..., 3:] ** 2).sum(axis=2)]
    return np.asarray(np.log(np.dstack(sizes) + 0.01))


def _lightness_and_hue(colours: Floats) -> list[Floats]:
    return [np.abs(colours[..., 0]), np.hypot(colours[..., 1], colours[..., 2])]


def _borders(places: Places, labels: Labels) -> tuple[Floats, Floats]:
    """For each pair, their border's length, and the mean step in colour and points across it."""
    count, values = int(labels.max()) + 1, np.dstack([places.colours, places.points])
    length, step = np.zeros((count, count)), np.zeros((count, count, values.shape[2]))
    for here, there in (np.s_[:-ACROSS], np.s_[ACROSS:]), (np.s_[:, :-ACROSS], np.s_[:, ACROSS:]):
        crosses = (labels[here] != labels[there]) & places.seen[here] & places.seen[there]
        pairs = labels[here][crosses], labels[there][crosses]
        np.add.at(length, pairs, 1)
        np.add.at(step, pairs, (values[here][crosses] - values[there][crosses]).astype(float))
    length = length + length.T
    return length, (step - step.swapaxes(0, 1)) / length.clip(1)[..., None]
