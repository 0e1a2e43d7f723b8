"""The requests that only read: plans, terrain and earlier runs."""

import math

import numpy as np
import pytest
import trio

from ramd.agents.fixed import Fixed
from ramd.daemon.insight import LAYERS
from ramd.interfaces.agents import planned
from ramd.journal import browsing
from ramd.messages.requests import Inspect
from ramd.world.pose import Pose
from tests.rigs.trials import scenario, trial
from tests.rigs.virtual import run_on_virtual_time, virtual_daemon
from tests.test_agents import HOMES

on_virtual_time = pytest.mark.trio(run=run_on_virtual_time)
WITH_A_MODEL = {"ram-adaptive", "ram-rmax", "scram-rmax", "corl"}
WITHOUT_VALUES = {"naive", "ram-naive", "fixed"}


@pytest.mark.parametrize("name", HOMES)
def test_each_agent_shows_what_the_manual_says(name):
    world, settings = HOMES[name]
    agent, steps, _ = trial(world, name, 2, **settings)
    policy = planned(agent, problem := scenario(world).problem)
    shown = {
        key: show(policy, problem, Inspect(layer=key, heading_deg=0), iter)
        for key, show in LAYERS.items()
    }
    assert {arrow[3] for arrow in shown["policy"]["arrows"]} <= problem.actions.keys()
    assert len(shown["policy"]["arrows"]) > 20
    assert ("values" in shown["values"]) == (name not in WITHOUT_VALUES)
    tries = sum(fan["tries"] for fan in shown["outcomes"]["fans"])
    assert tries == pytest.approx(len(steps) * (name in WITH_A_MODEL), abs=2)


@on_virtual_time
async def test_the_plan_leads_to_the_goal_and_looking_changes_no_step(tmp_path):
    async def run(folder, looks):
        folder.mkdir()
        async with virtual_daemon(folder, {"agent": None}) as rig:
            assert await rig.ok("inspect", layer="path") == {"run": None}
            await rig.ok("start", episodes=1, seed=1)
            for layer in looks:
                await rig.until_steps(2)
                await rig.ok("inspect", layer=layer)
            await rig.until_mode("idle")
            return rig.steps, {layer: await rig.ok("inspect", layer=layer) for layer in looks}

    steps, shown = await run(tmp_path / "watched", LAYERS)
    assert steps == (await run(tmp_path / "alone", ()))[0]
    assert math.dist(shown["path"]["path"][-1], (1.75, 1.1)) <= 0.12
    values = np.array(shown["values"]["values"], float)
    assert values[len(values) // 4, -5] > values[-len(values) // 4, -5] > values[-5, 5]
    turns = {
        fan["action"]: np.average(rows[:, 2], weights=rows[:, 3])
        for fan in shown["outcomes"]["fans"]
        for rows in [np.array(fan["outcomes"])]
    }
    assert turns["left"] > 20 > abs(turns["forward"]) > -20 > turns["right"]


@on_virtual_time
async def test_while_it_drives_home_the_path_leads_to_the_start(tmp_path):
    start = {"x": 0.5, "y": 0.5}
    changes = {"task.reset": "drive", "task.start": start, "task.max_steps": 10, "agent": None}
    async with virtual_daemon(tmp_path, changes, Pose(0.5, 0.5, 0)) as rig:
        rig.puts_back = False
        await rig.ok("start", seed=1)
        await rig.until(lambda: len(rig.commands) > 11)
        path = (await rig.ok("inspect", layer="path", pose={"x": 1, "y": 0.8}))["path"]
        assert (rig.mode, math.dist(path[-1], start.values()) <= 0.1) == ("resetting", True)


@on_virtual_time
async def test_a_policy_that_fails_to_show_itself_does_not_disturb_its_run(tmp_path, plug_in):
    class Shy(Fixed):
        def fans(self):
            raise RuntimeError

    plug_in("shy", Shy)
    async with virtual_daemon(tmp_path, {"agent": {"name": "shy", "actions": ["left"]}}) as rig:
        await rig.ok("start")
        await rig.until_steps(1)
        assert await rig.refusal("inspect", layer="outcomes") == "internal"
        await rig.until_steps(2)
        assert "paused" not in {state["mode"] for state in rig.states}


@on_virtual_time
async def test_earlier_runs_are_listed_charted_and_replayed_in_any_mode(tmp_path, monkeypatch):
    patch = [[0.5, 0.75], [1, 0.75], [1, 1.5], [0.5, 1.5]]
    changes = {"task.max_steps": 5, "terrain.floor": {"method": "polygons"}}
    changes["terrain.floor"]["classes"] = {"rug": [patch]}
    async with virtual_daemon(tmp_path, changes) as rig:
        await rig.ok("start", episodes=5, label="first", seed=1)
        await rig.until_mode("idle")
        await rig.ok("start", seed=1)
        await rig.until_steps(7)
        await rig.ok("estop")
        await trio.sleep(1)

        runs = (await rig.ok("runs"))["runs"]
        assert [(r["run"], r["episodes"], r["steps"]) for r in runs] == [(2, 1, 7), (1, 5, 25)]
        assert [r["label"] for r in (await rig.ok("runs", before=2))["runs"]] == ["first"]
        assert await rig.refusal("history", run=3) == "invalid"

        monkeypatch.setattr(browsing, "MOST_POINTS", 2)
        history = await rig.ok("history", run=1)
        assert [(p["episode"], p["reward"]) for p in history["points"]] == [(3, -0.05), (5, -0.05)]
        monkeypatch.setattr(browsing, "MOST_POSES", 3)
        poses = (await rig.ok("replay", run=1, episode=2))["poses"]
        assert [pose[0] for pose in poses] == [0, 2, 4, 5]
        assert poses[-1][1:4] == pytest.approx(list(rig.steps[9]["after"].values()), abs=0.06)

        floor = (await rig.ok("terrain", run=1))["terrain"]["floor"]
        labels = np.repeat(floor["spans"][::2], floor["spans"][1::2])
        is_rug = labels.reshape(floor["rows"], floor["columns"]) != labels[0]
        where = np.argwhere(is_rug).mean(axis=0) / is_rug.shape
        assert [is_rug.mean(), *where] == pytest.approx([1 / 8, 1 / 4, 3 / 8], abs=0.01)
