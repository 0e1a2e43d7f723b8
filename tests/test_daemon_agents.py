"""Every agent and task through the daemon's own loop, and queues of runs."""

import itertools

import numpy as np
import pytest
import trio

from ramd.journal.history import read_history
from ramd.journal.records import read_record
from ramd.journal.schema import read_only
from ramd.registry import AGENTS
from ramd.scenarios.loading import setup_tables
from ramd.sim.world import load_world
from tests.rigs.puppet import DAEMON
from tests.rigs.trials import COARSE, scenario, trial
from tests.rigs.virtual import run_on_virtual_time, virtual_daemon
from tests.test_agents import HOMES

pytestmark = pytest.mark.trio(run=run_on_virtual_time)


def in_world(name, **changes):
    tables = setup_tables(name, load_world(name))
    tables["task"]["still_seconds"] = 0.2
    return tables | {"agent": None} | changes


def stage(rig):
    return rig.daemon.parts.drive._robot._stage


def journalled_steps(rig, run=1):
    with read_only(rig.folder.path) as database:
        progress = read_record(database, run).progress
    return list(itertools.chain(*read_history(rig.folder.path, run, progress, ())))


@pytest.mark.parametrize("name", AGENTS.names())
async def test_each_agent_drives_through_the_daemon(tmp_path, name):
    world, settings = HOMES[name]
    async with virtual_daemon(tmp_path, in_world(world)) as rig:
        await rig.ok("start", agent=name, settings=settings, episodes=2, seed=1)
        await rig.until_mode("idle")
        assert [episode["episode"] for episode in rig.episodes] == [1, 2]
        assert len(rig.steps) == sum(episode["steps"] for episode in rig.episodes) > 2
        assert rig.heard[f"{DAEMON}/model"][-1]["run"] == 1


@pytest.mark.parametrize("name", ["ram-rmax", "dyna-qs"])
async def test_the_daemon_and_an_experiment_make_the_same_run(tmp_path, name):
    """Given the same poses. One agent lags, and the other does not."""
    _, steps, _ = trial("sandbag", name, 3, seed=5, **HOMES[name][1])
    script, changes = iter(steps), in_world("sandbag")
    del changes["robot"], changes["pose"]
    async with virtual_daemon(tmp_path, changes, steps[0].before) as rig:
        rig.pose = lambda: b""
        sighted = rig.daemon.parts.tracker._source

        async def read():  # Exact, where a message would round.
            await trio.sleep(0.05)
            return type(rig.daemon.parts.tracker.newest)(rig.simulation.pose, trio.current_time())

        def replay(*_):
            step = next(script)
            rig.simulation.pose = step.after
            rig.start = steps[(steps.index(step) + 1) % len(steps)].before

        sighted.read, rig.drive = read, replay
        await trio.sleep(3)
        await rig.ok("start", agent=name, settings=HOMES[name][1], episodes=3, seed=5)
        await rig.until_mode("idle")
        assert journalled_steps(rig) == steps


async def test_scram_publishes_its_scores_and_its_choice(tmp_path):
    async with virtual_daemon(tmp_path, in_world("artificial-dynamics")) as rig:
        await rig.ok("start", agent="scram-rmax", settings={"grid": COARSE}, episodes=8, seed=0)
        await rig.until_mode("idle")
        facts = (await rig.ok("status"))["model"]["facts"]
        assert facts == rig.heard[f"{DAEMON}/model"][-1]["facts"]
        assert facts["classifier"] == "vertical"
        assert facts["scores"]["horizontal"] > facts["scores"]["vertical"] > 0


async def test_the_light_task_has_its_reflex_and_remembers_arriving_across_a_restart(tmp_path):
    changes = in_world("khepera", **{"task.light": {"x": 0.07, "y": 0.185, "reach": 0.1}})
    changes |= {"task.steps_once_near": 14, "agent": {"name": "fixed", "actions": ["forward"]}}
    async with virtual_daemon(tmp_path, changes) as rig:
        await rig.ok("start", episodes=1)
        await rig.until_steps(12)
        assert await rig.refusal("set_goal", x=0.1, y=0.1) == "invalid"
    async with virtual_daemon(tmp_path, changes) as rig:
        stage(rig).simulation.pose = scenario("khepera").problem.task.start._replace(x=0.21)
        await rig.ok("resume")
        await rig.until_mode("idle")
        steps = journalled_steps(rig)
    assert (rig.episodes[0]["steps"], rig.episodes[0]["result"]) == (15, "goal")
    assert (steps[10].reward, steps[10].discount) == (-1, 0.1)


async def test_on_the_track_it_never_stops_between_locations_but_does_at_the_end(tmp_path):
    async with virtual_daemon(tmp_path, in_world("two-slope")) as rig:
        await rig.ok("start", agent="fixed", settings={"actions": ["power4"]}, episodes=1)
        await rig.until_steps(1)
        places = []
        while not rig.episodes:
            places.append(stage(rig).simulation.pose.x)
            await trio.sleep(0.01)
        assert np.diff(places).min() > 0
        await trio.sleep(2)
        assert stage(rig).simulation.pose.x == pytest.approx(17 * 0.087, abs=0.005)
        rewards = [step["reward"] for step in rig.steps]
        assert len(rewards) == 17
        assert min(rewards[7:13]) >= -1 > max(rewards[:6])


@pytest.mark.parametrize("request_", ["pause", "stop", "estop"])
async def test_a_rolling_robot_is_stopped_and_not_left_to_run_out(tmp_path, request_):
    async with virtual_daemon(tmp_path, in_world("two-slope")) as rig:
        await rig.ok("start")
        await rig.until_steps(2)
        await rig.ok(request_)
        await rig.until(lambda: rig.mode != "running")
        stopped_at = stage(rig).simulation.pose
        await trio.sleep(2)
        assert stage(rig).simulation.pose == stopped_at


async def test_a_robot_that_cannot_roll_still_runs_the_track(tmp_path):
    changes = in_world("two-slope", **{"task.start": {"x": 0, "y": 0}})
    changes["actions"] = {
        n: {"left": v, "right": v, "seconds": 0.1} for n, v in (("a", 0.37), ("b", 1))
    }
    changes |= {"task.locations": 4, "task.start": {"x": 0.1, "y": 0.1}}
    del changes["robot"], changes["pose"]
    async with virtual_daemon(
        tmp_path, changes, scenario("demo").problem.task.start._replace(x=0.1, y=0.1)
    ) as rig:
        await rig.ok("start", agent="fixed", settings={"actions": ["a"]}, episodes=1)
        await rig.until_mode("idle")
        assert (len(rig.steps), rig.episodes[0]["result"]) == (4, "goal")
        assert all(command["rolling"] for command in rig.commands)


def queued(*labels):
    return [
        {"agent": "q-learning", "episodes": 2, "seed": n, "label": label, "trial": f"{label}:{n}"}
        for n, label in enumerate(labels)
    ]


async def test_a_queue_survives_a_restart_moves_nothing_unasked_and_skips_what_is_done(tmp_path):
    async with virtual_daemon(tmp_path) as rig:
        assert (await rig.ok("queue", runs=queued("a", "b", "b", "a")))["runs"] == 4
        await rig.until(lambda: rig.state["run"] == 2)
    async with virtual_daemon(tmp_path) as rig:
        await trio.sleep(10)
        assert (rig.mode, rig.state["run"], (await rig.ok("status"))["queued"], rig.commands) == (
            "paused",
            2,
            2,
            [],
        )
        await rig.ok("resume")
        await rig.until(lambda: rig.state["run"] == 3)
        await rig.ok("stop")
    async with virtual_daemon(tmp_path) as rig:
        assert rig.mode == "idle"
        assert (await rig.ok("queue", runs=queued("a", "b", "b", "a")))["skipped"] == 2
        await rig.until_mode("idle")
        assert [(e["run"], e["episode"]) for e in rig.episodes] == [(4, 1), (4, 2), (5, 1), (5, 2)]
        assert (await rig.ok("queue", runs=queued("a", "b", "b", "a")))["run"] is None


async def test_each_queued_run_has_a_fresh_model(rig):
    await rig.ok("queue", runs=[{"episodes": 3}] * 2)
    await rig.until_mode("idle")
    for run in 1, 2:
        models = [model for model in rig.heard[f"{DAEMON}/model"] if model["run"] == run]
        unknown = [model["facts"]["unknown_pairs"] for model in models if model["facts"]]
        assert (unknown[0], unknown[-1]) == (3, 0)


async def test_a_goal_that_is_set_while_one_run_hands_over_to_the_next_is_the_next_ones(rig):
    record, handing_over = rig.folder.journal.record, []

    def record_slowly(run, advance):
        if advance.progress.is_complete:
            handing_over.append(run)
            rig.threads.spend(1)
        return record(run, advance)

    rig.folder.journal.record = record_slowly
    await rig.ok("queue", runs=queued("a", "b"))
    await rig.until(lambda: handing_over)
    await rig.ok("set_goal", x=1, y=1, radius=0.1)
    with read_only(rig.folder.path) as database:
        assert read_record(database, 2).goal == (1, 1, 0.1)


async def test_one_bad_run_refuses_the_whole_queue(rig):
    bad = {"agent": "naive", "episodes": 1}
    assert await rig.refusal("queue", runs=[*queued("a"), bad]) == "invalid"
    assert await rig.refusal("queue", runs=[{"agent": "rmax"}]) == "invalid"
    assert (rig.mode, rig.commands) == ("idle", [])


async def test_a_robot_that_stalls_on_the_track_pauses_the_run_within_seconds(tmp_path):
    changes = in_world("two-slope") | {"actions.idle": {"left": 0, "right": 0, "seconds": 0.5}}
    async with virtual_daemon(tmp_path, changes) as rig:
        await rig.ok("start", agent="fixed", settings={"actions": ["idle"]})
        await rig.until_mode("paused", 16)
        assert "stuck" in rig.state["reason"]
