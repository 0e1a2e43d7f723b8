"""Conformance checks for robots, cameras and pose sources. Each is an ordinary blocking call.

They judge by the simulation's time where they can, and are otherwise far more patient than the
daemon, so that a slow computer fails nothing.
"""

import math
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from itertools import pairwise
from typing import Protocol, TypeVar

import numpy as np
import trio
from paho.mqtt.client import topic_matches_sub

from ramd.interfaces import (
    Camera,
    Device,
    DeviceError,
    Host,
    Message,
    PoseSource,
    Robot,
    Sighting,
)
from ramd.links.bridge import Bridge
from ramd.sim.physics import Simulation
from ramd.testing.rules import ConformanceError, Keys, require, settings_for
from ramd.world.errors import ungrouped
from ramd.world.pose import Outcome, Pose, Tolerance
from ramd.world.steps import Move, Senses

D = TypeVar("D", bound=Device)
T = TypeVar("T")

PATIENCE_SECONDS = 10
SETTLE_SECONDS = 0.25  # The default of `robot.settle_seconds`.
CLOSE_ENOUGH = Tolerance(0.02, math.radians(10))
_RIGHT_WHEEL = Move("right wheel", 0, 0.5, 0.2)
_LONG = Move("long", -0.5, 0.5, 5)
_ORPHANED = Move("orphaned", 0.5, 0.5, 0.4)


class Rig(Protocol):
    """What a robot's driver is tested against. Every `Line` is one."""

    @property
    def simulation(self) -> Simulation: ...

    def unplug(self) -> None: ...


class LoopbackBus:
    """A broker in memory, for a `Host`. The test plays the far side through the same two calls."""

    def __init__(self) -> None:
        self._routes: list[tuple[str, Callable[[Message], None]]] = []

    def subscribe(self, topic: str, handle: Callable[[Message], None]) -> None:
        self._routes.append((topic, handle))

    def publish(self, topic: str, payload: bytes, *, qos: int = 0, retain: bool = False) -> bool:
        for pattern, handle in self._routes:
            if topic_matches_sub(pattern, topic):
                handle(Message(topic, payload, False, trio.current_time()))
        return True


def check_robot(
    plugin: type[Robot],
    keys: Keys,
    rig: Rig,
    *,
    host: Host | None = None,
    clock: trio.abc.Clock | None = None,
) -> None:
    """It moves only when asked, left is left, it stops when told, and it stops with no host.

    Leave the simulated robot room to move. The rig is unplugged at the end.
    """

    async def check(robot: Robot) -> None:
        await _soon(robot.stop(), "stop")
        _require_sensible(await _soon(robot.sense(), "sense"))
        require(not rig.simulation.driven_seconds, "only `move` may move the robot")
        await _check_a_move(robot, rig.simulation)
        await _check_a_stop(robot, rig.simulation)
        await _reopen(robot)
        await _check_a_dead_host(robot, rig)

    _run(plugin, keys, check, host, clock)


def check_camera(
    plugin: type[Camera],
    keys: Keys,
    *,
    host: Host | None = None,
    clock: trio.abc.Clock | None = None,
) -> None:
    """Its frames are colour pictures of one size, each in a new array, and stamped in order."""

    async def check(camera: Camera) -> None:
        frames = [await _soon(camera.read(), "read") for _ in range(3)]
        await _reopen(camera)
        frames.append(await _soon(camera.read(), "read"))
        for (one, earlier), (other, later) in pairwise(frames):
            is_colour = one.dtype == np.uint8 and one.shape[2:] == (3,)
            require(is_colour, "a frame must be rows of blue, green and red bytes")
            require(one.shape == other.shape, "all frames must be of one size")
            require(not np.shares_memory(one, other), "each frame must be in a new array")
            require(earlier < later, "each frame must be stamped later than the last")
            _require_recent(later, "captured_at")

    _run(plugin, keys, check, host, clock)


def check_pose_source(
    plugin: type[PoseSource],
    keys: Keys,
    simulation: Simulation,
    hide: Callable[[], object] | None,
    *,
    places: Sequence[Pose] = (Pose(0.5, 0.4, 1.0), Pose(0.8, 0.6, -2.5)),
    host: Host | None = None,
    clock: trio.abc.Clock | None = None,
) -> None:
    """It finds the robot at each of `places`, and claims nothing once `hide` has been called."""

    async def check(source: PoseSource) -> None:
        for number, place in enumerate(places):
            if number:
                await _reopen(source)
            simulation.pose, seen = place, None
            with trio.move_on_after(PATIENCE_SECONDS):
                while not (seen and CLOSE_ENOUGH.matches(place, seen.pose)):
                    seen = await _look(source) or seen
            is_found = seen and CLOSE_ENOUGH.matches(place, seen.pose)
            require(is_found, f"it must find the robot at {place}, but gave {seen}")
        if hide:
            hide()
            with suppress(DeviceError), trio.move_on_after(PATIENCE_SECONDS) as patience:
                await _wait_until_unseen(source)
            require(not patience.cancelled_caught, "it must give no pose that it did not measure")

    plugin.warm_up()
    _run(plugin, keys, check, host, clock)


def _run(
    plugin: type[D],
    keys: Keys,
    check: Callable[[D], Awaitable[None]],
    host: Host | None,
    clock: trio.abc.Clock | None,
) -> None:
    settings = settings_for(plugin, keys)
    strays = set(plugin.motion_keys) - set(plugin.settings_type.model_fields)
    require(not strays, f"motion_keys must be among its settings, unlike {strays}")

    async def main() -> None:
        with Bridge():
            device = plugin(settings, host or Host(LoopbackBus()))
            try:
                await device.close()
            except Exception as error:
                raise ConformanceError("`close` must work after a failed `open`") from error
            try:
                await _soon(device.open(), "open")
                await check(device)
            finally:
                await _soon(device.close(), "close")

    with ungrouped(Exception):
        trio.run(main, clock=clock)


async def _soon(call: Awaitable[T], name: str) -> T:
    with trio.move_on_after(PATIENCE_SECONDS):
        return await call
    raise ConformanceError(f"`{name}` must return")


async def _until(condition: Callable[[], object], rule: str) -> None:
    deadline = trio.current_time() + PATIENCE_SECONDS
    while not condition():
        require(trio.current_time() < deadline, rule)
        await trio.sleep(0.005)


async def _reopen(device: Device) -> None:
    await _soon(device.close(), "close")
    await _soon(device.open(), "open")


def _require_recent(stamp: object, name: str) -> None:
    is_recent = isinstance(stamp, float) and 0 <= trio.current_time() - stamp < 6 * PATIENCE_SECONDS
    require(is_recent, f"{name} must be a time that has just passed, on trio's clock")


def _require_sensible(senses: Senses) -> None:
    require(isinstance(senses, Senses), "`sense` must return Senses")
    require(all(0 <= near <= 1 for near in senses.proximity), "proximity must be from 0 to 1")
    require(0 <= (senses.battery_volts or 0) < 100, "the battery must be given in volts")


async def _check_a_move(robot: Robot, simulation: Simulation) -> None:
    before = simulation.pose
    _require_recent(await _soon(robot.move(_RIGHT_WHEEL), "move"), "what `move` returns")
    at_the_ack = simulation.driven_seconds
    await _soon(robot.sense(), "sense")
    await trio.sleep(SETTLE_SECONDS / 5)
    await _until(lambda: not simulation.is_moving, "every move must end")
    has_ended = at_the_ack > simulation.driven_seconds / 2
    require(has_ended, "`move` must make the move, and return only once it has ended")
    ahead, _, turn = Outcome.between(before, simulation.pose).offset
    turns_left = turn > 0 or simulation.world.robot.one_motor
    require(ahead > 0 and turns_left, "the right wheel alone must take it ahead and to the left")


async def _check_a_stop(robot: Robot, simulation: Simulation) -> None:
    move = _LONG._replace(left=_LONG.right) if simulation.world.robot.one_motor else _LONG
    before = simulation.driven_seconds
    async with trio.open_nursery() as nursery:
        nursery.start_soon(_move_regardless, robot, move)
        await _until(lambda: simulation.driven_seconds > before, "`move` must move the robot")
        await _soon(robot.stop(), "stop")
        await _until(lambda: not simulation.is_moving, "`stop` must stop the robot")
        nursery.cancel_scope.cancel()
    was_cut_short = simulation.driven_seconds - before < 0.9 * move.seconds
    require(was_cut_short, "`stop` must end a move at once, so `move` must not block the loop")


async def _check_a_dead_host(robot: Robot, rig: Rig) -> None:
    simulation, rule = rig.simulation, "the robot must end a move by itself if the host dies"
    before = simulation.driven_seconds
    limit = before + robot.longest_seconds(_ORPHANED) + SETTLE_SECONDS
    async with trio.open_nursery() as nursery:
        nursery.start_soon(_move_regardless, robot, _ORPHANED)
        await _until(lambda: simulation.driven_seconds > before, "it must move after reopening")
        rig.unplug()
        await _until(lambda: not simulation.is_moving or simulation.driven_seconds > limit, rule)
        require(simulation.driven_seconds <= limit, rule)
        nursery.cancel_scope.cancel()


async def _move_regardless(robot: Robot, move: Move) -> None:
    with suppress(DeviceError):  # A move that is cut short may say so.
        await robot.move(move)


async def _look(source: PoseSource) -> Sighting | None:
    await trio.lowlevel.checkpoint()
    if sighting := await source.read():
        _require_recent(sighting.captured_at, "captured_at")
    return sighting


async def _wait_until_unseen(source: PoseSource) -> None:
    """Measurements that were already on their way may still come."""
    with trio.move_on_after(2 * SETTLE_SECONDS) as silence:
        while True:
            if await _look(source):
                silence.relative_deadline = 2 * SETTLE_SECONDS
