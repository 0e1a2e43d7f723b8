"""A differential-drive robot whose wheels each feel the floor that they are on."""

import cmath
import math

import numpy as np
import shapely

from ramd.sim.world import Floor, World
from ramd.world.pose import Outcome, Pose

TICK_SECONDS = 0.02


class Simulation:
    def __init__(self, world: World, seed: int = 0) -> None:
        self.world = world
        self.pose = world.robot.start.pose
        self._rng = np.random.default_rng(seed)
        self._ground, *patches = world.floors.values()
        self._patches = [(shapely.Polygon(floor.polygon), floor) for floor in reversed(patches)]
        self._speeds = [0.0, 0.0]
        self._slips = [0.0, 0.0]

    def set_wheels(self, left: float, right: float) -> None:
        """Speeds from -1 to 1. A wheel's slip is drawn when it starts, and lasts for the move."""
        for wheel, speed in enumerate((left, right)):
            if speed and not self._speeds[wheel]:
                self._slips[wheel] = float(np.clip(self._rng.standard_normal(), -3, 3))
        self._speeds = [left, right]

    def advance(self, seconds: float) -> None:
        ticks = math.ceil(seconds / TICK_SECONDS) if any(self._speeds) else 0
        for _ in range(ticks):
            left, right = (self._ground_speed(wheel) * seconds / ticks for wheel in (0, 1))
            turn = (right - left) / self.world.robot.wheel_base
            self.pose = self.pose.after(Outcome((left + right) / 2, turn / 2, turn))

    def put_down_near(self, pose: Pose) -> None:
        """As a person would: within a few millimetres and degrees."""
        error = self._rng.uniform(-1, 1, 3) * (0.005, 0.005, math.radians(3))
        self.pose = Pose(*(pose + error).tolist())

    def floor_at(self, x: float, y: float) -> Floor:
        under = (floor for area, floor in self._patches if shapely.contains_xy(area, x, y))
        return next(under, self._ground)

    def _ground_speed(self, wheel: int) -> float:
        body = self.world.robot
        axle = cmath.rect(body.wheel_base / 2, self.pose.heading + math.pi * (0.5 - wheel))
        floor = self.floor_at(self.pose.x + axle.real, self.pose.y + axle.imag)
        grip = floor.traction * (1 + floor.noise * self._slips[wheel])
        return self._speeds[wheel] * body.top_speed * grip
