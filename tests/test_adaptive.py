"""ram-adaptive, one promise at a time."""

import dataclasses
import math

import numpy as np
import pytest
from PIL import Image

from benchmarks.learning.scores import score, true_score
from benchmarks.learning.worlds import KINDS, generated
from ramd.agents.adaptive.motion import FEELERS, Situation
from ramd.agents.adaptive.outcomes import Outlook
from ramd.devices.classifiers import LabelClassifier, LabelSettings
from ramd.interfaces import Scene
from ramd.interfaces.agents import planned
from ramd.scenarios.clockless import run_episodes
from ramd.scenarios.loading import Scenario
from ramd.sim.physics import Simulation
from ramd.sim.world import World
from ramd.world.pose import Outcome, Pose
from ramd.world.steps import Move, Step
from ramd.world.tasks import Goal, aiming_at
from ramd.world.terrain import NO_MATCH
from tests.rigs.trials import agent_for, goals, scenario, trial


def box(left, bottom, right, top):
    return [[left, bottom], [right, bottom], [right, top], [left, top]]


RIGHT, UPPER = box(1, -1, 3, 3), box(-1, 0.7, 3, 3)


def room(floors=None, maps=None, ground=None, robot=None, **setup):
    """2 x 1.5 m. Unless `maps` are given, one classifier knows the floors."""
    floors = floors or {}
    maps = maps or ({"floor": {n: [f["polygon"]] for n, f in floors.items()}} if floors else {})
    tables = {
        "actions": scenario("demo").world.setup["actions"],
        "arena": {"boundary": box(0, 0, 2, 1.5)},
        "terrain": {name: {"method": "polygons", "classes": each} for name, each in maps.items()},
        "task": {"goal": {"x": 1.75, "y": 0.4}},
    }
    painted = {n: f | {"color": "#808080"} for n, f in ({"ground": ground or {}} | floors).items()}
    body = {"start": {"x": 0.25, "y": 0.4}} | (robot or {})
    return Scenario.of("room", World(robot=body, floors=painted, setup=tables | setup))


def wander(where, count, seed=0, only=None, simulation=None):
    """Random moves from random poses."""
    rng, simulation, steps = (
        np.random.default_rng(seed),
        simulation or Simulation(where.world, seed),
        [],
    )
    for number in range(1, count + 1):
        simulation.pose = Pose(*rng.uniform((0.1, 0.1, -math.pi), (1.9, 1.4, math.pi)).tolist())
        before, action = simulation.tracked(), only or str(rng.choice(list(where.problem.actions)))
        simulation.make(where.problem.actions[action])
        steps.append(Step(1, number, action, before, simulation.tracked(), -0.01))
    return steps


def taught(where, steps):
    agent = agent_for(where.problem, "ram-adaptive")
    agent.learn(steps)
    return agent


def expected(agent, pose, action):
    """The outcomes that it would act on."""
    best, number = agent._rivals.best, agent._numbers[action]
    [felt] = best.feel(agent._maps, pose, best.bare_twists([number]))
    situation = best.situation(number, pose, best.partition.floors(felt))
    return Outlook(best.belief, agent.parts).at(situation, 0)


def mean(agent, pose, action):
    model = expected(agent, pose, action)
    return model.weights @ model.offsets


def truly(where, pose, action):
    simulation, offsets = Simulation(where.world), []
    for _ in range(200):
        simulation.pose = pose
        simulation.make(where.problem.actions[action])
        offsets.append(Outcome.between(pose, simulation.pose).offset)
    return np.mean(offsets, axis=0)


@pytest.mark.parametrize("index", range(len(KINDS)), ids=list(KINDS))
def test_in_each_kind_of_world_it_is_near_the_true_model_from_the_start(index, monkeypatch):
    monkeypatch.setattr("benchmarks.learning.scores.EPISODES", 5)
    world = generated(7, index)
    ours = score(world, 0, lambda seed: agent_for(world.problem, "ram-adaptive", seed))
    true = true_score(world, 0)
    assert ours.success >= 0.9
    assert min(ours.first_goals) <= 1.5 * np.median(true.first_goals)


def test_one_move_on_a_floor_tells_about_the_other_actions_there():
    where = room({"slow": {"polygon": RIGHT, "traction": 0.5}})
    elsewhere = [step for step in wander(where, 60) if max(step.before.x, step.after.x) < 0.8]
    [there, *_] = [s for s in wander(where, 30, 1, "forward") if min(s.before.x, s.after.x) > 1.2]
    agent, pose = taught(where, elsewhere), Pose(1.5, 0.7, 0)
    unsure = np.ptp(expected(agent, pose, "left").offsets[:, 0])
    agent.learn([there])
    assert mean(agent, pose, "left") == pytest.approx(truly(where, pose, "left"), rel=0.2, abs=0.01)
    assert np.ptp(expected(agent, pose, "left").offsets[:, 0]) < unsure * 0.6


@pytest.mark.parametrize("lie", ["swapped", "backwards", "silent"])
def test_it_soon_drops_what_the_wheel_speeds_wrongly_suggest(lie):
    where = room()
    told = {
        "swapped": lambda m: m._replace(left=m.right, right=m.left),
        "backwards": lambda m: m._replace(left=-m.left, right=-m.right),
        "silent": lambda m: Move(m.action, 0, 0, 1),
    }[lie]
    actions = {name: told(move) for name, move in where.problem.actions.items()}
    agent = agent_for(dataclasses.replace(where.problem, actions=actions), "ram-adaptive")
    episodes = [a.episode for a in run_episodes(where, agent, 4, 0) if a.episode]
    assert goals(episodes[1:]) == 3
    assert episodes[-1].steps <= 14


@pytest.mark.parametrize(
    ("floors", "matter"),
    [
        ({}, ()),
        ({"a": {"polygon": RIGHT, "traction": 0.7}}, ("columns",)),
        ({"a": {"polygon": UPPER, "noise": 0.2}}, ("rows",)),
        ({"a": {"polygon": box(1, 0.7, 3, 3), "pull_deg": 100}}, ("columns", "rows")),
    ],
)
def test_it_finds_which_classifiers_matter(floors, matter):
    maps = {
        "columns": {"a": [RIGHT]},
        "rows": {"a": [UPPER]},
        "decoy": {"a": [box(0.5, 0.3, 1.4, 1.1)]},
    }
    facts = taught(where := room(floors, maps), wander(where, 120)).report().facts
    assert facts["classifiers"] == matter
    assert all((facts["scores"][name] > 0.9) == (name in matter) for name in maps)


@pytest.mark.parametrize("slope", [0, 0.06])
def test_it_tells_uphill_from_downhill_only_where_there_is_a_hill(slope):
    where = room({"ramp": {"polygon": RIGHT, "slope": [0, slope], "traction": 0.9}})
    agent = taught(where, wander(where, 100))
    assert agent.report().facts["slopes"] == bool(slope)
    for pose in (Pose(1.5, 0.7, heading) for heading in (0, 1.6, -1.6)):
        assert mean(agent, pose, "forward")[:2] == pytest.approx(
            truly(where, pose, "forward")[:2], abs=0.006
        )


def test_it_knows_that_a_robot_astride_two_floors_veers_unless_the_data_says_otherwise():
    where, astride = room({"slow": {"polygon": RIGHT, "traction": 0.5}}), Pose(1, 0.5, math.pi / 2)
    agent = taught(where, wander(where, 40))
    assert mean(agent, astride, "forward")[2] == pytest.approx(
        truly(where, astride, "forward")[2], rel=0.2
    )
    where = room({"mirror": {"polygon": RIGHT, "reversed": True}})
    assert not taught(where, wander(where, 80)).report().facts["borders"]


def test_rare_skids_count_and_do_not_swell_the_usual_noise():
    where = room(ground={"skid": {"chance": 0.05, "metres": 0.15}})
    agent = taught(where, wander(where, 500))
    model = expected(agent, Pose(1, 0.7, 0), "forward")
    misses = np.hypot(*(model.offsets - (0.125, 0, 0)).T[:2])
    assert 0.03 < model.weights[misses > 0.1].sum() < 0.08
    assert model.weights[misses < 0.04].sum() > 0.85
    assert [change for change in agent.report().facts["changes"] if change["what"] == "speed"] == []


def test_it_says_which_floor_changed_and_relearns_only_that():
    before, after = (room({"rug": {"polygon": RIGHT, "traction": grip}}) for grip in (0.9, 0.5))
    agent = taught(before, wander(before, 600))
    assert agent.report().facts["changes"] == []
    agent.learn(wander(after, 24, 1))
    [change] = agent.report().facts["changes"]
    assert (change["what"], change["classes"]) == ("floor", {"floor": 1})
    for pose in Pose(0.4, 0.7, 0), Pose(1.5, 0.7, 0):
        assert mean(agent, pose, "forward")[0] == pytest.approx(
            truly(after, pose, "forward")[0], rel=0.06
        )


def test_it_follows_a_sagging_battery_and_says_so():
    where = room(robot={"battery": {"sag_per_minute": 0.1}})
    agent = taught(where, wander(where, 480))
    assert mean(agent, Pose(1, 0.7, 0), "forward")[0] == pytest.approx(0.125 * 0.6, rel=0.04)
    changes = agent.report().facts["changes"]
    assert [(each["what"], each["factor"] < 0.9) for each in changes] == [("speed", True)] * 2


def test_unseen_floor_is_hoped_to_be_easy_until_it_has_been_tried():
    fog = box(0.7, 0, 1.4, 0.8)
    floors = {"fast": {"polygon": box(0, 1.2, 2, 1.5)}, "bog": {"polygon": fog, "traction": 0.15}}
    maps = {"floor": {"fast": [box(0, 1.2, 2, 1.5)], "unknown": [fog]}}
    where = room(floors, maps, ground={"traction": 0.6})
    steps = sorted(wander(where, 200), key=lambda step: step.before.y)
    clear = [s for s in steps if not (0.5 < s.before.x < 1.6 and s.before.y < 1)]

    def at_start(agent):
        values = planned(agent, where.problem).value_table().at_best_heading()
        return values[len(values) // 4, values.shape[1] // 8]

    named = {"floor": {"fast": [box(0, 1.2, 2, 1.5)], "other": [fog]}}
    as_usual = at_start(taught(room(floors, named, {"traction": 0.6}), clear))
    hopeful = at_start(agent := taught(where, clear))
    agent.learn(steps)
    assert hopeful - 0.02 > as_usual > at_start(agent) + 0.01


def test_a_painted_map_has_unknown_cells_and_classes_known_by_their_colour(tmp_path):
    def painted(colours, **settings):
        Image.fromarray(np.uint8([colours]).repeat(9, 0).repeat(9, 1)).save(tmp_path / "map.png")
        classifier = LabelClassifier(LabelSettings(image=tmp_path / "map.png", **settings))
        return classifier.classify(Scene(room().problem.arena, 0.1))

    red, blue, black, erased = (200, 0, 0, 255), (0, 0, 200, 255), (0, 0, 0, 255), (9, 9, 9, 0)
    old, new = painted([red, red, blue, black, erased]), painted([blue, blue, blue, red, erased])
    assert old.unknown == old.at(1.9, 1)
    assert painted([red, black]).unknown is None
    assert painted([red, red, black], unknown="#000000").unknown == 1
    matched = old.matched_to(new).at([0.1, 1, 1.4, 1.9], [1] * 4)
    assert matched.tolist() == [new.at(1.4, 1), new.at(0.1, 1), NO_MATCH, NO_MATCH]


def test_photographed_floors_are_recognised_after_swapping_places_and_in_other_light():
    rocky = scenario("rocky-road")
    data = rocky.world.model_dump()
    data["floors"]["rocks"] |= {"polygon": box(0.5, 0, 2, 1.5), "color": "#8d7b66"}
    data["floors"]["carpet"]["color"] = "#3f6686"
    old, new = (each.problem.terrain["floor"] for each in (rocky, Scenario.of("", World(**data))))
    assert (
        old.matched_to(new).at([0.3, 1.2], [1, 1]).tolist() == new.at([1.2, 0.2], [1, 1]).tolist()
    )
    data["floors"]["carpet"]["color"] = "#b04a42"
    assert (
        old.matched_to(Scenario.of("", World(**data)).problem.terrain["floor"]).at(1.2, 1)
        == NO_MATCH
    )


def test_moves_on_a_floor_that_is_gone_are_not_credited_to_the_only_one_left():
    old = room({"bog": {"polygon": RIGHT, "traction": 0.4}})
    new, pose = room(maps={"floor": {"bog": [box(5, 5, 6, 6)]}}), Pose(1.5, 0.7, 0)
    matched = old.problem.terrain["floor"].matched_to(new.problem.terrain["floor"])
    agent = agent_for(new.problem, "ram-adaptive")
    agent.recall(wander(old, 200), {"floor": matched})
    assert mean(agent, pose, "forward") == pytest.approx(truly(new, pose, "forward"), abs=0.015)
    assert np.ptp(expected(agent, pose, "forward").offsets[:, 0]) < 0.15


def test_a_new_goal_needs_no_new_exploration():
    agent, *_ = trial("demo", "ram-adaptive", 3)
    moved = dataclasses.replace(
        scenario("demo"), problem=aiming_at(Goal(1.8, 0.25, 0.08), scenario("demo").problem)
    )
    first, *later = [a.episode for a in run_episodes(moved, agent, 6, 1) if a.episode]
    assert goals([first, *later]) == 6
    assert first.steps <= max(episode.steps for episode in later) + 1


@pytest.mark.parametrize("scale", [0.1, 10])
def test_the_same_defaults_suit_a_robot_and_a_room_of_any_size(scale):
    data = room(
        {"slow": {"polygon": box(0.8 * scale, 0, 1.3 * scale, scale), "traction": 0.6}}
    ).world.model_dump()
    start, goal = (
        {"x": 0.25 * scale, "y": 0.4 * scale},
        {"x": 1.7 * scale, "y": scale, "radius": 0.1 * scale},
    )
    data["robot"] |= {"start": start, "top_speed": 0.25 * scale, "wheel_base": 0.15 * scale}
    data["tracker"]["error_metres"] *= scale
    data["setup"] |= {
        "arena": {"boundary": box(0, 0, 2 * scale, 1.5 * scale)},
        "task": {"goal": goal},
    }
    data["setup"]["robot"] = {"max_move_metres": max(0.5, scale / 2)}
    agent, _, episodes = trial(Scenario.of("", World(**data)), "ram-adaptive", 3)
    assert goals(episodes) == 3
    assert agent._plan.planner.board.grid.cell_width == pytest.approx(0.036 * scale, rel=0.3)


def test_a_robot_that_never_moves_leaves_the_model_finite():
    pose = Pose(1, 0.7, 0)
    agent = taught(
        room(), [Step(1, n, ("left", "forward")[n % 2], pose, pose, 0) for n in range(500)]
    )
    best = agent._rivals.best
    model = Outlook(best.belief, agent.parts).at(Situation(0, 0.0, np.zeros(FEELERS, np.intp)), 0)
    assert np.abs(model.offsets).max() < 0.05
    where = room()
    agent.learn(wander(where, 30))
    assert mean(agent, pose, "left") == pytest.approx(truly(where, pose, "left"), abs=0.05)


def test_it_tries_an_unknown_move_only_where_there_is_room():
    where = room(task={"goal": {"x": 1.75, "y": 0.08}})
    actions = {name: Move(name, 0, 0, 1) for name in where.problem.actions}  # No hint from wheels.
    problem = dataclasses.replace(where.problem, actions=actions)
    agent = agent_for(problem, "ram-adaptive")
    agent.learn([step for step in wander(where, 40) if step.action != "right"])
    policy = planned(agent, problem)
    in_the_open, on_the_brink = Pose(1, 0.75, -0.7), Pose(1.4, 0.04, 0.1)
    assert policy.act(in_the_open, None) == "right"
    assert policy.act(on_the_brink, None) != "right"
