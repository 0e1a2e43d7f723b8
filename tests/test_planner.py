import dataclasses
import sys
import threading

import numpy as np
import pytest
from scipy import sparse

from benchmarks.explicit import Mdp, explicit_mdp, value_iteration
from benchmarks.worlds import random_world
from ramd.planning import planner as planner_module
from ramd.planning.board import NO_FLOOR, Board
from ramd.planning.lookahead import Lookahead
from ramd.planning.model import ActionModel
from ramd.planning.planner import Planner
from ramd.planning.tally import MOST_BOXES, Tally
from ramd.world.arena import Arena, Bounds
from ramd.world.grid import Grid
from ramd.world.pose import Outcome, Pose
from ramd.world.tasks import Goal, Problem, Rewards


def solved(board, model, projection="interpolate"):
    planner = Planner(board, projection)
    list(planner.solve(model))
    return planner.values()


def exact(board, model, projection="interpolate"):
    mdp = explicit_mdp(board, model, projection)
    return value_iteration(mdp, lowest=board.lowest_value).reshape(board.grid.shape)


def certain(magnitude, bonus=0.0):
    return ActionModel(np.array([[magnitude, 0.0, 0.0]]), np.ones(1), bonus)


THESIS_TABLES = [(0.1, 100, (0.1, 1.0, 0)), (0.99, 10, (2.835194, 2.863833, 0))]


@pytest.mark.parametrize(("discount", "sweeps", "values"), THESIS_TABLES)
def test_the_plain_solver_gives_thesis_tables_1_1_and_1_2(discount, sweeps, values):
    targets = np.eye(3)[[1, 0, 0, 2, 2, 2]]
    mdp = Mdp(np.array([0, 0, 0.5, 1, 0, 0]), sparse.csr_array(targets), discount)
    assert value_iteration(mdp, sweeps) == pytest.approx(values, abs=1e-6)


@pytest.mark.parametrize(("discount", "sweeps", "values"), THESIS_TABLES)
def test_the_kernel_gives_thesis_tables_1_1_and_1_2(discount, sweeps, values):
    # The three states lie in one tile, within which a sweep is synchronous, as the tables' are.
    grid, classes = Grid(Bounds(0, 0, 3, 1), 3, 1, 1), np.int32([[[0, 1, NO_FLOOR]]])
    carry = np.full((1, 1, 3), discount)
    board = Board(grid, classes, 0 * carry, carry, np.empty((0, 4)), 0, 0, 100, discount)
    planner = Planner(board)
    list(planner.solve([[certain(1), certain(0)], [certain(-1, 0.5), certain(1, 1)]], sweeps))
    assert planner.values().ravel() == pytest.approx(values, abs=1e-5)


@pytest.mark.parametrize("projection", ["interpolate", "nearest"])
@pytest.mark.parametrize("discount", [0.9, 0.99, 1])
@pytest.mark.parametrize("seed", range(6))
def test_it_agrees_with_explicit_matrices_on_random_worlds(seed, discount, projection):
    world, rng = random_world(seed, outcomes=6), np.random.default_rng(seed)
    board = world.board(rng.integers((15, 11, 5), (45, 31, 13)).tolist(), discount)
    expected = exact(board, world.model, projection)
    np.testing.assert_allclose(solved(board, world.model, projection), expected, atol=1e-3)


@pytest.mark.parametrize("discount", [0.99, 1])
@pytest.mark.parametrize("seed", range(4))
def test_warm_starts_stay_right_as_the_model_changes(seed, discount):
    world, other = random_world(seed, outcomes=5), random_world(seed + 50, outcomes=5)
    board, model = world.board((24, 18, 8), discount), [list(floor) for floor in world.model]
    planner = Planner(board)
    changes = ActionModel.worth(1), other.model[0][1], certain(0.45), certain(0), certain(9)
    for belief in changes:
        model[0][1] = belief
        list(planner.solve(model))
        np.testing.assert_allclose(planner.values(), exact(board, model), atol=1e-3)


@pytest.mark.parametrize("seed", range(30))
def test_values_that_fade_slowly_are_followed_to_their_end(seed):
    world, other = random_world(seed, outcomes=5), random_world(seed + 50, outcomes=5)
    board, model = world.board((24, 18, 8), 1), [list(floor) for floor in world.model]
    planner = Planner(board)
    for belief in ActionModel.worth(1), other.model[0][1], certain(0.45), certain(0), certain(9):
        model[0][1] = belief
        for each in planner, (strict := Planner(board, tolerance=1e-8)):
            list(each.solve(model))
        np.testing.assert_allclose(planner.values(), strict.values(), atol=1e-3)


def test_a_warm_start_takes_fewer_sweeps():
    def sweeps(solving):
        with pytest.raises(StopIteration) as finished:
            next(solving)  # It all fits in one chunk.
        return finished.value.value

    world = random_world(1)
    planner = Planner(world.board((40, 30, 10), 1))
    assert sweeps(planner.solve(world.model)) > 2 * sweeps(planner.solve(world.model))


def test_an_abandoned_solve_does_no_harm(monkeypatch):
    monkeypatch.setattr(planner_module, "CHUNK", 0)
    world = random_world(2, outcomes=5)
    planner = Planner(world.board((20, 15, 8), 1))
    next(planner.solve(random_world(2, outcomes=9).model))
    list(planner.solve(world.model))
    np.testing.assert_allclose(planner.values(), exact(planner.board, world.model), atol=1e-3)


def walled_off(thickness):
    world = random_world(0, outcomes=10)
    wall = [(1.001, -1), (1.001 + thickness, -1), (1.001 + thickness, 2), (1.001, 2)]
    task = dataclasses.replace(world.task, goal=Goal(1.7, 0.75, 0.1))
    return world._replace(arena=Arena(world.arena.boundary, [wall]), task=task)


@pytest.mark.parametrize("projection", ["interpolate", "nearest"])
@pytest.mark.parametrize("thickness", [0.001, 0.3])
def test_a_goal_behind_a_wall_is_out_of_reach_at_discount_one(thickness, projection):
    world = walled_off(thickness)
    values = solved(world.board((40, 30, 12), 1), world.model, projection)
    assert -1.5 < values[:, :, :20].min() <= values[:, :, :20].max() <= -0.999
    assert values[0, 15, 28] > 0.5


def test_a_robot_that_cannot_move_has_a_finite_value_at_discount_one():
    world = random_world(0)
    board = world.board((20, 15, 4), 1)
    values = solved(board, [[certain(0), certain(0)]] * len(world.model))
    assert values.min() == pytest.approx(-1 - 150 * 0.01)


def test_free_steps_at_discount_one_still_make_the_goal_worth_hurrying_to():
    world = walled_off(0.1)
    world = world._replace(task=dataclasses.replace(world.task, rewards=Rewards(step=0)))
    values = solved(world.board((40, 30, 12), 1), world.model)
    assert values[0, 15, 29] > values[0, 15, 24] + 0.005


def test_a_goal_and_a_hole_smaller_than_a_cell_do_not_vanish():
    world = random_world(0)
    hole = [(0.5, 0.5), (0.502, 0.5), (0.502, 0.502)]
    task = dataclasses.replace(world.task, goal=Goal(1.5, 0.7, 0.002))
    board = world._replace(task=task, arena=Arena(world.arena.boundary, [hole])).board(
        (20, 15, 12), 1
    )
    assert (board.classes == NO_FLOOR).sum() == 1
    assert solved(board, world.model)[0, 7, 8] > 0


@pytest.mark.parametrize("seed", range(3))
def test_nearest_looks_ahead_to_the_value_of_its_node(seed):
    world = random_world(seed)._replace(arena=Arena([(0, 0), (2, 0), (2, 1.5), (0, 1.5)]))
    board = world.board((40, 30, 12), 0.99)
    values = solved(board, world.model, "nearest")
    lookahead = Lookahead(Problem(world.task, world.arena, {}, {}), board, values, "nearest")
    x, y = board.grid.nodes()
    for heading, row, column in np.random.default_rng(seed).integers(0, values.shape, (30, 3)):
        pose = Pose(x[row, column] + 0.02, y[row, column] - 0.02, heading * np.pi / 6 + 0.2)
        best = lookahead.q(pose, world.model[board.classes[0, row, column]]).max()
        assert best == pytest.approx(values[heading, row, column], abs=1e-3)


def test_the_kernel_lets_other_threads_run(monkeypatch):
    world = random_world(0)
    planner = Planner(world.board((320, 240, 4), 0.99))
    sweep, inside, seen_inside = planner_module.sweep, [], threading.Event()

    def watched(*arguments):
        inside.append(True)
        change = sweep(*arguments)
        inside.clear()
        return change

    def solve():
        for _ in range(200):
            if not seen_inside.is_set():
                planner.restart()
                list(planner.solve(world.model, sweeps=1))

    planner_module.compile_kernels()
    monkeypatch.setattr(planner_module, "sweep", watched)
    interval = sys.getswitchinterval()
    sys.setswitchinterval(100)  # So that this thread runs only when the other lets go of the GIL.
    try:
        (worker := threading.Thread(target=solve)).start()
        while worker.is_alive():
            if inside:
                seen_inside.set()
            worker.join(0.0005)
    finally:
        sys.setswitchinterval(interval)
    assert seen_inside.is_set()


def random_outcomes(count):
    rng = np.random.default_rng(0)
    return [Outcome(*row) for row in rng.normal((0.1, 0.2, 0.5), (0.01, 0.1, 0.1), (count, 3))]


def tallied(outcomes):
    tally = Tally()
    for outcome in outcomes:
        tally.add(outcome)
    return tally.model()


def test_a_tally_is_bounded_and_keeps_the_mean_the_spread_and_a_rare_slip():
    outcomes = [Outcome(0.4, 1.5, -2), *random_outcomes(20_000)]
    model, turns = tallied(outcomes), np.array(outcomes)[:, 2]
    assert len(model.weights) <= MOST_BOXES
    assert model.weights @ model.offsets[:, 2] == pytest.approx(turns.mean(), abs=1e-5)
    spread = np.sqrt(model.weights @ (model.offsets[:, 2] - turns.mean()) ** 2)
    assert spread == pytest.approx(turns.std(), rel=0.15)
    assert model.weights[model.offsets[:, 1] > 0.39].tolist() == [1 / len(outcomes)]


def test_a_tally_does_not_depend_on_order():
    outcomes = random_outcomes(1000)
    np.testing.assert_array_equal(tallied(outcomes).offsets, tallied(outcomes[::-1]).offsets)


def test_turns_either_side_of_a_half_circle_are_not_averaged_to_none():
    turns = np.random.default_rng(0).normal(np.pi, 0.05, 2000)
    model = tallied(Outcome(0, 0, (turn + np.pi) % (2 * np.pi) - np.pi) for turn in turns)
    assert np.abs(model.offsets[:, 2]).min() > 2.8


def test_a_grid_with_more_tiles_in_a_row_than_a_word_has_bits_is_solved():
    world = random_world(3, outcomes=3)
    board = world.board((530, 5, 4), 0.95)
    np.testing.assert_allclose(solved(board, world.model), exact(board, world.model), atol=1e-3)


def test_an_unchanged_model_costs_no_work_and_a_small_change_little():
    world = random_world(1)
    planner = Planner(world.board((80, 60, 12), 1))
    list(planner.solve(world.model))
    cold = planner.multiply_adds
    list(planner.solve(world.model))
    assert planner.multiply_adds == cold
    model = [list(floor) for floor in world.model]
    model[0][0] = ActionModel(model[0][0].offsets[1:], np.full(49, 1 / 49))
    list(planner.solve(model))
    assert cold < planner.multiply_adds < 1.8 * cold
