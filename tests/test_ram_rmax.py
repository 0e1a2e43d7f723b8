import dataclasses

import numpy as np
import pytest

from ramd.agents.ram_rmax import RamRmax
from ramd.agents.relocatable import OptimistSettings
from ramd.interfaces.agents import planned
from ramd.scenarios.clockless import run_episodes
from ramd.scenarios.loading import Scenario
from ramd.sim.world import load_world
from ramd.world.arena import Arena
from ramd.world.pose import Outcome, Pose
from ramd.world.steps import Move, Result, Step
from ramd.world.tasks import Goal, GoalTask, Problem
from ramd.world.terrain import TerrainMap

BOUNDARY = [(0, 0), (2, 0), (2, 1.5), (0, 1.5)]
ACTIONS = {
    name: Move(name, left, right, 0.5)
    for name, left, right in [("left", 0.2, 1), ("forward", 1, 1), ("right", 1, 0.2)]
}
COARSE = {"columns": 40, "rows": 30, "headings": 16}


def make_problem(holes=(), radius=0.1):
    arena = Arena(BOUNDARY, holes)
    terrain = TerrainMap(np.array([[0, 0, 0], [0, 1, 0], [0, 1, 0]], np.uint16), arena.bounds)
    task = GoalTask(start=Pose(0.25, 0.35, 0), goal=Goal(1.7, 0.5, radius))
    return Problem(task, arena, {"floor": terrain}, ACTIONS)


def drive(problem, episodes, seed=0, **settings):
    agent = RamRmax(OptimistSettings(**settings), problem, seed)
    scenario = Scenario("test", load_world("demo"), problem, {})
    advances = list(run_episodes(scenario, agent, episodes, seed))
    return [each.step for each in advances], [e.episode.result for e in advances if e.episode]


@pytest.mark.parametrize("projection", ["interpolate", "nearest"])
def test_it_learns_to_reach_the_goal(projection):
    _, results = drive(make_problem(), 12, projection=projection, grid=COARSE)
    assert results[-5:].count(Result.GOAL) >= 4


def test_it_drives_round_a_wall_far_thinner_than_a_cell_and_a_stride():
    wall = [(0.55, 0), (0.552, 0), (0.552, 0.8), (0.55, 0.8)]
    steps, results = drive(make_problem([wall]), 14, grid=COARSE)
    assert results[-5:].count(Result.GOAL) >= 4
    assert max(step.after.y for step in steps if step.episode == 14) > 0.8


def test_it_hits_a_goal_smaller_than_a_cell():
    _, results = drive(make_problem(radius=0.02), 12, grid=COARSE)
    assert results[-5:].count(Result.GOAL) >= 4


def test_a_run_repeats_exactly_from_its_seed():
    runs = [drive(make_problem(), 3, seed, grid=COARSE)[0] for seed in (4, 4, 5)]
    assert runs[0] == runs[1] != runs[2]


def test_learning_in_a_batch_gives_the_same_model_and_leaves_old_policies_alone():
    problem = make_problem()
    steps, _ = drive(problem, 6, grid=COARSE)
    batch, singly = (RamRmax(OptimistSettings(grid=COARSE), problem, 0) for _ in range(2))
    batch.learn(steps)
    for step in steps:
        singly.learn([step])
    policy, poses = planned(batch, problem), [step.before for step in steps]
    other = planned(singly, problem)
    np.testing.assert_array_equal(policy.lookahead.values, other.lookahead.values)

    choices = [policy.act(pose, None) for pose in poses]
    batch.learn([step._replace(after=step.before) for step in steps])
    planned(batch, problem)
    assert [policy.act(pose, None) for pose in poses] == choices


def tried(action, times):
    pose = Pose(0.3, 0.7, 0)
    return [Step(1, 1, action, pose, pose.after(Outcome(0.1, 0, 0)), -0.01)] * times


def test_the_newest_step_counts_although_the_plan_has_not_seen_it():
    problem, pose = make_problem(), Pose(1.95, 1.2, 0)  # A known move from here is fatal.
    for seed in range(8):
        agent = RamRmax(OptimistSettings(grid=COARSE), problem, seed)
        agent.learn(tried("left", 3) + tried("forward", 4) + tried("right", 3))
        assert planned(agent, problem).act(pose, *tried("left", 1)) == "right"


def test_it_plans_with_only_the_actions_that_are_allowed():
    problem = make_problem()
    agent = RamRmax(OptimistSettings(grid=COARSE), problem, 0)
    agent.learn(tried("forward", 4))
    only_forward = dataclasses.replace(problem, actions={"forward": ACTIONS["forward"]})
    assert planned(agent, problem).act(Pose(1.95, 1.2, 0), None) != "forward"
    assert planned(agent, only_forward).act(Pose(1.95, 1.2, 0), None) == "forward"


def test_eight_experiences_give_the_whole_model_of_thesis_section_1_3_1():
    arena = Arena([(0, 0), (5, 0), (5, 5), (0, 5)])
    terrain = TerrainMap(np.array([[0, 0, 0, 1, 1]], np.uint16), arena.bounds)
    compass = {"east": (1, 0), "north": (0, 1), "west": (-1, 0), "south": (0, -1)}
    task = GoalTask(start=Pose(0.5, 0.5, 0), goal=Goal(4.5, 4.5, 0.4))
    problem = Problem(task, arena, {"floor": terrain}, dict.fromkeys(compass))
    grid = {"columns": 5, "rows": 5, "headings": 4}
    agent = RamRmax(OptimistSettings(known_after=1, projection="nearest", grid=grid), problem, 0)
    steps = [
        Step(1, 1, action, Pose(x, 2.5, 0), Pose(x + dx, 2.5 + dy, 0), -0.01)
        for x in (1.5, 3.5)
        for action, (dx, dy) in compass.items()
    ]
    moves_to_goal = 8 - np.add.outer(range(5), range(5))
    true_values = (1 - 0.01 * (moves_to_goal - 1)).ravel()[:-1]

    agent.learn(steps[:7])
    assert planned(agent, problem).lookahead.values[0, 0, 3] == 1
    agent.learn(steps[7:])
    values = planned(agent, problem).lookahead.values[0].ravel()[:-1]
    np.testing.assert_allclose(values, true_values, atol=1e-5)
