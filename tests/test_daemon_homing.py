"""`reset = "drive"`, and runs that start from other runs."""

import csv
import io

import pytest
import trio

from ramd.agents.q_learning import QLearning
from ramd.journal.reading import read_homing
from ramd.journal.schema import read_only
from ramd.sim.physics import Simulation
from ramd.world.arena import Arena
from ramd.world.pose import Pose
from tests.rigs.live import ramd
from tests.rigs.puppet import DAEMON
from tests.rigs.virtual import run_on_virtual_time, virtual_daemon
from tests.test_adaptive import box, room
from tests.test_daemon_agents import in_world

pytestmark = pytest.mark.trio(run=run_on_virtual_time)

DRIVE = {"task.reset": "drive", "agent": None}
TABLE = {"arena.safe": box(-0.7, -0.7, 2.7, 2.2), "robot.max_move_metres": 0.2}
REVERSE = {"actions.back": {"left": -1, "right": -1, "seconds": 0.5}, "task.reset_only": ["back"]}


def trips(rig, run=1):
    with read_only(rig.folder.path) as database:
        return list(read_homing(database, run))


def asks_for_a_person(rig):
    return "it cannot drive back" in (rig.state["reason"] or "")


async def until_mid_trip(rig):
    rig.puts_back = False
    await rig.ok("start", seed=1)
    await rig.until(lambda: rig.mode == "resetting" and len(trips(rig)) >= 3)
    await rig.until_mid_move()


async def test_it_drives_home_and_those_moves_are_journalled_but_not_scored(tmp_path):
    async with virtual_daemon(tmp_path, DRIVE) as rig:
        rig.puts_back = False
        await rig.ok("start", episodes=4, seed=1)
        await rig.until_mode("idle")
        home = trips(rig)
    assert [episode["result"] for episode in rig.episodes] == ["goal"] * 4
    assert {state["reason"] for state in rig.states if state["mode"] == "resetting"} == {
        "driving back to the start"
    }
    assert len(rig.commands) == len(rig.steps) + len(home)
    assert len(rig.steps) == sum(episode["steps"] for episode in rig.episodes)
    for first in (step["before"] for step in rig.steps if step["step"] == 1):
        assert abs(complex(first["x"] - 0.25, first["y"] - 0.35)) < 0.1
        assert abs(first["heading_deg"]) < 30
    exported = ramd("export", "--config", tmp_path / "config.toml", "--table", "homing").stdout
    assert {row["episode"] for row in csv.DictReader(io.StringIO(exported))} == {"2", "3", "4"}


async def test_on_a_table_it_fetches_any_agent_back_from_beyond_the_edge(tmp_path, monkeypatch):
    taught, learn = [], QLearning.learn
    monkeypatch.setattr(
        QLearning, "learn", lambda self, steps: learn(self, steps) or taught.extend(steps)
    )
    async with virtual_daemon(
        tmp_path, DRIVE | TABLE | REVERSE | {"arena.holes": [box(0.6, 0.1, 0.9, 0.6)]}
    ) as rig:
        rig.puts_back = False
        await rig.ok(
            "queue", runs=[{"agent": "q-learning", "episodes": 4, "seed": n} for n in (1, 2)]
        )
        await rig.until(lambda: rig.mode == "idle" or asks_for_a_person(rig))
        home = trips(rig, 1) + trips(rig, 2)
    assert [episode["result"] for episode in rig.episodes] == ["out_of_bounds"] * 8
    assert (
        Arena(TABLE["arena.safe"]).contains(*zip(*(move[7:9] for move in home), strict=True)).all()
    )
    assert "back" in {move[3] for move in home} - {step["action"] for step in rig.steps}
    assert len(rig.steps) - 1 <= len(taught) <= len(rig.steps)


async def test_outside_the_arena_with_no_safe_area_it_waits_for_a_person(tmp_path):
    async with virtual_daemon(tmp_path, DRIVE | {"arena.boundary": box(0, 0.27, 2, 1.5)}) as rig:
        rig.puts_back = False
        await rig.ok("start", agent="fixed", settings={"actions": ["right"]}, episodes=2)
        await rig.until(lambda: asks_for_a_person(rig))
        sent = len(rig.commands)
        # A hand hides it, and puts it down in the open on the way to the start.
        rig.tracks = False
        await rig.until_mode("waiting")
        rig.simulation.pose, rig.tracks = Pose(1, 0.7, 0), True
        await trio.sleep(20)
        assert (rig.mode, len(rig.commands), sent) == ("resetting", sent, len(rig.steps))
        rig.simulation.pose = rig.start
        await rig.until_mode("idle")


async def test_it_does_not_drive_out_of_the_arena_when_cornered(tmp_path):
    async with virtual_daemon(tmp_path, DRIVE, Pose(1.97, 0.3, 0)) as rig:
        rig.puts_back = False
        await rig.ok("start")
        await rig.until(lambda: asks_for_a_person(rig))
        assert rig.commands == []


async def test_a_robot_that_is_carried_off_on_the_way_stays_still(tmp_path):
    async with virtual_daemon(tmp_path, DRIVE) as rig:
        await until_mid_trip(rig)
        rig.simulation.pose = Pose(0.5, 1.1, 0)
        sent = len(rig.commands)
        await trio.sleep(20)
        assert (asks_for_a_person(rig), len(rig.commands)) == (True, sent)


@pytest.mark.parametrize("name", ["pause", "stop", "estop"])
async def test_a_request_stops_it_on_the_way(tmp_path, name):
    async with virtual_daemon(tmp_path, DRIVE) as rig:
        await until_mid_trip(rig)
        sent, stops = len(rig.commands), len(rig.stops)
        await rig.ok(name)
        await trio.sleep(10)
        assert (len(rig.commands), len(rig.stops) > stops) == (sent, True)


async def test_after_a_restart_it_goes_on_only_when_asked(tmp_path):
    async with virtual_daemon(tmp_path, DRIVE) as first:
        await until_mid_trip(first)
    async with virtual_daemon(tmp_path, DRIVE, first.simulation.pose) as rig:
        rig.puts_back = False
        await trio.sleep(10)
        assert (rig.mode, rig.commands) == ("paused", [])
        await rig.ok("resume")
        await rig.until(lambda: rig.episodes)
        numbers = [move[2] for move in trips(rig) if move[1] == 2]
    assert numbers == list(range(1, len(numbers) + 1))


async def test_a_jam_on_the_way_pauses_the_run(tmp_path):
    async with virtual_daemon(tmp_path, DRIVE) as rig:
        await until_mid_trip(rig)
        rig.jammed = True
        await rig.until_mode("paused")
        assert "stuck" in rig.state["reason"]


async def test_on_the_track_it_reverses_to_the_start(tmp_path):
    changes = in_world("two-slope") | DRIVE | REVERSE | {"task.locations": 5}
    async with virtual_daemon(tmp_path, changes) as rig:
        await rig.ok("start", episodes=3)
        await rig.until(lambda: rig.mode == "idle" or asks_for_a_person(rig))
        assert (len(rig.episodes), len(rig.steps)) == (3, 15)


def with_rug(polygon):
    """A floor on which the controls are reversed, which no prior can foresee."""
    changes = in_world("artificial-dynamics")
    return changes | {"terrain": {"floor": {"method": "polygons", "classes": polygon}}}


async def test_a_run_can_start_from_another_in_a_rearranged_arena(tmp_path):
    stripes = [box(0.45, 0, 0.9, 1.35), box(1.35, 0, 1.8, 1.35)]
    async with virtual_daemon(tmp_path, with_rug({"yellow": stripes})) as rig:
        await rig.ok("start", episodes=2, seed=1)
        await rig.until_mode("idle")
    # The same floors, in the other order, so their numbers differ. It starts on the reversed one.
    changes = with_rug({"other": [box(0, 1.3, 0.1, 1.35)], "yellow": stripes})
    changes |= {
        "task.start": {"x": 1.7, "y": 0.3, "heading_deg": 180},
        "task.goal": {"x": 0.2, "y": 0.3},
    }
    async with virtual_daemon(tmp_path, changes) as rig:
        assert await rig.refusal("start", from_runs=[9]) == "invalid"
        assert await rig.refusal("start", from_runs=[1], agent="rmax") == "invalid"
        await rig.ok("start", episodes=1, seed=1, from_runs=[1])
        await rig.until_steps(1)
    async with virtual_daemon(tmp_path, changes) as again:
        again.daemon.parts.drive._robot._stage.simulation.pose = Pose(1.55, 0.3, 3.14)
        await again.ok("resume")
        await again.until_mode("idle")
    assert (rig.steps[0]["action"], again.steps[0]["action"]) == ("backward", "backward")
    assert (again.episodes[0]["result"], again.episodes[0]["steps"] <= 12) == ("goal", True)


async def test_a_new_map_in_mid_run_keeps_the_experience_and_a_change_is_published(tmp_path):
    async with virtual_daemon(tmp_path, {"agent": None}) as rig:
        rig.simulation = Simulation(room().world)
        await rig.ok("start", seed=1)
        await rig.until_steps(80)
        await rig.ok("pause")
        await rig.until_mode("paused")
        await rig.ok("survey")
        await rig.ok("resume")
        await rig.until_steps(1)
        model = rig.heard[f"{DAEMON}/model"][-1]
        assert (model["exploring"], model["facts"]["changes"]) == (False, [])
        drive = rig.drive
        rig.drive = lambda command, seconds: drive(command, seconds * 0.6)
        await rig.until_steps(8)
        assert rig.heard[f"{DAEMON}/model"][-1]["facts"]["changes"][0]["what"] == "floor"
