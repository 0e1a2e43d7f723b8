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
    model_config = ConfigDict(frozen=True, allow_inf_nan=False)
    topic: ClassVar[str]
    retained: ClassVar[bool] = False


class StateEvent(Event):
    topic, retained = "state", True
    mode: Mode
    reason: str | None
    run: int | None
    episode: int
    step: int
    agent: str


class InfoEvent(Event):
    topic, retained = "info", True
    version: str
    actions: dict[str, dict[str, float]]
    task: dict[str, Any] | None
    terrain: dict[str, int]


class ModelEvent(Event):
    topic, retained = "model", True
    run: int | None
    exploring: bool
    facts: dict[str, Any]


class HealthEvent(Event):
    topic, retained = "health", True
    timestamp: float
    faults: dict[str, str]
    pose_hz: float
    frame_hz: float | None
    pose_age_ms: float | None
    plan_ms: float | None
    decision_ms: float | None
    battery_volts: float | None


class PoseEvent(Event):
    topic = "pose"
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
