"""How the robot moves, as a function of a few unknown numbers.

An outcome is written as a *twist*: metres along the chord that an arc with that turn would have,
metres to its left, and the turn. For wheels on a floor, a twist is nearly linear in the wheels'
speeds and in the floor's grip, so a move of any action on any floor tells about all the others.

    bare twist = (speed * drive, 0, turning * steer) + the action's own part
    twist      = bare twist, with each wheel scaled by the grip of the floor that it crosses,
                 + that floor's extra turning, pull and slope + that floor and action's own part
"""

import cmath
import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ramd.world.arena import Floats
from ramd.world.jit import kernel
from ramd.world.steps import Move

# The unknowns, in order: these two, three for each action, and five for each floor.
SPEED, TURNING, FIRST_ACTION = 0, 1, 2
GRIP, EXTRA_TURNING, PULL, SLOPE_X, SLOPE_Y = range(PER_FLOOR := 5)
# The columns of `commands`. Each is at most 1.
DRIVE, STEER, DURATION, EFFORT = range(4)

# Where the floor is looked at: the robot's centre at the start, and then the feelers, which lie
# under the left wheel and the right, early, midway and late in the move.
_SHARES = np.array([0, 1, 3, 5, 1, 3, 5]) / 6
_SIDES = np.array([0, 1, 1, 1, -1, -1, -1])
FEELERS = len(_SHARES) - 1

Indices = NDArray[np.intp]


class Situation(NamedTuple):
    action: int
    heading: float
    floors: Indices  # Under each feeler, the left wheel's first.


def describe(moves: Iterable[Move]) -> Floats:
    left, right, seconds = np.transpose(
        [(m.left * m.seconds, m.right * m.seconds, m.seconds) for m in moves]
    )
    longest = max(np.abs([left, right]).max(), 1e-9)
    effort = np.hypot(left, right) / math.sqrt(2) / longest
    # The tracker's error does not shrink with the move, and a move of no wheel may still do much.
    effort = np.where(effort > 0, effort.clip(0.4), 1)
    duration = seconds / max(seconds.max(), 1e-9)
    return np.column_stack(
        [(left + right) / 2 / longest, (right - left) / 2 / longest, duration, effort]
    )


def twist_of(offset: tuple[float, float, float], expected_turn: float) -> Floats:
    """Of the turns that end at the same heading, it takes the nearest to the one expected."""
    ahead, left, turn = offset
    expected_turn = min(max(expected_turn, -math.pi / 2), math.pi / 2)  # Or an error could last.
    turn = expected_turn + math.remainder(turn - expected_turn, math.tau)
    cos, sin = math.cos(turn / 2), math.sin(turn / 2)
    return np.array([ahead * cos + left * sin, left * cos - ahead * sin, turn])


@kernel
def offsets_of(twists: Floats) -> Floats:
    offsets = twists.copy()
    for index in range(len(twists)):
        chord = complex(twists[index, 0], twists[index, 1]) * cmath.exp(0.5j * twists[index, 2])
        offsets[index, 0], offsets[index, 1] = chord.real, chord.imag
    return offsets


@kernel
def feelers(start: complex, heading: float, twists: Floats, half_track: float) -> Floats:
    """The x and y of the robot's centre and then of each feeler, for each of these twists."""
    places = np.empty((2, len(twists), len(_SHARES)))
    for index in range(len(twists)):
        for feeler, share in enumerate(_SHARES):
            facing = cmath.exp(0.5j * twists[index, 2] * share)
            place = (twists[index, 0] * share + 1j * half_track * _SIDES[feeler] * facing) * facing
            place = start + place * cmath.exp(1j * heading)
            places[0, index, feeler], places[1, index, feeler] = place.real, place.imag
    return places


@kernel
def first_floor(commands: Floats) -> int:
    return FIRST_ACTION + 3 * len(commands)


@kernel
def bare_twist(unknowns: Floats, commands: Floats, action: int) -> Floats:
    own = FIRST_ACTION + 3 * action
    twist = unknowns[own : own + 3].copy()
    twist[0] += unknowns[SPEED] * commands[action, DRIVE]
    twist[2] += unknowns[TURNING] * commands[action, STEER]
    return twist


@kernel
def size_of(unknowns: Floats, commands: Floats, least_stride: float) -> tuple[float, float]:
    """The stride, which makes all else free of scale, and half the distance between the wheels."""
    stride = least_stride
    for action in range(len(commands)):
        twist = bare_twist(unknowns, commands, action)
        stride = max(stride, math.hypot(twist[0], twist[1]))
    half_track = abs(unknowns[SPEED]) / max(abs(unknowns[TURNING]), 1e-9)
    return stride, min(max(half_track, 0.1 * stride), 5 * stride)


@kernel
def predict(
    unknowns: Floats, commands: Floats, size: tuple[float, float], situation: Situation
) -> tuple[Floats, Indices, Floats]:
    """The twist, the unknowns that it depends on, and its derivative by each of those."""
    (stride, half_track), (action, heading, floors) = size, situation
    bare = bare_twist(unknowns, commands, action)
    columns = np.empty(5 + PER_FLOOR * FEELERS, np.intp)
    slopes = np.zeros((3, len(columns)))
    by_bare = np.zeros((3, 3))
    by_bare[0, 0] = by_bare[1, 1] = by_bare[2, 2] = 1
    uphill = stride * commands[action, DURATION]
    cos, sin = math.cos(heading + bare[2] / 2), math.sin(heading + bare[2] / 2)
    twist = bare.copy()
    for feeler in range(FEELERS):
        lever = -half_track if feeler < FEELERS // 2 else half_track
        first, at = first_floor(commands) + PER_FLOOR * floors[feeler], 5 + PER_FLOOR * feeler
        travel = bare[0] + lever * bare[2]
        own = slopes[:, at : at + PER_FLOOR]
        own[0, GRIP], own[1, GRIP], own[2, GRIP] = travel, bare[1], travel / lever
        own[2, EXTRA_TURNING], own[2, PULL] = bare[2], bare[0] / stride
        own[0, SLOPE_X], own[0, SLOPE_Y] = uphill * cos, uphill * sin
        own[1, SLOPE_X], own[1, SLOPE_Y] = -uphill * sin, uphill * cos
        for part in range(PER_FLOOR):
            columns[at + part] = first + part
            for axis in range(3):
                own[axis, part] /= FEELERS
                twist[axis] += own[axis, part] * unknowns[first + part]
        grip = unknowns[first + GRIP] / FEELERS
        by_bare[0, 0] += grip
        by_bare[1, 1] += grip
        by_bare[0, 2] += grip * lever
        by_bare[2, 0] += grip / lever + unknowns[first + PULL] / FEELERS / stride
        by_bare[2, 2] += grip + unknowns[first + EXTRA_TURNING] / FEELERS
    columns[0], columns[1] = SPEED, TURNING
    for axis in range(3):
        columns[2 + axis] = FIRST_ACTION + 3 * action + axis
        slopes[axis, 0] = by_bare[axis, 0] * commands[action, DRIVE]
        slopes[axis, 1] = by_bare[axis, 2] * commands[action, STEER]
        for other in range(3):
            slopes[axis, 2 + other] = by_bare[axis, other]
    return twist, columns, slopes
