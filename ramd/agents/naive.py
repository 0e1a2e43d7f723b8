"""Fong's naive algorithm (1995), as in thesis section 4.3.1.

On a track, every action leads to the same next location, so each cluster of locations is a bandit.
Each action is tried `known_after` times in each cluster, and from then on the one with the best
mean reward is taken. The policy changes only between traversals. With no clusters, each location
is one of its own.
"""

from collections.abc import Generator, Sequence
from dataclasses import dataclass

import numpy as np
from pydantic import Field

from ramd.agents.options import chosen_terrain
from ramd.interfaces import Agent, Policy, Report, Settings
from ramd.interfaces.insight import Explained
from ramd.world.pose import Pose
from ramd.world.steps import Step
from ramd.world.tasks import Problem
from ramd.world.track import TrackTask


class BanditSettings(Settings):
    known_after: int = Field(1, ge=1)


class NaiveSettings(BanditSettings):
    classifiers: list[str] = Field([])  # Their classes are the clusters. Left out: no clusters.


class Bandits(Agent):
    """The algorithm itself, for whichever clusters a subclass puts in `_clusters`."""

    tasks = ("track",)

    def __init__(self, settings: BanditSettings, problem: Problem[TrackTask], seed: int) -> None:
        self._known_after, self._task = settings.known_after, problem.task
        self._actions = {name: index for index, name in enumerate(problem.actions)}
        self._clusters = np.arange(self._task.locations)
        self._tries = np.zeros((self._task.locations, len(self._actions)), int)
        self._rewards = np.zeros(self._tries.shape)
        self._traversal: list[Step] = []
        self._is_exploring = True

    def learn(self, steps: Sequence[Step]) -> None:
        for step in steps:
            if self._traversal and self._traversal[-1].episode != step.episode:
                self._end_traversal()
            self._traversal.append(step)
            if step.is_last:
                self._end_traversal()

    def _end_traversal(self) -> None:
        steps, self._traversal = self._traversal, []
        self._take_in(steps)

    def _take_in(self, traversal: Sequence[Step]) -> None:
        for step in traversal:
            entry = self._clusters[self._task.location(step.before)], self._actions[step.action]
            self._tries[entry] += 1
            self._rewards[entry] += step.reward

    def plan(self, problem: Problem[TrackTask]) -> Generator[None, None, Policy]:
        yield from ()
        names = list(problem.actions)
        allowed = [self._actions[name] for name in names]
        tries, rewards = self._tries[:, allowed], self._rewards[:, allowed]
        is_known = tries.min(axis=1) >= self._known_after
        self._is_exploring = not is_known[self._clusters].all()
        best, chosen = (rewards / tries.clip(1)).argmax(axis=1), []
        for cluster in self._clusters:
            action = best[cluster] if is_known[cluster] else tries[cluster].argmin()
            tries[cluster, action] += 1  # So that the cluster's next location tries another.
            chosen.append(names[action])
        return ByLocation(self._task, tuple(chosen))

    def report(self) -> Report:
        return Report(self._is_exploring, {"clusters": self._clusters.tolist()})


class Naive(Bandits):
    settings_type = NaiveSettings

    def __init__(self, settings: NaiveSettings, problem: Problem[TrackTask], seed: int) -> None:
        super().__init__(settings, problem, seed)
        if settings.classifiers:
            middles = np.transpose([self._task.middle_of(each) for each in self._clusters.tolist()])
            classes = chosen_terrain(settings.classifiers, problem).of(*middles)
            self._clusters = np.unique(classes, return_inverse=True)[1]


@dataclass(frozen=True)
class ByLocation(Explained):
    task: TrackTask
    actions: tuple[str, ...]

    def act(self, pose: Pose, newest: Step | None) -> str:
        return self.actions[min(self.task.location(pose), len(self.actions) - 1)]
