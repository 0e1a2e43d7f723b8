"""An extended Kalman filter over the unknowns of `motion`, which also learns each floor's noise.

A move that is far from its prediction has one of three causes, told apart by what went before:

| Before it | Cause | Response |
|---|---|---|
| Few moves on this floor, or of this action | a wrong prior | widen the prior, and learn |
| A run of errors in one direction | the floor has changed | the same, and say so |
| Neither | a skid | remember it as one, and learn little |

The kernels spell out their loops, since array expressions are slow to compile.
"""

import math
from typing import NamedTuple

import numpy as np

from ramd.agents.adaptive.belief import (
    FLOOR_PRIOR,
    FORGOTTEN,
    LEAST_NOISE,
    NOISE_MEMORY_MOVES,
    NOISE_PRIOR_MOVES,
    REMEMBERED_MOVES,
    WIDE_ACTION,
    WIDE_PAIR,
    Belief,
    drift,
)
from ramd.agents.adaptive.motion import (
    EFFORT,
    FEELERS,
    FIRST_ACTION,
    GRIP,
    PER_FLOOR,
    SLOPE_X,
    Indices,
    Situation,
    first_floor,
    predict,
    size_of,
)
from ramd.world.arena import Floats
from ramd.world.jit import kernel

SURPRISE = 20.0  # A squared Mahalanobis distance, which Gaussian noise exceeds once in 6000 moves.
YOUNG_MOVES = 4
# A CUSUM test, in standard deviations. Three surprises in a row pass it, and two skids cannot.
SLACK, CLIP, ALARM = 1.0, 3.5, 7.0
MOVES_BEFORE_AN_ALARM = 6
# How much a skid, and any other move, may add to the noise, in variances. If skids counted for
# more, they would swell it until they passed for noise.
MOST_FROM_A_SKID, MOST_FROM_A_MOVE = 4, 16


class Forecast(NamedTuple):
    twist: Floats
    doubt: Floats  # The covariance that more experience would remove.
    noise: Floats  # The variance along each axis that it would not.
    floor: int  # The one that most feelers are on.
    columns: Indices
    slopes: Floats


@kernel
def forecast(belief: Belief, size: tuple[float, float], situation: Situation) -> Forecast:
    twist, columns, slopes = predict(belief.mean, belief.commands, size, situation)
    action, floors = situation.action, situation.floors
    floor, most = 0, 0
    for candidate in floors:
        count = 0
        for under in floors:
            count += under == candidate
        if count > most:
            floor, most = candidate, count
    doubt, noise = np.zeros((3, 3)), np.zeros(3)
    for one in range(len(columns)):
        for other in range(len(columns)):
            shared = belief.covariance[columns[one], columns[other]]
            if shared:
                for axis in range(3):
                    for second in range(3):
                        doubt[axis, second] += slopes[axis, one] * shared * slopes[second, other]
    for axis in range(3):
        unit = size[0] if axis < 2 else 1.0
        twist[axis] += belief.own_mean[floor, action, axis] * unit
        doubt[axis, axis] += belief.own_variance[floor, action, axis] * unit**2
        for under in floors:
            noise[axis] += belief.noise_sums[under, axis] / belief.noise_moves[under] / FEELERS
        noise[axis] = (noise[axis] + LEAST_NOISE**2) * (unit * belief.commands[action, EFFORT]) ** 2
    return Forecast(twist, doubt, noise, floor, columns, slopes)


@kernel
def update(belief: Belief, situation: Situation, twist: Floats, number: int) -> tuple[float, int]:
    """Learn move `number`, in place. Returns its log likelihood, and any floor that changed."""
    if number == 0:  # Grip is measured against the first floor's.
        anchor = first_floor(belief.commands) + PER_FLOOR * situation.floors[0] + GRIP
        belief.covariance[anchor, anchor] = 0
        belief.covariance[anchor + 1, anchor + 1] = 0
    drift(belief, belief.sag)
    size = size_of(belief.mean, belief.commands, belief.least_stride)
    expected = forecast(belief, size, situation)
    floor, action, error = expected.floor, situation.action, twist.copy()
    for axis in range(3):
        error[axis] -= expected.twist[axis]
    precision, determinant = _precision(expected.doubt, expected.noise, 1.0)
    distance = _product(precision, error, error)
    # Student's t, so that one skid cannot settle a contest between hypotheses.
    likelihood = -0.5 * math.log(determinant) - 4 * math.log1p(distance / 5)

    is_young = belief.tries[floor].sum() < YOUNG_MOVES or belief.tries[floor, action] < 2
    has_changed = _sounds_alarm(belief, expected, precision, error) and not is_young
    is_skid = distance > SURPRISE and not (is_young or has_changed)
    if has_changed:
        _forget(belief, floor, number)
    if has_changed or (is_young and distance > SURPRISE):
        _widen(belief, situation, floor, size[0], min(max(distance / SURPRISE, 1), 25))
        expected = forecast(belief, size, situation)
    distrust = distance if is_skid else 1.0
    precision, _ = _precision(expected.doubt, expected.noise, distrust)
    _correct(belief, expected, action, size[0], error, precision)
    _remember(belief, expected, action, size[0], error, precision, number, distrust)
    return likelihood, floor if has_changed else -1


@kernel
def _sounds_alarm(belief: Belief, expected: Forecast, precision: Floats, error: Floats) -> bool:
    runs, first = belief.runs_of_error[expected.floor], first_floor(belief.commands)
    sounds = False
    for part in range(PER_FLOOR):
        way = np.zeros(3)
        for column in range(len(expected.columns)):
            if expected.columns[column] == first + PER_FLOOR * expected.floor + part:
                for axis in range(3):
                    way[axis] += expected.slopes[axis, column]
        size = math.sqrt(_product(precision, way, way))
        along = min(max(_product(precision, way, error) / (size + 1e-9), -CLIP), CLIP)
        runs[part, 0] = max(runs[part, 0] + along - SLACK, 0)
        runs[part, 1] = max(runs[part, 1] - along - SLACK, 0)
        sounds = sounds or max(runs[part, 0], runs[part, 1]) > ALARM
    if sounds:
        runs.fill(0)
    return sounds


@kernel
def _forget(belief: Belief, floor: int, number: int) -> None:
    """Old skids still say how often the floor skids, but the latest were the change itself."""
    belief.tries[floor].fill(0)
    for axis in range(3):
        belief.noise_sums[floor, axis] *= 2 * NOISE_PRIOR_MOVES / belief.noise_moves[floor]
    belief.noise_moves[floor] = 2 * NOISE_PRIOR_MOVES
    for slot in range(REMEMBERED_MOVES):
        if belief.error_causes[slot, 0] == floor:
            is_recent = (number - slot) % REMEMBERED_MOVES <= MOVES_BEFORE_AN_ALARM
            belief.error_causes[slot, 0 if is_recent else 1] = FORGOTTEN


@kernel
def _widen(belief: Belief, situation: Situation, floor: int, stride: float, scale: float) -> None:
    """Blame whatever is newest: the action, else the floor, else the two together."""
    action, tries = situation.action, belief.tries
    if tries[:, action].sum() == 0 and (tries[floor].sum() > 0 or tries.sum() == 0):
        for other in range(len(belief.commands)):  # If one is not as its wheels say, none need be.
            for axis in range(3 if tries[:, other].sum() == 0 else 0):
                at, unit = FIRST_ACTION + 3 * other + axis, stride if axis < 2 else 1.0
                belief.covariance[at, at] += (scale if other == action else 1) * (
                    WIDE_ACTION * unit
                ) ** 2
        return
    for part in range(PER_FLOOR if belief.has_slopes else SLOPE_X):
        at = first_floor(belief.commands) + PER_FLOOR * floor + part
        belief.covariance[at, at] += scale * FLOOR_PRIOR[part] ** 2
    for axis in range(3):
        belief.own_variance[floor, action, axis] += scale * WIDE_PAIR**2


@kernel
def _correct(
    belief: Belief, expected: Forecast, action: int, stride: float, error: Floats, precision: Floats
) -> None:
    mean, covariance, count = belief.mean, belief.covariance, len(belief.mean)
    shared, gain = np.zeros((3, count)), np.zeros((3, count))
    for axis in range(3):
        for column in range(len(expected.columns)):
            slope = expected.slopes[axis, column]
            if slope:
                row = covariance[expected.columns[column]]
                for other in range(count):
                    shared[axis, other] += slope * row[other]
    for axis in range(3):
        unit, pull = stride if axis < 2 else 1.0, 0.0
        for second in range(3):
            pull += precision[axis, second] * error[second]
            for other in range(count):
                gain[axis, other] += precision[axis, second] * shared[second, other]
        own = expected.floor, action, axis
        belief.own_mean[own] += belief.own_variance[own] * unit * pull
        belief.own_variance[own] *= 1 - belief.own_variance[own] * unit**2 * precision[axis, axis]
    for one in range(count):
        if shared[0, one] or shared[1, one] or shared[2, one]:
            mean[one] += gain[0, one] * error[0] + gain[1, one] * error[1] + gain[2, one] * error[2]
            for other in range(one + 1):  # Mirrored, or rounding would make it lopsided.
                fall = gain[0, one] * shared[0, other] + gain[1, one] * shared[1, other]
                covariance[one, other] -= fall + gain[2, one] * shared[2, other]
                covariance[other, one] = covariance[one, other]


@kernel
def _remember(
    belief: Belief,
    expected: Forecast,
    action: int,
    stride: float,
    error: Floats,
    precision: Floats,
    number: int,
    distrust: float,
) -> None:
    """The noise is learned from what the correction leaves unexplained."""
    floor, slot, is_skid = expected.floor, number % REMEMBERED_MOVES, distrust > 1
    fading = min(NOISE_MEMORY_MOVES / belief.noise_moves[floor], 1)
    for axis in range(3):
        unit = stride if axis < 2 else 1.0
        usual, left = expected.noise[axis], 0.0
        for second in range(3):
            left += distrust * usual * precision[axis, second] * error[second]
        square = left**2 + usual * max(1 - usual * precision[axis, axis], 0)
        square = min(square, usual * (MOST_FROM_A_SKID if is_skid else MOST_FROM_A_MOVE))
        square /= (unit * belief.commands[action, EFFORT]) ** 2
        belief.noise_sums[floor, axis] = fading * belief.noise_sums[floor, axis] + square
        belief.errors[slot, axis] = left / unit
    belief.noise_moves[floor] = fading * belief.noise_moves[floor] + 1
    belief.tries[floor, action] += 1
    causes = belief.error_causes[slot]
    causes[0], causes[1], causes[2] = floor, action, is_skid


@kernel
def _precision(doubt: Floats, noise: Floats, distrust: float) -> tuple[Floats, float]:
    """The inverse of their sum, and its determinant. LAPACK would take ten times as long."""
    matrix, inverse, determinant = doubt.copy(), np.zeros((3, 3)), 0.0
    for axis in range(3):
        matrix[axis, axis] += distrust * noise[axis]
    for a, b, c in (0, 1, 2), (1, 2, 0), (2, 0, 1):
        determinant += matrix[0, a] * (matrix[1, b] * matrix[2, c] - matrix[1, c] * matrix[2, b])
    for row in range(3):
        for column in range(3):
            a, b, c, d = (column + 1) % 3, (column + 2) % 3, (row + 1) % 3, (row + 2) % 3
            cofactor = matrix[a, c] * matrix[b, d] - matrix[a, d] * matrix[b, c]
            inverse[row, column] = cofactor / determinant
    return inverse, determinant


@kernel
def _product(matrix: Floats, one: Floats, other: Floats) -> float:
    total = 0.0
    for row in range(3):
        for column in range(3):
            total += one[row] * matrix[row, column] * other[column]
    return total
