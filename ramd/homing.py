"""Driving back to the start is a second goal task, on the same floors."""

import math
from collections.abc import Mapping
from dataclasses import replace
from functools import lru_cache

import shapely

from ramd.world.arena import Arena
from ramd.world.pose import Pose
from ramd.world.steps import Move
from ramd.world.tasks import Goal, GoalTask, Problem, Rewards

MOST_MOVES = 500
# A move that is likelier than this to end out of bounds is not worth it: a person can be asked.
MOST_RISK = 0.05
# Nobody counts these moves, and a robot that leaves the arena ends the night's work.
REWARDS = Rewards(goal=1, out_of_bounds=-7, step=-0.01)
# Of the start's tolerance, so that the tracker's noise cannot put the robot outside it again.
AIM = 0.8


class WayHome:
    """The robot keeps within `arena.safe`, or else within the arena."""

    def __init__(self, problem: Problem, reserved: Mapping[str, Move]) -> None:
        start, (metres, radians) = problem.task.start, problem.task.start_tolerance
        goal, facing = Goal(start.x, start.y, AIM * metres), (start.heading, AIM * radians)
        task = GoalTask(
            start=start,
            goal=goal,
            rewards=REWARDS,
            max_steps=MOST_MOVES,
            facing=facing if radians < math.pi else None,
        )
        arena = problem.arena
        whole = Arena(arena.safe or arena.boundary, arena.holes, arena.safe, arena.reach)
        self.usual = Problem(task, whole, problem.terrain, {**problem.actions, **reserved})
        self._without = lru_cache(maxsize=2)(self._without_holes)

    def problem_at(self, pose: Pose) -> Problem[GoalTask]:
        """Within `arena.safe` a hole is only a rule, so the robot may drive out of one."""
        arena = self.usual.arena
        if arena.safe is None or arena.contains(pose.x, pose.y):
            return self.usual
        is_in = [shapely.intersects_xy(shapely.Polygon(hole), *pose[:2]) for hole in arena.holes]
        return self._without(tuple(map(bool, is_in)))

    def obstacle(self, pose: Pose, moves: int) -> str | None:
        """Why the robot must not go on from here, after this many moves."""
        arena = self.problem_at(pose).arena
        if not arena.may_move_from(pose.x, pose.y):
            return "a move from there could leave arena.safe"
        if not arena.contains(pose.x, pose.y):
            return "it is out of bounds, and there is no arena.safe"
        return f"it has not got there in {MOST_MOVES} moves" if moves >= MOST_MOVES else None

    def _without_holes(self, dropped: tuple[bool, ...]) -> Problem[GoalTask]:
        arena = self.usual.arena
        holes = [hole for hole, drop in zip(arena.holes, dropped, strict=True) if not drop]
        return replace(self.usual, arena=replace(arena, holes=holes))
