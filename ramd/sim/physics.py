"""A differential-drive robot whose wheels each feel the floor that they are on."""

import cmath
import math

import numpy as np

from ramd.sim.rolling import Wheels, clearance, distance_along, floor_under, roll
from ramd.sim.world import Floor, World
from ramd.world.pose import Pose, wrap
from ramd.world.steps import Move, Senses

TICK_SECONDS = 0.02
SLIP_SECONDS = 1.0


class Simulation:
    def __init__(self, world: World, seed: int = 0) -> None:
        self.world = world
        self.pose = world.robot.start.pose
        self.driven_seconds = 0.0
        self._ground, self._floors = world.ground, list(world.floors.values())
        self._rng = np.random.default_rng(seed)
        # Apart from the other, so that how often the robot is looked at cannot change its path.
        self._eye = np.random.default_rng([seed, 1])
        self._commands, self._slips = (0.0, 0.0), [0.0, 0.0]
        self._way, self._slips_age = 1, 0.0
        # The first calls compile, which must not happen in the middle of a move.
        self._roll(0.0, 0)
        self.senses()
        self.floor_at(0, 0)

    @property
    def is_moving(self) -> bool:
        return any(self._commands)

    def set_wheels(self, left: float, right: float) -> None:
        """Speeds from -1 to 1. A wheel's slip is drawn when it starts, and lasts for a second."""
        if (left or right) and not self.is_moving:
            self._begin_move()
        for wheel, speed in enumerate((left, right)):
            if speed and not self._commands[wheel]:
                self._draw_slip(wheel)
        self._commands = left, right

    def advance(self, seconds: float) -> None:
        while seconds > 1e-9 and self.is_moving:
            if self._slips_age >= SLIP_SECONDS - 1e-9:
                self._slips_age = 0
                self._draw_slip(0)
                self._draw_slip(1)
            spell = min(seconds, SLIP_SECONDS - self._slips_age)
            ticks = math.ceil(spell / TICK_SECONDS - 1e-9)
            self.pose = self._roll(spell / ticks, ticks)
            self._slips_age += spell
            self.driven_seconds += spell
            seconds -= spell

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
        (x, y, heading), tracker = self.pose, self.world.tracker
        right, up, turn = self._eye.standard_normal(3).tolist()
        metres, radians = tracker.error_metres, math.radians(tracker.error_deg)
        return Pose(x + right * metres, y + up * metres, wrap(heading + turn * radians))

    def senses(self) -> Senses:
        body, (x, y, heading) = self.world.robot, self.pose
        gaps = (
            distance_along(self._ground.walls, complex(x, y), heading + math.radians(bearing))
            for bearing in body.proximity_deg
        )
        near = tuple(min(max(1 - (g - body.radius) / body.proximity_metres, 0), 1) for g in gaps)
        volts = round(body.battery.volts * self._charge(), 3) if body.battery else None
        return Senses(volts, proximity=near)

    def floor_at(self, x: float, y: float) -> Floor:
        return self._floors[floor_under(self._ground, complex(x, y))]

    def _begin_move(self) -> None:
        floor, place = self.floor_at(*self.pose[:2]), complex(*self.pose[:2])
        self._way, self._slips_age = -1 if floor.reversed else 1, 0
        if (skid := floor.skid) and self._rng.random() < skid.chance:
            bearing, turn = self._rng.uniform(-1, 1, 2) * (math.pi, math.radians(skid.turn_deg))
            if clearance(self._ground.walls, place) > skid.metres + self.world.robot.radius:
                place += cmath.rect(skid.metres, bearing)
                self.pose = Pose(place.real, place.imag, wrap(self.pose.heading + turn))

    def _draw_slip(self, wheel: int) -> None:
        self._slips[wheel] = min(max(self._rng.standard_normal(), -3.0), 3.0)

    def _roll(self, tick: float, ticks: int) -> Pose:
        body, (x, y, heading) = self.world.robot, self.pose
        top = float(self._way * body.top_speed * self._charge())
        speeds = top * self._commands[0], top * self._commands[1]
        slips = self._slips[0], self._slips[1]
        wheels = Wheels(
            float(body.wheel_base), float(body.radius), not body.one_motor, speeds, slips
        )
        place, heading = roll(self._ground, wheels, complex(x, y), float(heading), tick, ticks)
        return Pose(place.real, place.imag, wrap(heading))

    def _charge(self) -> float:
        return self.world.robot.charge_after(self.driven_seconds)
