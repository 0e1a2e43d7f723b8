"""From a filter's belief to the weighted outcomes that the planner takes."""

import itertools
from functools import cache
from typing import NamedTuple

import numpy as np

from ramd.agents.adaptive.belief import FORGOTTEN, Belief
from ramd.agents.adaptive.filter import Forecast, forecast
from ramd.agents.adaptive.motion import FEELERS, Situation, offsets_of
from ramd.agents.adaptive.parts import Parts
from ramd.planning.model import ActionModel
from ramd.world.arena import Floats

# Leaving the arena costs as much as hundreds of steps, so the tails matter more than the middle.
# Three shells stand for a Gaussian: each has a radius, a weight, and the corners, edges or faces
# of a cube for its directions.
_SHELLS = {3: (1.2, 0.72), 2: (2.4, 0.255), 1: (3.8, 0.025)}
_WAYS = np.array([way for way in itertools.product((-1, 0, 1), repeat=3) if any(way)])
_AXES = np.abs(_WAYS).sum(axis=1)
_POINTS = _WAYS * np.array([_SHELLS[n][0] / np.sqrt(n) for n in _AXES])[:, None]
_WEIGHTS = np.array([_SHELLS[n][1] / np.sum(n == _AXES) for n in _AXES])

# What is known in general counts as this many moves in the particular case: the floor's noise for
# one action's, and the skids of all floors for one floor's.
NOISE_SHARED_AS, SKIDS_SHARED_AS = 10, 20
MOST_SKIDS = 6
_MIRRORS = np.array([(1, 1, 1), (1, -1, -1), (-1, 1, 1), (-1, -1, -1)])
# A plan looks many moves ahead, by when most of the doubt will be gone.
DOUBT_IN_A_PLAN = 0.25


class _Skids(NamedTuple):
    twists: Floats
    chances: Floats


class Outlook:
    """What to expect, under a belief that no longer changes."""

    def __init__(self, belief: Belief, parts: Parts) -> None:
        self._belief, self._parts = belief, parts
        self._size = belief.size
        self._units = np.array([self._size[0], self._size[0], 1])
        is_kept = belief.error_causes[:, 0] != FORGOTTEN
        self._floors, self._actions, is_skid = belief.error_causes[is_kept].T
        self._errors, self._is_skid = belief.errors[is_kept] * self._units, is_skid == 1
        self._skids_on = cache(self._skids)

    def at(self, situation: Situation, curiosity: float) -> ActionModel:
        """For acting: all that may happen, and a bonus of up to `curiosity` for finding out."""
        expected = forecast(self._belief, self._size, situation)
        doubt = min(np.sqrt(expected.doubt.diagonal() @ self._units**-2), 1)
        offsets, weights = self._spread(expected, situation.action, 1)
        return ActionModel(offsets, weights, curiosity * doubt**2 * self._parts.curiosity)

    def on(self, floor: int, action: int) -> ActionModel:
        """For planning: anywhere on one floor."""
        east = self._level(floor, action, 0)
        if not self._belief.has_slopes:
            return ActionModel(*self._spread(east, action, DOUBT_IN_A_PLAN))
        north, west = (self._level(floor, action, turn).twist for turn in (np.pi / 2, np.pi))
        level = (east.twist + west) / 2
        offsets = offsets_of(np.array([east.twist, north, level]))
        tilt = offsets[:2] - offsets[2]
        return ActionModel(
            *self._spread(east._replace(twist=level), action, DOUBT_IN_A_PLAN), 0, tilt
        )

    def ease(self, floor: int) -> float:
        """How far the longest move goes on this floor, less its noise."""
        moves = (self._level(floor, a, 0) for a in range(len(self._belief.commands)))
        return max(float(np.hypot(*each.twist[:2]) - np.sqrt(each.noise[0])) for each in moves)

    def _level(self, floor: int, action: int, heading: float) -> Forecast:
        situation = Situation(action, float(heading), np.full(FEELERS, floor))
        return forecast(self._belief, self._size, situation)

    def _spread(self, expected: Forecast, action: int, doubt: float) -> tuple[Floats, Floats]:
        is_own = (self._floors == expected.floor) & (self._actions == action) & ~self._is_skid
        errors = self._errors[is_own]
        noise = NOISE_SHARED_AS * np.diag(expected.noise) + errors.T @ errors
        covariance = noise / (NOISE_SHARED_AS + len(errors))
        covariance += doubt * self._parts.doubt * expected.doubt
        skids = self._skids_on(expected.floor)
        twists = np.concatenate([_POINTS @ np.linalg.cholesky(covariance).T, skids.twists])
        weights = np.concatenate([(1 - skids.chances.sum()) * _WEIGHTS, skids.chances])
        return offsets_of(expected.twist + twists), weights

    def _skids(self, floor: int) -> _Skids:
        skids, is_here = self._errors[self._is_skid], self._floors == floor
        if not (len(skids) and self._parts.skids):
            return _Skids(np.empty((0, 3)), np.empty(0))
        shared = SKIDS_SHARED_AS / (len(self._errors) + SKIDS_SHARED_AS)
        chances = (is_here[self._is_skid] + shared) / (is_here.sum() + SKIDS_SHARED_AS)
        # A few stand for all: the longest of those that went each way.
        ways = np.floor((np.arctan2(skids[:, 1], skids[:, 0]) / np.pi + 1) * MOST_SKIDS / 2)
        order = np.lexsort((-np.hypot(skids[:, 0], skids[:, 1]), ways))
        firsts = np.unique(ways[order], return_index=True)[1]
        twists, chances = skids[order[firsts]], np.add.reduceat(chances[order], firsts)
        # The fewer there have been, the less they say of which way the next will go.
        mirrored = 1 / (len(skids) + 4)
        shares = np.outer(chances, [1 - 3 * mirrored, mirrored, mirrored, mirrored])
        return _Skids((twists[:, None] * _MIRRORS).reshape(-1, 3), shares.ravel())
