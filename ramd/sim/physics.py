"""A differential-drive robot whose wheels each feel the floor that they are on.

Points and directions are complex numbers.
"""

import cmath
import math
from itertools import pairwise

import numpy as np

from ramd.sim.world import Floor, World
from ramd.world.pose import Pose, wrap
from ramd.world.steps import Move, Senses

TICK_SECONDS = 0.02
SLIP_SECONDS = 1.0
FLATTEST_BATTERY = 0.3


class Simulation:
    def __init__(self, world: World, seed: int = 0) -> None:
        self.world = world
        self.pose = world.robot.start.pose
        self.driven_seconds = 0.0
        self._rng = np.random.default_rng(seed)
        # Apart from the other, so that how often the robot is looked at cannot change its path.
        self._eye = np.random.default_rng([seed, 1])
        ends = [pair for wall in world.walls for pair in pairwise(complex(*p) for p in wall)]
        self._walls = np.array([pair for pair in ends if pair[0] != pair[1]]).reshape(-1, 2).T
        self._commands, self._slips = [0.0, 0.0], [0.0, 0.0]
        self._way, self._slips_last = 1, 0.0

    def set_wheels(self, left: float, right: float) -> None:
        """Speeds from -1 to 1. A wheel's slip is drawn when it starts, and lasts for a second."""
        if (left or right) and not any(self._commands):
            self._begin_move()
        for wheel, speed in enumerate((left, right)):
            if speed and not self._commands[wheel]:
                self._draw_slip(wheel)
        self._commands = [left, right]

    def advance(self, seconds: float) -> None:
        ticks = math.ceil(seconds / TICK_SECONDS - 1e-9) if any(self._commands) else 0
        place, heading = complex(*self.pose[:2]), self.pose.heading
        room = 0.0
        for _ in range(ticks):
            shift, turn = self._roll(place, heading, seconds / ticks)
            if (room := room - abs(shift)) < 0 and (room := self._room(place + shift)) < 0:
                shift *= room >= self._room(place)  # Against a wall, it can only turn or leave.
            place, heading = place + shift, heading + turn
        if ticks:
            self.pose = Pose(place.real, place.imag, wrap(heading))

    def make(self, move: Move) -> None:
        self.set_wheels(move.left, move.right)
        self.advance(move.seconds)
        self.set_wheels(0, 0)

    def put_down_near(self, pose: Pose) -> None:
        """As a person would: within a few millimetres and degrees."""
        self.set_wheels(0, 0)
        error = self._rng.uniform(-1, 1, 3) * (0.005, 0.005, math.radians(3))
        self.pose = Pose(*(pose + error).tolist())

    def tracked(self) -> Pose:
        """The pose as a tracker would report it."""
        metres, degrees = self.world.tracker.error_metres, self.world.tracker.error_deg
        x, y, heading = self._eye.normal(
            self.pose, (metres, metres, math.radians(degrees))
        ).tolist()
        return Pose(x, y, wrap(heading))

    def senses(self) -> Senses:
        battery = self.world.robot.battery
        volts = round(battery.volts * self._charge(), 3) if battery else None
        return Senses(volts, proximity=self._proximity())

    def floor_at(self, x: float, y: float) -> Floor:
        return self.world.floor_plan.at(complex(x, y))

    def _begin_move(self) -> None:
        floor, self._slips_last = self.floor_at(*self.pose[:2]), 0
        self._way = -1 if floor.reversed else 1
        if floor.skid and self._rng.random() < floor.skid.chance:
            bearing, turn = self._rng.uniform(-1, 1, 2) * (math.pi, floor.skid.turn_deg)
            place = complex(*self.pose[:2]) + cmath.rect(floor.skid.metres, bearing)
            if self._room(complex(*self.pose[:2])) > floor.skid.metres:
                self.pose = Pose(place.real, place.imag, self.pose.heading + math.radians(turn))

    def _draw_slip(self, wheel: int) -> None:
        self._slips[wheel] = min(max(self._rng.standard_normal(), -3), 3)

    def _roll(self, place: complex, heading: float, seconds: float) -> tuple[complex, float]:
        body, floor_at = self.world.robot, self.world.floor_plan.at
        if self._slips_last > SLIP_SECONDS:
            self._slips_last = 0
            self._draw_slip(0)
            self._draw_slip(1)
        self._slips_last += seconds
        self.driven_seconds += seconds
        axle, top = cmath.rect(body.wheel_base / 2, heading) * 1j, body.top_speed * self._charge()
        floors, under = (floor_at(place + axle), floor_at(place - axle)), floor_at(place)
        left, right = (
            self._way * command * top * floor.traction * (1 + floor.noise * slip)
            for command, floor, slip in zip(self._commands, floors, self._slips, strict=True)
        )
        travel = (left + right) / 2 * seconds
        turn = (right - left) * seconds / body.wheel_base + math.radians(under.pull_deg) * travel
        turn *= not body.one_motor
        return cmath.rect(travel, heading + turn / 2) + complex(*under.slope) * seconds, turn

    def _charge(self) -> float:
        battery = self.world.robot.battery
        spent = battery.sag_per_minute * self.driven_seconds / 60 if battery else 0
        return max(1 - spent, FLATTEST_BATTERY)

    def _room(self, place: complex) -> float:
        """How far the robot's rim is from the nearest wall."""
        if not self._walls.size:
            return math.inf
        start, along = self._walls[0], self._walls[1] - self._walls[0]
        nearest = start + along * ((place - start) / along).real.clip(0, 1)
        return float(np.abs(nearest - place).min()) - self.world.robot.radius

    def _proximity(self) -> tuple[float, ...]:
        body = self.world.robot
        if not (body.proximity_deg and self._walls.size):
            return (0.0,) * len(body.proximity_deg)
        rays = np.exp(1j * (self.pose.heading + np.radians(body.proximity_deg)))
        # In a ray's own frame, it meets a wall where that crosses the positive real axis.
        one, other = (self._walls - complex(*self.pose[:2]))[..., None] / rays
        crosses = (one.imag > 0) != (other.imag > 0)
        share = one.imag / np.where(crosses, one.imag - other.imag, 1)
        hit = one.real + share * (other.real - one.real)
        gap = np.where(crosses & (hit > 0), hit, np.inf).min(axis=0) - body.radius
        return tuple((1 - gap / body.proximity_metres).clip(0, 1).tolist())
