"""The simulation, as a robot, a camera and a tracker. Those that name the same world share it."""

import math

import trio
from pydantic import Field, field_validator

from ramd.interfaces import Camera, Frame, Host, PoseSource, Robot, Settings, Sighting
from ramd.links.blocking import in_thread
from ramd.sim.physics import TICK_SECONDS, Simulation
from ramd.sim.rendering import Renderer
from ramd.sim.world import WorldName, load_world
from ramd.world.pose import Pose
from ramd.world.steps import Move, Senses

CARRY_SECONDS = 1.0
MOST_FRAMES_A_SECOND = 120


class SimPoseSettings(Settings):
    world: WorldName = "demo"
    speed: float = Field(1.0, ge=1, le=1000)  # Simulated seconds in a real one.


class SimCameraSettings(SimPoseSettings):
    @field_validator("world")
    @classmethod
    def _has_a_camera(cls, world: str) -> str:
        if load_world(world).camera is None:
            raise ValueError('that world has no [camera]; add one, or use pose.source = "sim"')
        return world


class SimRobotSettings(SimPoseSettings):
    seed: int = Field(0, ge=0)


class _Stage:
    """A simulation in real time. A rolling move goes on unattended, and is caught up on a look."""

    def __init__(self, simulation: Simulation) -> None:
        self._simulation = simulation
        self._rolled_to, self._rolls_until, self._speed = 0.0, -math.inf, 1.0

    @classmethod
    def of(cls, world: str, host: Host, seed: int = 0) -> "_Stage":
        return host.shared((Simulation, world), lambda: cls(Simulation(load_world(world), seed)))

    @property
    def simulation(self) -> Simulation:
        if self._rolled_to < self._rolls_until:
            now = min(trio.current_time(), self._rolls_until)
            self._simulation.advance((now - self._rolled_to) * self._speed)
            self._rolled_to = now
            if now == self._rolls_until:
                self._simulation.set_wheels(0, 0)
        return self._simulation

    def roll(self, move: Move, speed: float) -> None:
        self.simulation.set_wheels(move.left, move.right)
        self._rolled_to, self._speed = trio.current_time(), speed
        self._rolls_until = self._rolled_to + move.seconds  # The daemon renews it by its own clock.

    def stop(self) -> None:
        self.simulation.set_wheels(0, 0)
        self._rolls_until = -math.inf


class SimRobot(Robot):
    settings_type = SimRobotSettings
    motion_keys = ("world",)

    def __init__(self, settings: SimRobotSettings, host: Host) -> None:
        self._stage, self._speed = _Stage.of(settings.world, host, settings.seed), settings.speed

    async def move(self, move: Move) -> float:
        """The outcome does not depend on the clock: a slow computer only shows it later."""
        started, ticks = trio.current_time(), math.ceil(move.seconds / TICK_SECONDS - 1e-9) or 1
        if move.rolling:
            self._stage.roll(move, self._speed)
            return started
        self._stage.stop()
        self._stage.simulation.set_wheels(move.left, move.right)
        try:
            for tick in range(1, ticks + 1):
                await trio.sleep_until(started + move.seconds * tick / ticks / self._speed)
                self._stage.simulation.advance(move.seconds / ticks)
        finally:
            self._stage.stop()
        return trio.current_time()

    async def stop(self) -> None:
        self._stage.stop()

    async def sense(self) -> Senses:
        return self._stage.simulation.senses()

    async def await_reset(self, start: Pose) -> None:
        await trio.sleep(CARRY_SECONDS / self._speed)
        self._stage.simulation.put_down_near(start)


class SimCamera(Camera):
    settings_type = SimCameraSettings

    def __init__(self, settings: SimCameraSettings, host: Host) -> None:
        self._stage, self._speed, self._due = _Stage.of(settings.world, host), settings.speed, 0.0

    async def open(self) -> None:
        self._renderer = await in_thread(Renderer, self._stage.simulation.world)

    async def read(self) -> Frame:
        await trio.sleep_until(self._due)
        captured_at, pose = trio.current_time(), self._stage.simulation.pose
        rate = min(self._renderer.lens.fps * self._speed, MOST_FRAMES_A_SECOND)
        self._due = captured_at + 1 / rate
        return Frame(await in_thread(self._renderer.render, pose), captured_at)


class SimPose(PoseSource):
    settings_type = SimPoseSettings

    def __init__(self, settings: SimPoseSettings, host: Host) -> None:
        self._stage, self._speed = _Stage.of(settings.world, host), settings.speed

    async def read(self) -> Sighting:
        rate = self._stage.simulation.world.tracker.hz * self._speed
        await trio.sleep(1 / min(rate, 4 * MOST_FRAMES_A_SECOND))
        return Sighting(self._stage.simulation.tracked(), trio.current_time())
