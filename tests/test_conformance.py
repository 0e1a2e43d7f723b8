"""Built-in plugins pass `ramd.testing`'s checks, and broken ones fail them.

Those that have a wire protocol are checked beside their emulators, in their own files.
"""

import json
import time
from dataclasses import replace
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
import trio
import trio.testing

from ramd import registry
from ramd.agents.q_learning import QLearning
from ramd.config.camera import CameraTable
from ramd.devices.classifiers import PolygonClassifier
from ramd.plugin import Frame, Host, Pose, Report, Robot, Senses, Sighting, TerrainMap
from ramd.sim.devices import SimCamera, SimPose, SimRobot, _Stage
from ramd.sim.rendering import Renderer
from ramd.testing import (
    ConformanceError,
    LoopbackBus,
    Simulation,
    check_agent,
    check_camera,
    check_classifier,
    check_pose_source,
    check_robot,
)
from tests.rigs.devices import altered, simulation, world
from tests.test_agents import HOMES

POLYGONS = {"classes": {"rug": [[[0, 0], [1, 0], [1, 1]]]}}


def jumping():
    return trio.testing.MockClock(autojump_threshold=0)


def hosting(simulated):
    host = Host(LoopbackBus())
    host.shared((Simulation, "demo"), lambda: _Stage(simulated))
    return host


class Toy(Robot):
    """Timed by the robot itself, unless `limit` says otherwise."""

    simulation = is_plugged_in = None
    speeds = staticmethod(lambda move: (move.left, move.right))
    limit = staticmethod(lambda move: move.seconds)
    acks_after = 1

    def __init__(self, settings, host):
        self.ends_at = 0
        trio.lowlevel.spawn_system_task(self.roll)

    async def roll(self):
        while True:
            await trio.sleep(0.01)
            self.simulation.advance(0.01)
            if trio.current_time() >= self.ends_at:
                self.simulation.set_wheels(0, 0)

    async def move(self, move):
        self.simulation.set_wheels(*self.speeds(move))
        self.ends_at = trio.current_time() + self.limit(move)
        await trio.sleep(move.seconds * self.acks_after)
        if self.limit(move) > move.seconds:
            await self.stop()
        return trio.current_time()

    async def stop(self):
        self.ends_at = 0 if self.is_plugged_in else self.ends_at


def returning(value):
    async def method(*_):
        return value

    return method


async def lurch(self):
    self.simulation.make(SimpleNamespace(left=1, right=1, seconds=0.1))


async def block_the_loop(self, move):
    self.simulation.make(move)
    return trio.current_time()


async def stamp_by_the_wall_clock(self, move):
    await Toy.move(self, move)
    return time.time()


BROKEN_ROBOTS = {
    "only `move` may": {"open": lurch},
    "ahead and to the left": {"speeds": staticmethod(lambda move: (move.right, move.left))},
    "only once it has ended": {"acks_after": 0.1},
    "must end a move at once": {"stop": returning(None)},
    "must not block the loop": {"move": block_the_loop},
    "by itself if the host dies": {"limit": staticmethod(lambda move: 1e9)},
    "on trio's clock": {"move": stamp_by_the_wall_clock},
    "`sense` must return": {"sense": lambda _: trio.Event().wait()},
    "from 0 to 1": {"sense": returning(Senses(proximity=(1023,)))},
    "in volts": {"sense": returning(Senses(8100))},
    "after a failed `open`": {"close": lambda self: self.port.close()},
    "motion_keys": {"motion_keys": ("colour",)},
    "does not define stop": {"stop": Robot.stop},
}


def check_toy(**methods):
    toy = altered(Toy, simulation=simulation(), is_plugged_in=True, **methods)
    rig = SimpleNamespace(
        simulation=toy.simulation, unplug=lambda: setattr(toy, "is_plugged_in", False)
    )
    check_robot(toy, {}, rig, clock=jumping())


def test_the_simulated_robot_and_an_unbroken_toy_conform():
    rig = SimpleNamespace(simulation=simulation(), unplug=list)
    check_robot(SimRobot, {}, rig, host=hosting(rig.simulation), clock=jumping())
    check_toy()


@pytest.mark.parametrize("rule", BROKEN_ROBOTS)
def test_a_broken_robot_fails(rule):
    with pytest.raises(ConformanceError, match=rule):
        check_toy(**BROKEN_ROBOTS[rule])


def test_both_cameras_conform_and_broken_ones_fail(tmp_path):
    video = cv2.VideoWriter(
        path := str(tmp_path / "a.avi"), cv2.VideoWriter.fourcc(*"MJPG"), 100, (64, 48)
    )
    for grey in range(5):
        video.write(np.full((48, 64, 3), 40 * grey, np.uint8))
    video.release()
    host = Host(LoopbackBus(), SimpleNamespace(resolution=(64, 48)))
    check_camera(registry.CAMERAS.load("opencv"), {"source": path}, host=host)
    check_camera(SimCamera, {})
    buffer = np.zeros((4, 4, 3), np.uint8)
    for rule, frame in {
        "in a new array": lambda: Frame(buffer, trio.current_time()),
        "blue, green and red": lambda: Frame(buffer[..., 0].copy(), trio.current_time()),
        "later than the last": lambda: Frame(buffer.copy(), 0.0),
    }.items():
        broken = altered(SimCamera, open=returning(None), read=lambda _, f=frame: returning(f())())
        with pytest.raises(ConformanceError, match=rule):
            check_camera(broken, {})


def test_the_camera_pose_source_conforms():
    demo, simulated, hidden = world("demo"), simulation(), []
    table = CameraTable(**demo.camera.model_dump(include={"resolution", "floor_points"}))
    renderer = Renderer(demo)

    async def wait_frame(after):
        return Frame(renderer.render(None if hidden else simulated.pose), trio.current_time())

    feed = SimpleNamespace(calibration=table.calibrated, wait_frame=wait_frame)
    plugin, keys = registry.POSE_SOURCES.load("camera"), {"marker": demo.robot.marker}
    check_pose_source(plugin, keys, simulated, lambda: hidden.append(1), host=Host(None, feed))


def test_the_mqtt_pose_source_conforms():
    host, simulated, hidden = Host(LoopbackBus()), simulation(), []

    async def track():
        while not hidden:
            x, y, heading = simulated.pose
            pose = {"x": x, "y": y, "heading_deg": np.degrees(heading)}
            host.bus.publish("pose", json.dumps(pose).encode())
            await trio.sleep(0.05)

    async def start_tracking(_):
        trio.lowlevel.spawn_system_task(track)

    plugin = altered(registry.POSE_SOURCES.load("mqtt"), open=start_tracking)
    check_pose_source(
        plugin, {"topic": "pose"}, simulated, lambda: hidden.append(1), host=host, clock=jumping()
    )


def test_the_simulated_pose_source_conforms_and_broken_ones_fail():
    def check(plugin, hide=None):
        simulated = simulation()
        check_pose_source(plugin, {}, simulated, hide, host=hosting(simulated), clock=jumping())

    async def in_millimetres(self):
        (x, y, heading), at = await SimPose.read(self)
        return Sighting(Pose(1000 * x, 1000 * y, heading), at)

    check(SimPose)
    with pytest.raises(ConformanceError, match="must find the robot"):
        check(altered(SimPose, read=in_millimetres))
    with pytest.raises(ConformanceError, match="did not measure"):
        check(SimPose, hide=list)


@pytest.mark.parametrize("name", registry.CLASSIFIERS.names())
def test_every_classifier_conforms(name, tmp_path):
    cv2.imwrite(
        image := str(tmp_path / "a.png"), np.kron([[0, 255]], np.ones((30, 20))).astype(np.uint8)
    )
    keys = {"polygons": POLYGONS, "labels": {"image": image}}.get(name, {})
    check_classifier(registry.CLASSIFIERS.load(name), keys)


@pytest.mark.parametrize(
    ("rule", "spoil"),
    [
        ("must return a TerrainMap", lambda terrain: terrain.labels),
        ("bounding box", lambda terrain: replace(terrain, bounds=(0, 0, 1, 1))),
        ("without gaps", lambda terrain: replace(terrain, labels=terrain.labels + 1)),
        (
            "the same map",
            lambda t: TerrainMap(np.random.default_rng().permutation(t.labels), t.bounds),
        ),
    ],
)
def test_a_broken_classifier_fails(rule, spoil):
    broken = altered(
        PolygonClassifier, classify=lambda *both: spoil(PolygonClassifier.classify(*both))
    )
    with pytest.raises(ConformanceError, match=rule):
        check_classifier(broken, POLYGONS)


@pytest.mark.parametrize("name", registry.AGENTS.names())
def test_every_agent_conforms(name):
    home, keys = HOMES[name]
    check_agent(registry.AGENTS.load(name), keys, home, steps=20)


def acting(choose):
    def plan(self, problem):
        yield
        return SimpleNamespace(act=lambda pose, newest: choose(self, list(problem.actions)))

    return {"plan": plan}


BROKEN_AGENTS = {
    "one of the actions": acting(lambda agent, actions: 0),
    "the same seed": acting(lambda agent, actions: np.random.default_rng().choice(actions)),
    "must not change": acting(lambda agent, actions: actions[agent._experience % 3]),
    "one by one": {"learn": lambda self, steps: QLearning.learn(self, steps[-1:])},
    "fit for JSON": {"report": lambda self: Report(facts={"seen": {1}})},
}


@pytest.mark.parametrize("rule", BROKEN_AGENTS)
def test_a_broken_agent_fails(rule):
    with pytest.raises(ConformanceError, match=rule):
        check_agent(altered(QLearning, **BROKEN_AGENTS[rule]), {"exploration": 1}, steps=20)
