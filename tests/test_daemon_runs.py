"""Runs from start to finish, on a virtual clock."""

import itertools

import numpy as np
import PIL.Image
import pytest
import trio

from ramd.agents.ram_rmax import RamRmax
from ramd.daemon.stepper import COMMAND_SECONDS
from ramd.world.pose import Pose
from tests.rigs.configs import write_config
from tests.rigs.virtual import run_on_virtual_time, virtual_daemon

pytestmark = pytest.mark.trio(run=run_on_virtual_time)


async def test_it_comes_up_idle_and_moves_nothing(rig):
    await trio.sleep(60)
    assert [state["mode"] for state in rig.states[:1]] == ["idle"]
    assert rig.state.keys() == {"mode", "reason", "run", "episode", "step", "agent"}
    assert (rig.availability, rig.commands) == (["online"], [])
    assert rig.heard["ramd/rover/info"][-1]["actions"].keys() == {"left", "forward", "right"}
    assert rig.heard["ramd/rover/health"][-1]["pose_hz"] == pytest.approx(20, abs=2)
    assert 300 < len(rig.heard["ramd/rover/pose"]) < 610


async def test_a_run_learns_and_accounts_for_every_step(rig):
    await rig.ok("start", episodes=10, seed=1)
    await rig.until_mode("idle")
    assert [episode["episode"] for episode in rig.episodes] == list(range(1, 11))
    assert [episode["result"] for episode in rig.episodes[-5:]].count("goal") >= 4
    for episode in rig.episodes:
        steps = [step for step in rig.steps if step["episode"] == episode["episode"]]
        assert [step["step"] for step in steps] == list(range(1, episode["steps"] + 1))
        assert sum(step["reward"] for step in steps) == pytest.approx(episode["reward"])
        assert all(a["after"] == b["before"] for a, b in itertools.pairwise(steps))
    assert [step["action"] for step in rig.steps] == [c["action"] for c in rig.commands]
    assert len({command["id"] for command in rig.commands}) == len(rig.commands)
    assert rig.journalled() == [(step["episode"], step["step"]) for step in rig.steps]


def slow_agent(spend):
    class Slow(RamRmax):
        def plan(self, problem):
            spend()
            return (yield from super().plan(problem))

    return Slow


async def run_with_plans_of(seconds, folder, plug_in):
    folder.mkdir()
    plug_in("slow", slow_agent(lambda: rig.threads.spend(seconds)))
    async with virtual_daemon(folder, {"agent.name": "slow"}) as rig:
        await rig.ok("start", episodes=3, seed=1)
        await rig.until_mode("idle")
    same_episode = np.diff([step["episode"] for step in rig.steps]) == 0
    return rig.steps, np.diff(rig.command_times)[same_episode]


async def test_a_plan_that_takes_most_of_a_move_delays_nothing(tmp_path, plug_in):
    steps, gaps = await run_with_plans_of(0.45, tmp_path / "a", plug_in)
    assert len(steps) > 20
    assert gaps.max() <= 0.5 + 0.25 + 0.05 + 1e-6  # The move, the settling and the next pose.


async def test_the_robot_waits_for_a_slower_plan_and_takes_the_same_steps(tmp_path, plug_in):
    quick_steps, _ = await run_with_plans_of(0, tmp_path / "a", plug_in)
    slow_steps, gaps = await run_with_plans_of(3, tmp_path / "b", plug_in)
    assert slow_steps == quick_steps
    assert np.median(gaps) == pytest.approx(3 + COMMAND_SECONDS)


@pytest.mark.parametrize("request_name", ["stop", "estop"])
async def test_a_slow_plan_never_delays_a_stop(tmp_path, plug_in, request_name):
    plug_in("slow", slow_agent(lambda: rig.threads.spend(20)))
    async with virtual_daemon(tmp_path, {"agent.name": "slow"}) as rig:
        await rig.ok("start")
        await rig.until_steps(1)
        await rig.until_mid_move()
        asked_at = trio.current_time()
        assert rig.daemon.parts.learner.busy_since < asked_at
        await rig.ok(request_name)
        assert rig.stop_times[-1] == asked_at
        await trio.sleep(60)
        assert (len(rig.commands), len(rig.steps)) == (2, 1)


@pytest.mark.parametrize(("lags", "behind"), [(True, 1), (False, 0)])
async def test_the_policy_is_exactly_one_step_behind_or_none(tmp_path, plug_in, lags, behind):
    acts = []

    class Counting(RamRmax):
        learned = 0

        def learn(self, steps):
            self.learned += len(steps)

        def plan(self, problem):
            learned = self.learned

            class Policy:
                def act(self, pose, newest):
                    acts.append((learned, newest and newest.number))
                    return "left"

            yield
            return Policy()

    Counting.lags = lags
    plug_in("counting", Counting)
    async with virtual_daemon(tmp_path, {"agent.name": "counting"}) as rig:
        await rig.ok("start")
        await rig.until_steps(6)
    assert acts[1:5] == [(n - behind, n if behind else None) for n in range(1, 5)]


async def test_a_step_ends_with_the_first_pose_captured_after_settling(tmp_path):
    async with virtual_daemon(tmp_path, {"pose.latency_seconds": 0.4}) as rig:
        await rig.ok("start")
        await rig.until_steps(3)
    assert np.diff(rig.command_times).min() >= 0.5 + 0.25 + 0.4 - 1e-6


async def test_resetting_ends_after_two_still_seconds_at_the_start(tmp_path):
    async with virtual_daemon(tmp_path, pose=Pose(1, 1, 0)) as rig:
        rig.puts_back = False
        await rig.ok("start")
        for pose in Pose(1, 1, 0), rig.start._replace(heading=1):
            rig.simulation.pose = pose
            await trio.sleep(10)
        for shift in (0, 0.05) * 5:  # Still in someone's hand.
            rig.simulation.pose = rig.start._replace(x=rig.start.x + shift)
            await trio.sleep(1)
        assert (rig.mode, rig.commands) == ("resetting", [])
        rig.simulation.pose = rig.start
        assert 2 <= await rig.until_mode("running") < 2.2


async def test_resume_ends_resetting_at_once_unless_out_of_bounds(tmp_path):
    async with virtual_daemon(tmp_path, pose=Pose(-0.1, 1, 0)) as rig:
        rig.puts_back = False
        assert await rig.refusal("start") == "out_of_bounds"
        rig.simulation.pose = Pose(1, 1, 0)
        await rig.ok("start")
        rig.simulation.pose = Pose(1, 1.6, 0)
        assert await rig.refusal("resume") == "out_of_bounds"
        rig.simulation.pose = Pose(0.5, 1, 0)
        await rig.ok("resume")
        assert await rig.until(lambda: rig.commands) < 0.1
        await rig.until_steps(1)
        assert rig.steps[0]["before"]["x"] == 0.5


async def test_pause_lets_the_step_finish(rig):
    await rig.ok("start")
    await rig.until_mid_move()
    stops = len(rig.stops)
    await rig.ok("pause")
    assert (rig.mode, len(rig.steps), len(rig.stops)) == ("paused", 1, stops)
    await trio.sleep(30)
    assert len(rig.commands) == 1
    await rig.ok("resume")
    await rig.until_steps(1)
    assert rig.steps[-1]["step"] == 2


async def test_resume_can_call_off_a_pause(rig):
    await rig.ok("start")
    await rig.until_mid_move()
    rig.post("pause")
    await rig.ok("resume")
    await rig.until_steps(2)
    assert "paused" not in [state["mode"] for state in rig.states]


async def test_a_single_move_is_not_learned_and_excludes_another(rig):
    first = rig.post("move", action="left")
    assert await rig.refusal("move", action="right") == "busy"
    assert await rig.refusal("start") == "busy"
    await rig.until(lambda: rig.responses("move", first))
    assert await rig.refusal("move", action="lfet") == "invalid"
    assert ([command["action"] for command in rig.commands], rig.steps) == (["left"], [])


async def test_a_new_goal_needs_no_new_run(rig):
    await rig.ok("start", seed=1)
    await rig.until(lambda: len(rig.episodes) == 6)
    assert await rig.ok("set_goal", x=0.4, y=1.1) == {"x": 0.4, "y": 1.1, "radius": 0.12}
    await rig.until(lambda: len(rig.episodes) == 7)
    assert (rig.episodes[-1]["result"], rig.steps[-1]["after"]["x"] < 0.6) == ("goal", True)
    assert rig.heard["ramd/rover/info"][-1]["task"]["goal"]["x"] == 0.4


async def test_an_episode_times_out(tmp_path):
    async with virtual_daemon(tmp_path, {"task.max_steps": 2}) as rig:
        await rig.ok("start", episodes=1)
        await rig.until_mode("idle")
    assert (rig.episodes[0]["result"], rig.episodes[0]["steps"]) == ("timeout", 2)


async def test_start_takes_settings_and_refuses_bad_ones(rig):
    for fields in {"agent": "nobody"}, {"settings": {"m": 1}}, {"settings": {"classifiers": ["x"]}}:
        assert await rig.refusal("start", **fields) == "invalid"
    assert rig.mode == "idle"
    await rig.ok("start", settings={"known_after": 7})
    settings = rig.folder.journal.unfinished()[1].agent_settings
    assert (settings["known_after"], settings["grid"]["rows"]) == (7, 30)


def recording_agent(agents):
    class Recording(RamRmax):
        def __init__(self, settings, problem, seed):
            super().__init__(settings, problem, seed)
            self.learned, self.problem = [], problem
            agents.append(self)

        def learn(self, steps):
            self.learned += [(step.episode, step.number) for step in steps]
            super().learn(steps)

    return Recording


async def test_discard_takes_the_last_or_the_current_episode_out_of_the_model(tmp_path, plug_in):
    plug_in("recording", recording_agent(agents := []))
    async with virtual_daemon(tmp_path, {"agent.name": "recording", "task.max_steps": 3}) as rig:
        await rig.ok("start", episodes=4)
        assert await rig.refusal("discard") == "invalid"
        await rig.until(lambda: len(rig.episodes) == 2)
        assert await rig.ok("discard") == {"episode": 2}
        await rig.until_steps(1)
        assert await rig.ok("discard") == {"episode": 3}
        await rig.until_mode("idle")
        await trio.sleep(1)
        kept = [(episode, step) for episode in (1, 4) for step in (1, 2, 3)]
        assert agents[-1].learned == rig.journalled() == kept


async def test_survey_gives_a_paused_run_a_new_map_and_keeps_its_experience(tmp_path, plug_in):
    def paint(*greys):
        PIL.Image.fromarray(np.array([greys], np.uint8)).save(tmp_path / "floor.png")

    plug_in("recording", recording_agent(agents := []))
    paint(0, 255)
    changes = {
        "agent.name": "recording",
        "terrain.floor": {"method": "labels", "image": "floor.png"},
    }
    async with virtual_daemon(tmp_path, changes) as rig:
        await rig.ok("start")
        await rig.until_steps(2)
        await rig.ok("pause")
        paint(0, 100, 255)
        assert await rig.ok("survey") == {"terrain": {"floor": 3}}
        await rig.ok("resume")
        await rig.until_steps(1)
        assert agents[-1].problem.terrain["floor"].count == 3
        assert agents[-1].learned[:2] == [(1, 1), (1, 2)]
        assert rig.folder.journal.unfinished()[1].terrain["floor"].count == 3


async def test_reload_applies_what_it_can_and_otherwise_changes_nothing(rig, tmp_path):
    back = {"actions.back": {"left": -1, "right": -1, "seconds": 0.2}}
    for bad, key in ({"robot.topic": "other"}, "robot.topic"), ({"task.goal.x": 9}, "task.goal"):
        write_config(tmp_path, back | bad)
        assert key in (await rig.request("reload"))["error"]
        assert await rig.refusal("move", action="back") == "invalid"
    write_config(tmp_path, back)
    await rig.ok("reload")
    await rig.ok("move", action="back")


async def test_a_restart_finds_the_run_paused_with_its_experience_goal_and_episodes(
    tmp_path, plug_in
):
    plug_in("recording", recording_agent(agents := []))
    changes = {"agent.name": "recording", "task.max_steps": 3}
    async with virtual_daemon(tmp_path, changes) as first:
        await first.ok("start", episodes=3)
        await first.ok("set_goal", x=1, y=1)
        await first.until_steps(4)
        await first.until_mid_move()
    async with virtual_daemon(tmp_path, changes, first.simulation.pose) as rig:
        await trio.sleep(30)
        assert {state["mode"] for state in rig.states} == {"paused"}
        assert (rig.state["episode"], rig.state["step"], rig.commands) == (
            2,
            len(first.steps) - 3,
            [],
        )
        await rig.ok("resume")
        await rig.until_mode("idle")
        await trio.sleep(1)
    everything = [(episode, step) for episode in (1, 2, 3) for step in (1, 2, 3)]
    assert [(s["episode"], s["step"]) for s in first.steps + rig.steps] == everything
    assert (agents[-1].learned, agents[-1].problem.task.goal.x) == (everything, 1)
    assert rig.episodes[0]["reward"] == -0.03


def calibrated(right_edge):
    corners = {(0, 0): (0, 470), (2, 0): (right_edge, 470), (2, 1.5): (630, 0), (0, 1.5): (0, 0)}
    points = [{"floor": floor, "pixel": pixel} for floor, pixel in corners.items()]
    return {"camera": {"driver": "sim", "resolution": [800, 600], "floor_points": points}}


@pytest.mark.parametrize(
    ("key", "before", "after"),
    [
        ("actions.left", {}, {"actions.left.seconds": 0.6}),
        ("camera.floor_points", calibrated(630), calibrated(600)),
    ],
)
async def test_a_changed_set_up_is_named_and_never_mixed_into_an_old_run(
    tmp_path, key, before, after
):
    async with virtual_daemon(tmp_path, before) as rig:
        await rig.ok("start")
        await rig.until_steps(1)
    async with virtual_daemon(tmp_path, after) as rig:
        assert f"{key} changed" in rig.state["reason"]
        assert await rig.refusal("resume") == "setup_changed"
        await rig.ok("stop")
    async with virtual_daemon(tmp_path) as rig:
        assert (rig.mode, (await rig.ok("start"))["run"]) == ("idle", 2)
