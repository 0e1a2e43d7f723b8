"""What the robot is asked to achieve. A task turns actions into moves and judges steps."""

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Generic, NamedTuple

import numpy as np
from typing_extensions import TypeVar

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
    has_arrived: bool = False  # For a task that goes on for a while afterwards.


class Moment(NamedTuple):
    """Where a step falls in its episode."""

    number: int
    arrived_at: int | None = None  # The first earlier step that `has_arrived`.
    is_exploring: bool = True  # By the agent's own account.


@dataclass(frozen=True, kw_only=True)
class Task(ABC):
    kind: ClassVar[str]
    # Whether the robot keeps moving from one step to the next.
    rolls: ClassVar[bool] = False
    max_steps: int = 150
    start_tolerance: Tolerance = HAND_PLACED
    start: Pose

    def next_move(self, arena: Arena, action: Move, seen: Sequence[Observation]) -> Move | None:
        """The next move of a step that has `seen` these so far, or None once it is complete."""
        return action if len(seen) == 1 else None

    def ending_at(self, arena: Arena, pose: Pose) -> Result | None:
        """How an episode ends with the robot standing here, if it does."""
        return None if arena.contains(pose.x, pose.y) else Result.OUT_OF_BOUNDS

    def is_at_start(self, arena: Arena, pose: Pose) -> bool:
        return self.start_tolerance.matches(self.start, pose) and not self.ending_at(arena, pose)

    @abstractmethod
    def judge(self, arena: Arena, seen: Sequence[Observation], moment: Moment) -> Verdict: ...

    @property
    @abstractmethod
    def highest_value(self) -> float:
        """The most that the rest of an episode can be worth: what R-max hopes for."""


@dataclass(frozen=True, kw_only=True)
class GoalTask(Task):
    """Drive from the start into a circle without leaving the arena (thesis section 3.3)."""

    kind = "goal"
    goal: Goal
    rewards: Rewards = THESIS_REWARDS
    # The time-out of thesis 5.4.1: a shorter limit once the agent has explored, and a penalty.
    max_steps_once_known: int | None = None
    timeout_reward: float | None = None
    # If given, the robot must also arrive with this heading, give or take the second angle.
    facing: tuple[float, float] | None = None

    @property
    def highest_value(self) -> float:
        goal, out_of_bounds, step = self.rewards
        return max(goal, out_of_bounds, step) + self.max_steps * max(step, 0)

    def ending_at(self, arena: Arena, pose: Pose) -> Result | None:
        return super().ending_at(arena, pose) or (Result.GOAL if self.reached(*pose) else None)

    def reached(self, x: Floats | float, y: Floats | float, heading: Floats | float) -> Mask:
        return (self.goal.depth(x, y) >= 0) & (self.facing_depth(heading) >= 0)

    def facing_depth(self, heading: Floats | float) -> Floats:
        """How far within the tolerance each heading is; negative outside."""
        if self.facing is None:
            return np.array(math.inf)
        wanted, tolerance = self.facing
        return np.asarray(tolerance - np.abs((heading - wanted + math.pi) % math.tau - math.pi))

    def judge(self, arena: Arena, seen: Sequence[Observation], moment: Moment) -> Verdict:
        before, after = seen[0].pose, seen[-1].pose
        if not arena.stays_inside(before, after.x, after.y):
            return Verdict(self.rewards.out_of_bounds, 0.0, Result.OUT_OF_BOUNDS)
        if self.reached(*after):
            return Verdict(self.rewards.goal, 0.0, Result.GOAL)
        patience = None if moment.is_exploring else self.max_steps_once_known
        if moment.number < min(self.max_steps, patience or self.max_steps):
            return Verdict(self.rewards.step, 1.0, None)
        reward = self.rewards.step if self.timeout_reward is None else self.timeout_reward
        return Verdict(reward, 1.0, Result.TIMEOUT)

    def prospects(self, in_goal: Floats, inside: Mask, movable: Mask) -> tuple[Floats, Floats]:
        """`judge` for a planner: each arrival's expected reward, and its chance of going on.

        `in_goal` is a probability. A place that is not `movable` strands the robot, which is
        as bad as leaving the arena.
        """
        wins = in_goal * inside
        goes_on = (1 - wins) * (inside & movable)
        goal, out_of_bounds, step = self.rewards
        return wins * goal + goes_on * step + (1 - wins - goes_on) * out_of_bounds, goes_on


T = TypeVar("T", bound=Task, covariant=True, default=Any)


@dataclass(frozen=True, eq=False)
class Problem(Generic[T]):
    """Everything that an agent is told: it has to learn the rest."""

    task: T
    arena: Arena
    terrain: Mapping[str, TerrainMap]
    actions: Mapping[str, Move]


def goal_of(problem: Problem) -> Goal | None:
    return problem.task.goal if isinstance(problem.task, GoalTask) else None


def aiming_at(goal: Goal | None, problem: Problem) -> Problem:
    """The same problem with another goal, if its task has one."""
    has_goal = goal and isinstance(problem.task, GoalTask)
    return replace(problem, task=replace(problem.task, goal=goal)) if has_goal else problem
