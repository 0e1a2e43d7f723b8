"""The innermost loop of the simulation: wheels on floors, between walls.

Points and directions are complex numbers.
"""

import cmath
import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ramd.world.arena import Floats
from ramd.world.jit import kernel
from ramd.world.terrain import Labels

Points = NDArray[np.complex128]


class Ground(NamedTuple):
    labels: Labels  # Which floor lies on top, [row, column], upwards. Beyond it lies floor 0.
    corner: complex
    per_metre: tuple[float, float]
    # For each floor:
    traction: Floats
    noise: Floats
    pull: Floats
    slope: Points
    walls: Points  # [wall, end]


class Wheels(NamedTuple):
    base: float
    radius: float  # The robot's.
    steers: bool
    speeds: tuple[float, float]  # Metres a second, on a perfect floor.
    slips: tuple[float, float]  # In standard deviations.


@kernel
def floor_under(ground: Ground, place: complex) -> int:
    column = (place - ground.corner).real * ground.per_metre[0]
    row = (place - ground.corner).imag * ground.per_metre[1]
    is_inside = 0 <= row < ground.labels.shape[0] and 0 <= column < ground.labels.shape[1]
    return int(ground.labels[int(row), int(column)]) if is_inside else 0


@kernel
def clearance(walls: Points, place: complex) -> float:
    nearest = math.inf
    for wall in walls:
        along = wall[1] - wall[0]
        share = min(max(((place - wall[0]) / along).real, 0), 1)
        nearest = min(nearest, abs(wall[0] + share * along - place))
    return nearest


@kernel
def distance_along(walls: Points, place: complex, bearing: float) -> float:
    """To the first wall that a ray meets."""
    nearest, ray = math.inf, cmath.rect(1.0, bearing)
    for wall in walls:
        # In the ray's own frame, it meets a wall where that crosses the positive real axis.
        one, other = (wall[0] - place) / ray, (wall[1] - place) / ray
        if (one.imag > 0) != (other.imag > 0):
            hit = one.real + one.imag / (one.imag - other.imag) * (other.real - one.real)
            nearest = min(nearest, hit) if hit > 0 else nearest
    return nearest


@kernel
def roll(
    ground: Ground, wheels: Wheels, place: complex, heading: float, tick: float, ticks: int
) -> tuple[complex, float]:
    for _ in range(ticks):
        axle = cmath.rect(wheels.base / 2, heading) * 1j
        left = _speed(ground, wheels, 0, floor_under(ground, place + axle)) * tick
        right = _speed(ground, wheels, 1, floor_under(ground, place - axle)) * tick
        floor, travel = floor_under(ground, place), (left + right) / 2
        turn = ((right - left) / wheels.base + ground.pull[floor] * travel) * wheels.steers
        ahead = place + cmath.rect(travel, heading + turn / 2) + ground.slope[floor] * tick
        # Against a wall, it can only turn or leave.
        if clearance(ground.walls, ahead) >= min(wheels.radius, clearance(ground.walls, place)):
            place = ahead
        heading += turn
    return place, heading


@kernel
def _speed(ground: Ground, wheels: Wheels, side: int, floor: int) -> float:
    grip = ground.traction[floor] * (1 + ground.noise[floor] * wheels.slips[side])
    return float(wheels.speeds[side] * grip)
