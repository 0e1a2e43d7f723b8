"""A policy that is given, and learns nothing: the "known policy" of thesis section 4.3.1."""

from collections.abc import Generator, Sequence

from ramd.agents.options import chosen_terrain, require_action
from ramd.interfaces import Agent, Policy, Report, Settings
from ramd.interfaces.insight import Explained
from ramd.world.errors import UserError
from ramd.world.pose import Pose
from ramd.world.steps import Step
from ramd.world.tasks import Problem
from ramd.world.track import TrackTask


class FixedSettings(Settings):
    actions: list[str] | None = None  # One for everywhere, or one for each class of floor.
    classifiers: list[str] | None = None


class Fixed(Agent, Explained):
    settings_type = FixedSettings

    def __init__(self, settings: FixedSettings, problem: Problem, seed: int) -> None:
        self._terrain, self._task = chosen_terrain(settings.classifiers, problem), problem.task
        if not settings.actions:
            raise UserError("actions: missing; list one, or one for each class of floor")
        self._actions = settings.actions
        for name in self._actions:
            require_action("actions", name, problem)
        if 1 < len(self._actions) < self._terrain.count:
            raise UserError(f"actions: list one, or one for each of {self._terrain.count} classes")

    def learn(self, steps: Sequence[Step]) -> None:
        pass

    def plan(self, problem: Problem) -> Generator[None, None, Policy]:
        yield from ()
        return self

    def report(self) -> Report:
        return Report(is_exploring=False)

    def act(self, pose: Pose, newest: Step | None) -> str:
        if isinstance(self._task, TrackTask):
            pose = self._task.middle_of(self._task.location(pose))
        return self._actions[int(self._terrain.of(*pose)) % len(self._actions)]
