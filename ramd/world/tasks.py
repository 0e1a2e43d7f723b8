"""What the robot is asked to achieve. A task turns actions into moves and judges steps."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ramd.world.arena import Arena, Floats, Mask
from ramd.world.pose import Pose, Tolerance
from ramd.world.steps import Move, Observation, Result
from ramd.world.terrain import TerrainMap


class Goal(NamedTuple):
    x: float
    y: float
    radius: float

    def depth(self, x: Floats | float, y: Floats | float) -> Floats:
        """How far inside the goal each point is; negative outside."""
        return np.asarray(self.radius - np.hypot(x - self.x, y - self.y))


class Rewards(NamedTuple):
    goal: float = 1.0
    out_of_bounds: float = -1.0
    step: float = -0.01


THESIS_REWARDS = Rewards()
HAND_PLACED = Tolerance(0.1, math.radians(30))


class Verdict(NamedTuple):
    reward: float
    discount: float
    result: Result | None


@dataclass(frozen=True)
class GoalTask:
    """Drive from the start into a circle without leaving the arena (thesis section 3.3)."""

    start: Pose
    goal: Goal
    rewards: Rewards = THESIS_REWARDS
    max_steps: int = 150
    start_tolerance: Tolerance = HAND_PLACED

    def next_move(self, action: Move, seen: Sequence[Observation]) -> Move | None:
        """The next move of a step that has `seen` these so far, or None once it is complete."""
        return action if len(seen) == 1 else None

    def ending_at(self, arena: Arena, pose: Pose) -> Result | None:
        """How an episode ends with the robot standing here, if it does."""
        if not arena.contains(pose.x, pose.y):
            return Result.OUT_OF_BOUNDS
        return Result.GOAL if self.goal.depth(pose.x, pose.y) >= 0 else None

    def judge(self, arena: Arena, seen: Sequence[Observation], step_number: int) -> Verdict:
        before, after = seen[0].pose, seen[-1].pose
        if not arena.stays_inside(before, after.x, after.y):
            return Verdict(self.rewards.out_of_bounds, 0.0, Result.OUT_OF_BOUNDS)
        if self.ending_at(arena, after) is Result.GOAL:
            return Verdict(self.rewards.goal, 0.0, Result.GOAL)
        out_of_time = step_number >= self.max_steps
        return Verdict(self.rewards.step, 1.0, Result.TIMEOUT if out_of_time else None)

    def prospects(self, in_goal: Floats, inside: Mask, movable: Mask) -> tuple[Floats, Floats]:
        """`judge` for a planner: each arrival's expected reward, and its chance of going on.

        `in_goal` is a probability. A place that is not `movable` strands the robot, which is
        as bad as leaving the arena.
        """
        wins = in_goal * inside
        goes_on = (1 - wins) * (inside & movable)
        goal, out_of_bounds, step = self.rewards
        return wins * goal + goes_on * step + (1 - wins - goes_on) * out_of_bounds, goes_on


@dataclass(frozen=True, eq=False)
class Problem:
    """Everything that an agent is told: it has to learn the rest."""

    task: GoalTask
    arena: Arena
    terrain: Mapping[str, TerrainMap]
    actions: Mapping[str, Move]
