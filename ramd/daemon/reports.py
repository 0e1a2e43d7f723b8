"""What the daemon says about itself: info, health and the robot's pose."""

import math
import time

import trio

from ramd import __version__
from ramd.daemon.modes import ACCEPTS, ALWAYS_ACCEPTED
from ramd.daemon.parts import Parts
from ramd.daemon.stepper import Stepper
from ramd.messages.events import HealthEvent, InfoEvent, ModelEvent, PoseEvent
from ramd.world.tasks import goal_of

HEALTH_SECONDS = 0.5  # Its acknowledgement is also what shows a frozen broker in time.
POSE_SECONDS = 0.1
_DRIVERS = ("robot", "driver"), ("camera", "driver"), ("pose", "source")


class Reporter:
    def __init__(self, parts: Parts, stepper: Stepper) -> None:
        self._parts, self._stepper = parts, stepper
        self._pose_hz = self._frame_hz = 0.0
        self._described = parts.problem, parts.setup.settings

    def info(self) -> InfoEvent:
        problem, setup = self._parts.problem, self._parts.setup
        settings, goal = setup.settings, problem and goal_of(problem)
        maps = problem.terrain if problem else {}
        return InfoEvent(
            version=__version__,
            actions=settings["actions"],
            task=settings["task"] | {"goal": goal._asdict()} if goal else settings["task"],
            terrain={name: each.present for name, each in maps.items()},
            arena=settings["arena"],
            robot={key: settings["robot"][key] for key in ("radius", "max_move_metres")},
            drivers={name: settings[name][key] for name, key in _DRIVERS if settings[name]},
            notes=list(setup.notes),
            accepts={mode: sorted(names | ALWAYS_ACCEPTED) for mode, names in ACCEPTS.items()},
            web=self._parts.web_url,
        )

    def report_info(self) -> None:
        """If it has changed."""
        if (now := (self._parts.problem, self._parts.setup.settings)) != self._described:
            self._described = now
            self._parts.state.emit(self.info())

    def health(self) -> HealthEvent:
        parts = self._parts
        return HealthEvent(
            timestamp=round(time.time(), 3),
            faults=parts.faults(),
            pose_hz=round(self._pose_hz, 1),
            frame_hz=round(self._frame_hz, 1) if parts.capture else None,
            pose_age_ms=_milliseconds(trio.current_time() - parts.tracker.newest.captured_at),
            plan_ms=_milliseconds(parts.learner.plan_seconds),
            decision_ms=_milliseconds(self._stepper.decision_seconds),
            battery_volts=parts.drive.senses.battery_volts,
            battery_percent=parts.drive.senses.battery_percent,
        )

    async def report_health(self) -> None:
        parts = self._parts
        while True:
            started, poses, frames = trio.current_time(), parts.tracker.sightings, self._frames()
            await trio.sleep(HEALTH_SECONDS)
            elapsed = trio.current_time() - started
            self._pose_hz = (parts.tracker.sightings - poses) / elapsed
            self._frame_hz = (self._frames() - frames) / elapsed
            parts.state.emit(self.health())
            self.report_info()  # A run that ends takes its own goal and maps with it.
            parts.state.changes.notify()  # Losing sight of the robot is only time passing.

    def model(self) -> ModelEvent:
        learner = self._parts.learner
        is_exploring, facts = learner.report
        return ModelEvent(run=learner.run_id, exploring=is_exploring, facts=dict(facts))

    async def report_models(self) -> None:
        learner = self._parts.learner
        while True:
            last = learner.run_id, learner.report
            await self._parts.state.changes.wait_until(
                lambda: (learner.run_id, learner.report) != last  # noqa: B023
            )
            self._parts.state.emit(self.model())

    async def report_poses(self) -> None:
        reported_at = -math.inf
        while True:
            pose, reported_at = await self._parts.tracker.wait_sighting(reported_at)
            self._parts.state.emit(PoseEvent.of(pose))
            await trio.sleep(POSE_SECONDS)

    def _frames(self) -> int:
        return self._parts.capture.frames if self._parts.capture else 0


def _milliseconds(seconds: float | None) -> float | None:
    return round(seconds * 1e3, 2) if seconds is not None and math.isfinite(seconds) else None
