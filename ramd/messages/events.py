"""What the daemon announces."""

import math
from enum import StrEnum
from typing import Any, ClassVar, Self

from pydantic import BaseModel, ConfigDict

from ramd.world.pose import Pose, wrap
from ramd.world.steps import Episode, Result, Step


class Mode(StrEnum):
    IDLE = "idle"
    RUNNING = "running"
    RESETTING = "resetting"
    WAITING = "waiting"
    PAUSED = "paused"
    HALTED = "halted"


class Event(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False, defer_build=True)
    topic: ClassVar[str]
    retained: ClassVar[bool] = False
    qos: ClassVar[int] = 1


class StateEvent(Event):
    """The mode, and why. It is sent on every change."""

    topic, retained = "state", True
    mode: Mode
    reason: str | None
    run: int | None
    episode: int
    step: int
    agent: str


class InfoEvent(Event):
    """The set-up in use. It is sent on every change."""

    topic, retained = "info", True
    version: str
    actions: dict[str, dict[str, float]]
    task: dict[str, Any] | None
    terrain: dict[str, int]
    arena: dict[str, Any] | None
    robot: dict[str, float]
    drivers: dict[str, str]
    notes: list[str]
    accepts: dict[Mode, list[str]]
    web: str | None


class ModelEvent(Event):
    """What the agent says of its model. It is sent on every change."""

    topic, retained = "model", True
    run: int | None
    exploring: bool
    facts: dict[str, Any]


class HealthEvent(Event):
    """Faults, rates and delays, twice a second."""

    topic, retained = "health", True
    timestamp: float
    faults: dict[str, str]
    pose_hz: float
    frame_hz: float | None
    pose_age_ms: float | None
    plan_ms: float | None
    decision_ms: float | None
    battery_volts: float | None
    battery_percent: int | None


class PoseEvent(Event):
    """Where the robot was seen, at most 10 times a second."""

    topic, qos = "pose", 0
    x: float
    y: float
    heading_deg: float

    @classmethod
    def of(cls, pose: Pose) -> Self:
        heading = math.degrees(wrap(pose.heading))
        return cls(x=round(pose.x, 6), y=round(pose.y, 6), heading_deg=round(heading, 4))

    @property
    def pose(self) -> Pose:
        return Pose(self.x, self.y, wrap(math.radians(self.heading_deg)))


class StepEvent(Event):
    """One action and its outcome, once that is on disk."""

    topic = "step"
    run: int
    episode: int
    step: int
    action: str
    reward: float
    before: PoseEvent
    after: PoseEvent

    @classmethod
    def of(cls, run: int, step: Step) -> Self:
        return cls(
            run=run,
            episode=step.episode,
            step=step.number,
            action=step.action,
            reward=step.reward,
            before=PoseEvent.of(step.before),
            after=PoseEvent.of(step.after),
        )


class EpisodeEvent(Event):
    """How an episode ended."""

    topic = "episode"
    run: int
    episode: int
    steps: int
    reward: float
    result: Result

    @classmethod
    def of(cls, run: int, episode: Episode) -> Self:
        number, steps, reward, result = episode
        return cls(run=run, episode=number, steps=steps, reward=reward, result=result)
