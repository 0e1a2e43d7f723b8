import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ramd.episodes import MotionCheck, Progress
from ramd.world.arena import Arena, Bounds
from ramd.world.errors import UserError
from ramd.world.pose import Outcome, Pose, Tolerance
from ramd.world.steps import Observation, Result
from ramd.world.tasks import Goal, GoalTask, Moment, Problem
from ramd.world.terrain import TerrainMap
from ramd.world.view import FloorView

SQUARE = [(0, 0), (1, 0), (1, 1), (0, 1)]
WALL = [(0.5, 0), (0.502, 0), (0.502, 0.6), (0.5, 0.6)]
TASK = GoalTask(start=Pose(0.1, 0.1, 0), goal=Goal(0.95, 0.9, 0.1), max_steps=3)
poses = st.builds(Pose, st.floats(-9, 9), st.floats(-9, 9), st.floats(-9, 9))


def seen(*points):
    return [Observation(Pose(x, y, 0)) for x, y in points]


def test_the_outcome_of_thesis_figure_3_2():
    outcome = Outcome.between(Pose(0, 0, math.radians(90)), Pose(-5.66, 5.66, math.radians(150)))
    assert outcome == pytest.approx((8, math.radians(45), math.radians(60)), abs=0.005)


@given(poses, poses)
def test_an_outcome_leads_back_to_the_pose_it_came_from(before, after):
    assert Tolerance(1e-9, 1e-9).matches(before.after(Outcome.between(before, after)), after)


@pytest.mark.parametrize(
    ("path", "number", "verdict"),
    [
        ([(0.1, 0.1), (0.2, 0.1)], 1, (-0.01, 1, None)),
        ([(0.1, 0.1), (0.1, 0.1)], 1, (-0.01, 1, None)),
        ([(0.1, 0.1), (0.2, 0.1)], 3, (-0.01, 1, Result.TIMEOUT)),
        ([(0.8, 0.9), (0.9, 0.9)], 3, (1, 0, Result.GOAL)),
        ([(0.8, 0.9), (1.01, 0.9)], 1, (-1, 0, Result.OUT_OF_BOUNDS)),
        ([(0.45, 0.3), (0.55, 0.3)], 1, (-1, 0, Result.OUT_OF_BOUNDS)),
        ([(0.45, 0.7), (0.55, 0.7)], 1, (-0.01, 1, None)),
    ],
    ids=["step", "no motion", "timeout", "goal", "past the edge", "over a wall", "round it"],
)
def test_judging_a_step(path, number, verdict):
    assert TASK.judge(Arena(SQUARE, [WALL]), seen(*path), Moment(number))[:3] == verdict


@given(st.floats(-0.2, 1.2), st.floats(-0.2, 1.2), st.floats(0, math.tau))
def test_no_allowed_move_can_leave_a_concave_safe_area(x, y, bearing):
    safe = [(0, 0), (1, 0), (1, 0.5), (0.5, 0.5), (0.5, 1), (0, 1)]
    if Arena(SQUARE, safe=safe, reach=0.1).may_move_from(x, y):
        end = Pose(x, y, bearing).after(Outcome(0.0999, 0, 0))
        assert Arena(safe).contains(end.x, end.y)


def test_terrain_has_its_top_row_at_the_largest_y_and_combines_by_pairs():
    bounds = Bounds(0, 0, 2, 2)
    rows = TerrainMap(np.array([[0], [1]], np.uint16), bounds)
    columns = TerrainMap(np.array([[0, 1]], np.uint16), bounds)
    assert rows.at([1, 1, 9], [1.5, 0.5, -9]).tolist() == [0, 1, 1]
    assert TerrainMap.combined([rows, columns], bounds).count == 4
    assert TerrainMap.combined([rows, rows], bounds).count == 2
    assert TerrainMap.combined([], bounds).count == 1


PIXELS = [(100, 400), (500, 420), (450, 50), (130, 80)]


def test_a_view_takes_its_four_pixels_to_their_floor_points_and_back():
    view = FloorView.through(PIXELS, SQUARE, (640, 480))
    np.testing.assert_allclose(view.to_floor(PIXELS), SQUARE, atol=1e-9)
    np.testing.assert_allclose(view.to_pixels(SQUARE), PIXELS, atol=1e-6)


@pytest.mark.parametrize(
    ("floor", "complaint"),
    [
        ([(0, 0), (1, 0), (0, 1), (1, 1)], "same order"),
        (SQUARE[::-1], "mirrored"),
        ([(0, 0), (1, 0), (2, 0), (0, 1)], "one line"),
    ],
)
def test_an_impossible_view_is_named(floor, complaint):
    with pytest.raises(UserError, match=complaint):
        FloorView.through(PIXELS, floor, (640, 480))


def test_progress_counts_from_one_and_completes():
    problem = Problem(TASK, Arena(SQUARE), {}, {})
    first = Progress(last_episode=1).take(problem, "go", seen((0.7, 0.9), (0.8, 0.9)))
    last = first.progress.take(problem, "go", seen((0.8, 0.9), (0.9, 0.9)))
    assert (first.step.number, first.episode, first.progress.is_complete) == (1, None, False)
    assert (last.episode, last.progress.is_complete) == ((1, 2, 0.99, Result.GOAL), True)


@pytest.mark.parametrize(
    ("stride", "turn", "stuck"), [(0, 0, True), (0.001, 0, False), (0, 0.01, False)]
)
def test_stuck_means_no_change_and_not_little_change(stride, turn, stuck):
    check, pose = MotionCheck(0.5), Pose(0, 0, 0)
    for _ in range(20):
        assert check.complaint() is None
        check.count(pose, pose := pose.after(Outcome(stride, 0, turn)))
    assert (check.complaint() is not None) == stuck
