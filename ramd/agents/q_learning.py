"""Q-learning (Watkins, 1989): equation 1 of Ribeiro and Hemerly.

    Q(x, a) += alpha * (r + gamma * max Q(x', .) - Q(x, a))

gamma is the agent's discount times the task's, so it can depend on the situation.
"""

from collections.abc import Generator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ramd.agents.choosing import lots, mostly_best
from ramd.agents.options import Chance, Discount, GridSettings, table_grid
from ramd.interfaces import Agent, Policy, Settings
from ramd.interfaces.insight import Explained, Values
from ramd.world.arena import Floats
from ramd.world.errors import UserError
from ramd.world.grid import Grid
from ramd.world.pose import Pose
from ramd.world.steps import Step
from ramd.world.tasks import Problem

MOST_ENTRIES = 2_000_000  # The table is copied for every policy.


class QLearningSettings(Settings):
    learning_rate: Discount = 0.9  # alpha
    discount: Discount = 1.0
    exploration: Chance = 0.2  # Of a random action.
    grid: GridSettings | None = None


class QLearning(Agent):
    settings_type = QLearningSettings
    lags = False

    def __init__(self, settings: QLearningSettings, problem: Problem, seed: int) -> None:
        self._settings, self._seed = settings, seed
        self._grid = table_grid(settings.grid, problem)
        self._actions = {name: index for index, name in enumerate(problem.actions)}
        if np.prod(self._grid.shape) * len(self._actions) > MOST_ENTRIES:
            raise UserError(f"grid: its table would have over {MOST_ENTRIES:,} entries")
        self._q = np.zeros((*self._grid.shape, len(self._actions)))
        self._experience = 0

    def learn(self, steps: Sequence[Step]) -> None:
        for step in steps:
            self._experience += 1
            self._update(step)

    def _update(self, step: Step) -> None:
        entry = (*self._grid.node_of(step.before), self._actions[step.action])
        self._q[entry] += self._settings.learning_rate * (self._target(step) - self._q[entry])

    def _target(self, step: Step) -> float:
        later = self._q[self._grid.node_of(step.after)].max()
        return step.reward + self._settings.discount * step.discount * float(later)

    def _exploration(self) -> float:
        return self._settings.exploration

    def plan(self, problem: Problem) -> Generator[None, None, Policy]:
        yield from ()
        q = self._q[..., [self._actions[name] for name in problem.actions]]
        chance = self._exploration()
        return _Mostly(self._grid, q, list(problem.actions), chance, self._seed, self._experience)


@dataclass(frozen=True, eq=False)
class _Mostly(Explained):
    """Greedy, but for a chance of a random action."""

    grid: Grid
    q: Floats
    actions: list[str]
    chance: float
    seed: int
    experience: int

    def act(self, pose: Pose, newest: Step | None) -> str:
        rng = lots(self.seed, self.experience, pose)
        return mostly_best(self.actions, self.q[self.grid.node_of(pose)], self.chance, rng)

    def intend(self, pose: Pose) -> tuple[str, None]:
        return replace(self, chance=0).act(pose, None), None

    def value_table(self) -> Values:
        return Values(self.q.max(axis=3), self.grid.bounds)
