"""The simulation, as a robot and a camera. Two that name the same world share it."""

import math

import trio
from pydantic import Field

from ramd.interfaces import Camera, Frame, Host, Robot, Settings
from ramd.links.blocking import in_thread
from ramd.sim.physics import TICK_SECONDS, Simulation
from ramd.sim.rendering import Renderer
from ramd.sim.world import WorldName, load_world
from ramd.world.pose import Pose
from ramd.world.steps import Move

CARRY_SECONDS = 1.0
MOST_FRAMES_A_SECOND = 120


class SimCameraSettings(Settings):
    world: WorldName = "demo"
    speed: float = Field(1.0, ge=1, le=1000)  # Simulated seconds in a real one.


class SimRobotSettings(SimCameraSettings):
    seed: int = Field(0, ge=0)


def _simulation(world: str, host: Host, seed: int = 0) -> Simulation:
    return host.shared((Simulation, world), lambda: Simulation(load_world(world), seed))


class SimRobot(Robot):
    settings_type = SimRobotSettings
    motion_keys = ("world",)

    def __init__(self, settings: SimRobotSettings, host: Host) -> None:
        self._simulation = _simulation(settings.world, host, settings.seed)
        self._speed = settings.speed

    async def move(self, move: Move) -> float:
        """The outcome does not depend on the clock: a slow computer only shows it later."""
        started, ticks = trio.current_time(), math.ceil(move.seconds / TICK_SECONDS)
        self._simulation.set_wheels(move.left, move.right)
        try:
            for tick in range(1, ticks + 1):
                await trio.sleep_until(started + move.seconds * tick / ticks / self._speed)
                self._simulation.advance(move.seconds / ticks)
        finally:
            self._simulation.set_wheels(0, 0)
        return trio.current_time()

    async def stop(self) -> None:
        self._simulation.set_wheels(0, 0)

    async def await_reset(self, start: Pose) -> None:
        await trio.sleep(CARRY_SECONDS / self._speed)
        self._simulation.put_down_near(start)


class SimCamera(Camera):
    settings_type = SimCameraSettings

    def __init__(self, settings: SimCameraSettings, host: Host) -> None:
        self._simulation = _simulation(settings.world, host)
        rate = self._simulation.world.camera.fps * settings.speed
        self._period, self._due = 1 / min(rate, MOST_FRAMES_A_SECOND), 0.0

    async def open(self) -> None:
        self._renderer = await in_thread(Renderer, self._simulation.world)

    async def read(self) -> Frame:
        await trio.sleep_until(self._due)
        captured_at, pose = trio.current_time(), self._simulation.pose
        self._due = captured_at + self._period
        return Frame(await in_thread(self._renderer.render, pose), captured_at)
