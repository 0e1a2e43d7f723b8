"""From a filter's belief to the weighted outcomes that the planner takes."""

import itertools
import math

import numpy as np

from ramd.agents.adaptive.belief import FORGOTTEN, Belief
from ramd.agents.adaptive.filter import Forecast, forecast
from ramd.agents.adaptive.motion import FEELERS, Indices, Situation, offsets_of
from ramd.agents.adaptive.parts import Parts
from ramd.planning.model import ActionModel
from ramd.world.arena import Floats
from ramd.world.jit import kernel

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
_WAYS_TO_SKID = 6
_MIRRORS = np.array([(1, 1, 1), (1, -1, -1), (-1, 1, 1), (-1, -1, -1)])
# A plan looks many moves ahead, by when most of the doubt will be gone.
DOUBT_IN_A_PLAN = 0.25

_Past = tuple[Floats, Indices]  # A belief's errors, and their causes.
_Skids = Floats  # Rows of what a skid adds to a twist, and then its chance.
_NO_SKIDS = np.empty((0, 4))


class Outlook:
    """What to expect, under a belief that no longer changes."""

    def __init__(self, belief: Belief, parts: Parts) -> None:
        self._belief, self._parts = belief, parts
        self._size = belief.size
        self._units = np.array([self._size[0], self._size[0], 1])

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
        past, floor = (self._belief.errors, self._belief.error_causes), expected.floor
        shape = _covariance(past, self._units, expected.noise, floor, action)
        shape += doubt * self._parts.doubt * expected.doubt
        skids = _skids(past, self._units, floor) if self._parts.skids else _NO_SKIDS
        return _outcomes(expected.twist, shape, skids)


@kernel
def _covariance(past: _Past, units: Floats, noise: Floats, floor: int, action: int) -> Floats:
    """Of one action's errors on one floor, skids apart."""
    (errors, causes), sums, count = past, np.zeros((3, 3)), NOISE_SHARED_AS
    for move in range(len(errors)):
        if causes[move, 0] == floor and causes[move, 1] == action and not causes[move, 2]:
            count += 1
            for one, other in np.ndindex(3, 3):
                sums[one, other] += errors[move, one] * errors[move, other]
    for one, other in np.ndindex(3, 3):
        shared = NOISE_SHARED_AS * noise[one] * (one == other)
        sums[one, other] = (shared + sums[one, other] * units[one] * units[other]) / count
    return sums


@kernel
def _skids(past: _Past, units: Floats, floor: int) -> _Skids:
    """A few stand for all: the longest of those that went each way, and its mirror images."""
    errors, causes = past
    moves = moves_here = 0
    longest, lengths = np.zeros(_WAYS_TO_SKID, np.intp), np.full(_WAYS_TO_SKID, -1.0)
    anywhere, here = np.zeros(_WAYS_TO_SKID), np.zeros(_WAYS_TO_SKID)
    for move in range(len(errors)):
        if causes[move, 0] != FORGOTTEN:
            moves, moves_here = moves + 1, moves_here + (causes[move, 0] == floor)
            if causes[move, 2]:
                ahead, left = errors[move, 0], errors[move, 1]
                way = (
                    int((math.atan2(left, ahead) / math.tau + 0.5) * _WAYS_TO_SKID) % _WAYS_TO_SKID
                )
                anywhere[way] += 1
                here[way] += causes[move, 0] == floor
                if math.hypot(ahead, left) > lengths[way]:
                    longest[way], lengths[way] = move, math.hypot(ahead, left)
    # The fewer there have been, the less they say of which way the next will go.
    mirrored, shared = 1 / (anywhere.sum() + 4), SKIDS_SHARED_AS / (moves + SKIDS_SHARED_AS)
    skids, count = np.empty((_WAYS_TO_SKID * len(_MIRRORS), 4)), 0
    for way in range(_WAYS_TO_SKID):
        if not anywhere[way]:
            continue
        chance = (here[way] + shared * anywhere[way]) / (moves_here + SKIDS_SHARED_AS)
        for mirror in range(len(_MIRRORS)):
            for axis in range(3):
                skids[count, axis] = (
                    errors[longest[way], axis] * units[axis] * _MIRRORS[mirror, axis]
                )
            skids[count, 3] = chance * (mirrored if mirror else 1 - 3 * mirrored)
            count += 1
    return skids[:count]


@kernel
def _outcomes(twist: Floats, covariance: Floats, skids: _Skids) -> tuple[Floats, Floats]:
    root, points = np.linalg.cholesky(covariance), len(_POINTS)
    twists, weights = np.empty((points + len(skids), 3)), np.empty(points + len(skids))
    usual = 1.0
    for skid in range(len(skids)):
        weights[points + skid], usual = skids[skid, 3], usual - skids[skid, 3]
        for axis in range(3):
            twists[points + skid, axis] = twist[axis] + skids[skid, axis]
    for point in range(points):
        weights[point] = usual * _WEIGHTS[point]
        for axis in range(3):
            twists[point, axis] = twist[axis]
            for other in range(3):
                twists[point, axis] += root[axis, other] * _POINTS[point, other]
    return offsets_of(twists), weights
