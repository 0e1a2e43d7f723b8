"""Faults, injected on a virtual clock."""

import json
import math
import sqlite3
from unittest import mock

import pytest
import trio

from ramd.agents.ram_rmax import RamRmax
from ramd.daemon.stepper import COMMAND_SECONDS
from ramd.devices.mqtt_robot import MqttRobot
from ramd.interfaces import Frame
from ramd.sim.devices import SimCamera
from ramd.sim.world import load_world
from ramd.world.arena import Arena
from ramd.world.pose import Pose
from tests.rigs.virtual import run_on_virtual_time, virtual_daemon
from tests.test_daemon_requests import enter

pytestmark = pytest.mark.trio(run=run_on_virtual_time)
FAULTS = {"acks": "robot", "tracks": "pose", "broker_is_up": "broker"}


def mode_of(rig):
    """Also while the broker is down."""
    return rig.daemon.parts.state.mode


@pytest.mark.parametrize("fault", FAULTS)
async def test_a_fault_voids_the_step_and_the_run_goes_on_by_itself(rig, fault):
    await rig.ok("start", seed=1)
    await rig.until_steps(1)
    await rig.until_mid_move()
    steps, stops = len(rig.steps), len(rig.stops)
    setattr(rig, fault, False)
    await rig.until(lambda: mode_of(rig) == "waiting", 3)
    assert rig.daemon.parts.state.snapshot().reason.startswith(FAULTS[fault])
    commands = len(rig.commands)
    await trio.sleep(5 if fault == "acks" else 120)
    assert len(rig.journalled()) == steps
    assert fault == "acks" or len(rig.commands) == commands
    setattr(rig, fault, True)
    rig.simulation.pose = Pose(0.5, 0.75, 0)
    await rig.until(lambda: len(rig.steps) > steps, 10)
    assert len(rig.stops) > stops
    assert rig.journalled() == [(1, number + 1) for number in range(steps + 1)]


@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize("mode", ["idle", "resetting", "paused", "halted"])
async def test_a_fault_and_its_end_start_nothing(rig, mode, fault):
    await enter(rig, mode)
    commands = len(rig.commands)
    setattr(rig, fault, False)
    await trio.sleep(20)
    assert mode_of(rig) == ("waiting" if mode == "resetting" and fault != "acks" else mode)
    setattr(rig, fault, True)
    await trio.sleep(10)
    assert (rig.mode, len(rig.commands)) == (mode, commands)


async def test_a_late_or_foreign_ack_ends_no_move(rig):
    rig.acks = False
    await rig.ok("start")
    await rig.until(lambda: len(rig.commands) == 2)
    for payload in rig.ack(rig.commands[0]), b"{}", b"", rig.ack({"id": "other"}):
        rig.send("robots/rover/ack", payload)
    await rig.until_mode("waiting", 3)
    assert rig.steps == []


async def test_an_error_ack_is_shown_and_not_learned(rig):
    rig.ack_extras = {"status": "error", "error": "left motor is hot"}
    await rig.ok("start")
    await rig.until_mode("waiting", 1)
    assert ("left motor is hot" in rig.state["reason"], rig.steps) == (True, [])


@pytest.mark.parametrize(
    ("payload", "retained"),
    [
        (b'{"x": 0.25, "y": 0.35, "heading_deg": 0}', True),
        (b'{"x": NaN, "y": 0.35, "heading_deg": 0}', False),
        (b'{"x": true, "y": 0.35, "heading_deg": 0}', False),
        (b'{"x": 0.25}', False),
    ],
)
async def test_a_retained_or_broken_pose_is_not_a_sighting(rig, payload, retained):
    rig.pose = lambda: payload
    send = rig.send
    rig.send = lambda topic, data: send(topic, data, retained and topic.endswith("/pose"))
    await trio.sleep(3)
    await rig.ok("start")
    await trio.sleep(10)
    assert (rig.mode, rig.commands) == ("waiting", [])


@pytest.mark.parametrize(("shift", "learned"), [(0.7, False), (0.3, True)])
async def test_a_jump_teaches_nothing_but_anything_shorter_is_real(rig, shift, learned):
    await rig.ok("start")
    await rig.until_mid_move()
    rig.simulation.pose = rig.start._replace(y=rig.start.y + shift)
    await rig.until_steps(1)
    assert (rig.steps[0]["before"]["y"] == rig.start.y) == learned


async def test_one_misdetection_outside_the_arena_does_not_end_the_episode(rig):
    await rig.ok("start")
    await rig.until_mid_move()
    rig.tracks = False
    await trio.sleep(0.8)
    rig.send("robots/rover/pose", json.dumps({"x": 9, "y": 9, "heading_deg": 0}).encode())
    rig.tracks = True
    await rig.until_steps(1)
    assert (rig.episodes, len(rig.commands) >= 2) == ([], True)


async def test_a_robot_carried_out_of_bounds_ends_its_episode_without_a_step(rig):
    await rig.ok("start")
    await rig.until_mid_move()
    rig.simulation.pose = Pose(3, 3, 0)
    await rig.until(lambda: rig.episodes)
    assert (rig.episodes[0]["result"], rig.steps) == ("out_of_bounds", [])


async def test_endless_jumps_pause_the_run(tmp_path):
    changes = {
        "robot.max_move_metres": 0.01,
        "arena.boundary": [[-9, -9], [9, -9], [9, 9], [-9, 9]],
    }
    async with virtual_daemon(tmp_path, changes) as rig:
        await rig.ok("start")
        await rig.until_mode("paused")
        assert ("max_move_metres" in rig.state["reason"], rig.steps) == (True, [])


async def test_a_stuck_robot_pauses_after_twenty_moves_and_can_resume(rig):
    rig.jammed = True
    await rig.ok("start")
    await rig.until_mode("paused")
    assert (rig.state["reason"].startswith("stuck"), len(rig.commands)) == (True, 20)
    rig.jammed = False
    await rig.ok("resume")
    await rig.until_steps(3)


async def test_a_low_battery_pauses_and_a_new_one_resumes(rig):
    rig.ack_extras = {"battery_volts": 5.9, "battery_low": True}
    await rig.ok("start")
    await rig.until_mode("paused")
    assert (rig.state["reason"].startswith("low battery"), len(rig.commands)) == (True, 1)
    rig.ack_extras = {}
    await rig.ok("resume")
    await rig.until_steps(3)


async def test_a_full_disk_pauses_and_publishes_only_what_it_holds(rig):
    await rig.ok("start", seed=1)
    database = rig.folder.journal._database
    database.execute("PRAGMA max_page_count = 1")  # SQLite's own SQLITE_FULL.
    await rig.until_mode("paused")
    assert rig.state["reason"].startswith("disk")
    assert len(rig.journalled()) == len(rig.steps) == len(rig.commands) - 1
    database.execute("PRAGMA max_page_count = 100000")
    rig.simulation.pose = rig.start
    await rig.ok("resume")
    await rig.until_steps(3)
    assert rig.journalled() == [(step["episode"], step["step"]) for step in rig.steps]


async def test_a_start_that_cannot_be_journalled_moves_nothing(rig):
    with mock.patch.object(rig.folder.journal, "begin", side_effect=sqlite3.OperationalError):
        assert await rig.refusal("start") == "storage"
    await trio.sleep(5)
    assert (rig.mode, rig.commands) == ("idle", [])


def stubborn(action):
    class Stubborn(RamRmax):
        def plan(self, problem):
            yield
            return mock.Mock(act=lambda *_: action)

    return Stubborn


async def test_no_move_that_could_leave_the_safe_area_is_sent(tmp_path, plug_in):
    plug_in("stubborn", stubborn("forward"))
    table = [[0, 0], [2, 0], [2, 1.5], [0, 1.5]]
    changes = {"agent.name": "stubborn", "arena.safe": table, "robot.max_move_metres": 0.15}
    async with virtual_daemon(tmp_path, changes) as rig:
        rig.start = rig.simulation.pose = rig.start._replace(heading=-0.5)
        await rig.ok("start")
        await rig.until_mode("paused")
        assert (rig.state["reason"].startswith("unsafe"), len(rig.steps) > 1) == (True, True)
        assert Arena(table).contains(*rig.simulation.pose[:2])
        assert await rig.refusal("move", action="forward") == "unsafe"
        rig.simulation.pose, rig.tracks = Pose(1, 0.75, 0), False
        assert await rig.refusal("move", action="forward") == "unsafe"
        assert len(rig.commands) == len(rig.steps)


@pytest.mark.parametrize("broken", ["learn", "plan", "act", "action"])
async def test_an_agent_that_fails_stops_the_motors_and_pauses(tmp_path, plug_in, broken):
    class Broken(RamRmax):
        taught = False

        def learn(self, steps):
            self.taught = 1 / (broken != "learn")

        def plan(self, problem):
            yield
            if not self.taught:
                return mock.Mock(act=lambda *_: "left")
            assert broken != "plan"
            return mock.Mock(act=lambda *_: 1 / (broken != "act"))

    plug_in("broken", Broken)
    async with virtual_daemon(tmp_path, {"agent.name": "broken"}) as rig:
        await rig.ok("start")
        await rig.until_mode("paused")
        assert rig.state["reason"].startswith("agent")
        assert len(rig.commands) <= 2
        if broken in {"learn", "plan"}:  # It failed during a move, which was cut short at once.
            assert rig.stop_times[-1] == pytest.approx(rig.command_times[-1] + COMMAND_SECONDS)
        assert rig.stop_times[-1] >= rig.command_times[-1]


@pytest.mark.parametrize("trouble", ["raises", "hangs"])
async def test_a_driver_that_fails_is_stopped_and_reopened_with_capped_back_off(
    tmp_path, plug_in, trouble
):
    opens = []

    class Faulty(MqttRobot):
        async def open(self):
            opens.append(trio.current_time())

        async def move(self, move):
            await trio.sleep(math.inf if trouble == "hangs" else 0)
            raise ZeroDivisionError

    plug_in("faulty", Faulty)
    async with virtual_daemon(tmp_path, {"robot.driver": "faulty"}) as rig:
        await rig.ok("start")
        await rig.until_mode("waiting", 3)
        assert len(rig.stops) > 1
        await trio.sleep(100)
        assert 2 <= opens[-1] - opens[-2] < 10
        await rig.until_mode("running")
        await trio.sleep(0.5)
        await rig.ok("estop")
        assert rig.stop_times[-1] > trio.current_time() - 0.05


async def test_an_exception_in_any_task_stops_the_motors(tmp_path):
    async def crash_in_mid_move():
        async with virtual_daemon(tmp_path) as rig:
            await rig.ok("start")
            await rig.until_mid_move()
            rig.daemon.listen(lambda _: crashes.append((rig, trio.current_time())) or 1 / 0)
            await trio.sleep(1)

    crashes = []
    with pytest.RaisesGroup(ZeroDivisionError, flatten_subgroups=True):
        await crash_in_mid_move()
    assert crashes[0][0].stop_times[-1] == crashes[0][1]


async def test_a_plan_that_never_ends_is_reported_to_the_watchdog(tmp_path, plug_in):
    class Endless(RamRmax):
        def plan(self, problem):
            rig.threads.spend(200)
            return (yield from super().plan(problem))

    plug_in("endless", Endless)
    async with virtual_daemon(tmp_path, {"agent.name": "endless"}) as rig:
        await rig.ok("start")
        await trio.sleep(100)
        assert rig.daemon.hung_task() is None
        await trio.sleep(50)
        assert rig.daemon.hung_task() == "planning"
        await rig.until_steps(1)
        assert rig.daemon.hung_task() is None


async def test_a_hung_write_is_reported_to_the_watchdog_even_after_an_emergency_stop(rig):
    async with trio.open_nursery() as nursery:
        nursery.start_soon(rig.daemon.parts.storage.call, rig.threads.spend, 200)
        await trio.sleep(10)
        await rig.ok("estop")
        await trio.sleep(140)
        assert rig.daemon.hung_task() == "journal"
    assert rig.daemon.hung_task() is None


async def test_a_driver_that_ignores_its_deadline_is_reported_to_the_watchdog(tmp_path, plug_in):
    class Deaf(MqttRobot):
        async def move(self, move):
            with trio.CancelScope(shield=True):
                await trio.sleep(150)

    plug_in("deaf", Deaf)
    async with virtual_daemon(tmp_path, {"robot.driver": "deaf"}) as rig:
        await rig.ok("start")
        await trio.sleep(130)
        assert rig.daemon.hung_task() == "robot"
        assert await rig.ok("estop") == {"stop_delivered": True}


@pytest.mark.parametrize("trouble", ["repeats", "hangs", "lags", "hidden", "resized"])
async def test_a_camera_that_misleads_is_not_learned_from(tmp_path, plug_in, trouble):
    class Faulty(SimCamera):
        broken, opens, last = False, 0, None

        async def open(self):
            Faulty.opens += 1
            if Faulty.opens == 1:
                await super().open()

        async def read(self):
            if not self.broken:
                self.last = await super().read()
                return self.last
            await trio.sleep(math.inf if trouble == "hangs" else 0.1)
            now, render = trio.current_time(), self._renderer.render
            return {
                "repeats": lambda: Frame(self.last.image, now),
                "lags": lambda: Frame(render(self._stage.simulation.pose), now - 1.2),
                "hidden": lambda: Frame(render(None), now),
                "resized": lambda: Frame(render(self._stage.simulation.pose)[:500], now),
            }[trouble]()

    plug_in("faulty", Faulty)
    view = load_world("demo").camera.model_dump(include={"resolution", "floor_points"})
    changes = {
        "robot": {"driver": "sim"},
        "camera": {"driver": "faulty"} | view,
        "pose": {"marker": "aruco:DICT_4X4_50:7"},
    }
    async with virtual_daemon(tmp_path, changes) as rig:
        await rig.ok("start", seed=1)
        await rig.until_steps(1)
        await trio.sleep(0.2)
        Faulty.broken = True
        await rig.until_mode("waiting", 3)
        await trio.sleep(15)
        assert (rig.mode, len(rig.steps)) == ("waiting", 1)
        assert (Faulty.opens > 2) == (trouble != "hidden")
        Faulty.broken = False
        await rig.until(lambda: len(rig.steps) == 2, 10)
