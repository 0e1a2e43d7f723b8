"""An agent that learns how far each action turns the robot, and steers straight for the goal."""

import math
from collections.abc import Generator, Sequence
from dataclasses import dataclass

from pydantic import Field

from ramd.plugin import Agent, GoalTask, Policy, Pose, Problem, Report, Settings, Step, wrap


class GreedySettings(Settings):  # The keys of [agent].
    known_after: int = Field(2, ge=1)


class Greedy(Agent):
    settings_type = GreedySettings
    tasks = ("goal",)

    def __init__(self, settings: GreedySettings, problem: Problem[GoalTask], seed: int) -> None:
        self.known_after = settings.known_after
        self.tries = dict.fromkeys(problem.actions, 0)
        self.turns = dict.fromkeys(problem.actions, 0.0)

    def learn(self, steps: Sequence[Step]) -> None:
        for step in steps:
            self.tries[step.action] += 1
            self.turns[step.action] += step.outcome.turn

    def plan(self, problem: Problem[GoalTask]) -> Generator[None, None, Policy]:
        yield  # A longer plan yields every few milliseconds, so that it can be cancelled.
        untried = [name for name in problem.actions if self.tries[name] < self.known_after]
        # A copy: the policy is in use while this agent goes on learning.
        turns = {name: self.turns[name] / (self.tries[name] or 1) for name in problem.actions}
        return Steering(problem.task, turns, min(untried, key=self.tries.__getitem__, default=None))

    def report(self) -> Report:
        return Report(min(self.tries.values()) < self.known_after, {"tries": dict(self.tries)})


@dataclass(frozen=True)
class Steering:
    task: GoalTask
    turns: dict[str, float]
    to_try: str | None

    def act(self, pose: Pose, newest: Step | None) -> str:
        bearing = math.atan2(self.task.goal.y - pose.y, self.task.goal.x - pose.x)
        wanted = wrap(bearing - pose.heading)
        return self.to_try or min(self.turns, key=lambda name: abs(self.turns[name] - wanted))
