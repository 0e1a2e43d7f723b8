"""The `[task]` table, in its three kinds."""

import math
from abc import abstractmethod
from collections.abc import Mapping
from typing import Annotated, Any, ClassVar, Literal

from pydantic import Field

from ramd.interfaces.settings import PoseSettings, Settings
from ramd.interfaces.shapes import Coordinate
from ramd.world.arena import Arena
from ramd.world.errors import UserError, blaming, suggest
from ramd.world.light import REFLEX, LightTask, Reflex
from ramd.world.pose import Tolerance
from ramd.world.steps import Move
from ramd.world.tasks import Goal, GoalTask, Rewards, Task
from ramd.world.track import TrackTask
from ramd.world.validation import validate

LONGEST_MOVE_SECONDS = 10

WheelSpeed = Annotated[float, Field(ge=-1, le=1)]
Reward = Annotated[float, Field(ge=-1e6, le=1e6)]
Length = Annotated[float, Field(gt=0, le=1e6)]
Steps = Annotated[int, Field(ge=1, le=1_000_000)]
Discount = Annotated[float, Field(ge=0, lt=1)]


class MoveTable(Settings):
    left: WheelSpeed
    right: WheelSpeed
    seconds: float = Field(gt=0, le=LONGEST_MOVE_SECONDS)

    def named(self, action: str) -> Move:
        return Move(action, self.left, self.right, self.seconds)


class ToleranceTable(Settings):
    metres: float = Field(0.1, gt=0)
    heading_deg: float = Field(30, gt=0)


class TaskTable(Settings):
    usual_agent: ClassVar[str]
    kind: str
    start: PoseSettings
    max_steps: Steps = 150
    start_tolerance: ToleranceTable = ToleranceTable()
    still_seconds: float = Field(2.0, ge=0, le=600)
    reset: Literal["manual", "drive"] = "manual"
    reset_only: list[str] = Field([])  # Actions that are kept for driving back to the start.

    @abstractmethod
    def build(self) -> Task: ...

    def check(self, arena: Arena, actions: Mapping[str, object]) -> None:
        with blaming("task.start: "):
            arena.require_inside(self.start.x, self.start.y)
        for name in set(self.reset_only) - actions.keys():
            raise UserError(f"task.reset_only: no action is {name!r}; {suggest(name, actions)}")
        if len(actions.keys() - set(self.reset_only)) < 2:
            raise UserError("task.reset_only: leave the agent at least 2 actions")

    def open_actions(self, actions: Mapping[str, MoveTable]) -> dict[str, Move]:
        return {n: move.named(n) for n, move in actions.items() if n not in self.reset_only}

    def _common(self) -> dict[str, Any]:
        metres, degrees = self.start_tolerance.metres, self.start_tolerance.heading_deg
        tolerance = Tolerance(metres, math.radians(degrees))
        return {"start": self.start.pose, "max_steps": self.max_steps, "start_tolerance": tolerance}


class CircleTable(Settings):
    x: Coordinate
    y: Coordinate
    radius: float = Field(0.1, gt=0)


class RewardsTable(Settings):
    goal: Reward = Rewards().goal
    out_of_bounds: Reward = Rewards().out_of_bounds
    step: Reward = Rewards().step
    timeout: Reward | None = None


class GoalTable(TaskTable):
    usual_agent = "ram-adaptive"
    kind: Literal["goal"] = "goal"
    goal: CircleTable
    rewards: RewardsTable = RewardsTable()
    max_steps_once_known: Steps | None = None

    def build(self) -> GoalTask:
        return GoalTask(
            goal=Goal(**self.goal.model_dump()),
            rewards=Rewards(**self.rewards.model_dump(exclude={"timeout"})),
            max_steps_once_known=self.max_steps_once_known,
            timeout_reward=self.rewards.timeout,
            **self._common(),
        )

    def check(self, arena: Arena, actions: Mapping[str, object]) -> None:
        super().check(arena, actions)
        with blaming("task.goal: "):
            arena.require_inside(self.goal.x, self.goal.y)
        if self.build().ending_at(arena, self.start.pose):
            raise UserError("task.start: it lies within the goal; move one, or shrink goal.radius")


class LampTable(Settings):
    x: Coordinate
    y: Coordinate
    reach: Length
    reach_y: Length | None = None


class ReflexTable(Settings):
    retreat: MoveTable
    threshold: float = Field(0.8, gt=0, le=1)
    sensors: list[Annotated[int, Field(ge=0)]] | None = None
    reward: Reward = -1.0
    discount: Discount = 0.1


class LightTable(TaskTable):
    usual_agent = "dyna-qs"
    kind: Literal["light"]
    max_steps: Steps = 10_000
    light: LampTable
    reflex: ReflexTable
    turns_deg: dict[str, Annotated[float, Field(ge=-180, le=180)]] = Field({})
    discount: Discount = 0.9
    near_reward: float = Field(0.6, ge=0, lt=1)
    steps_once_near: int = Field(50, ge=0)

    def build(self) -> LightTask:
        light, reflex = self.light, self.reflex
        return LightTask(
            light=(light.x, light.y),
            reach=(light.reach, light.reach_y or light.reach),
            reflex=Reflex(reflex.retreat.named(REFLEX), **reflex.model_dump(exclude={"retreat"})),
            turns={name: math.radians(degrees) for name, degrees in self.turns_deg.items()},
            **self.model_dump(include={"discount", "near_reward", "steps_once_near"}),
            **self._common(),
        )

    def check(self, arena: Arena, actions: Mapping[str, object]) -> None:
        super().check(arena, actions)
        if REFLEX in actions:
            raise UserError(f"actions: the name {REFLEX!r} is the reflex's own; choose another")
        for name in self.turns_deg.keys() - actions.keys():
            raise UserError(f"task.turns_deg: no action is {name!r}; {suggest(name, actions)}")


class TrackTable(TaskTable):
    usual_agent = "ram-naive"
    kind: Literal["track"]
    max_steps: Steps = 10_000
    start_tolerance: ToleranceTable = ToleranceTable(metres=0.03)
    locations: int = Field(ge=2, le=2000)
    spacing: Length
    goal_seconds: float = Field(gt=0, le=600)
    tick_seconds: float = Field(0.1, ge=1e-6)

    def build(self) -> TrackTask:
        own = {"locations", "spacing", "goal_seconds", "tick_seconds"}
        return TrackTask(**self.model_dump(include=own), **self._common())

    def check(self, arena: Arena, actions: Mapping[str, object]) -> None:
        super().check(arena, actions)
        with blaming("task.locations: the track's end at "):
            arena.require_inside(self.start.x + self.locations * self.spacing, self.start.y)


KINDS: dict[str, type[TaskTable]] = {"goal": GoalTable, "light": LightTable, "track": TrackTable}


def task_table(data: Mapping[str, Any]) -> TaskTable:
    if (kind := str(data.get("kind", "goal"))) not in KINDS:
        raise UserError(f"task.kind: there is no such kind; {suggest(kind, KINDS)}")
    return validate(KINDS[kind], data, "task")
