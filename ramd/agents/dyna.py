"""Dyna-Q (Sutton, 1990) and Dyna-QS, both from equation 2 of Ribeiro and Hemerly:

    Q(x, a) += alpha * sigma(x, a) * (r + gamma * max Q(x', .) - Q(x, a) + K(x, a))

Dyna-Q has sigma 1 at the step's own state and action, and 0 elsewhere. Dyna-QS gives the four
nearest states a share too (equation 3), and may correct it by the slope of Q: K = (x - x_t) * D
(equation 4). After each step, some earlier ones are replayed, never with spreading.

In the paper's protocol, an episode is a phase. Only the first spreads, and after the second the
table is fixed and the robot keeps a little action noise.
"""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from ramd.agents.options import Chance
from ramd.agents.q_learning import QLearning, QLearningSettings
from ramd.interfaces import Report
from ramd.world.arena import Floats
from ramd.world.jit import kernel
from ramd.world.light import LightTask
from ramd.world.steps import Step
from ramd.world.tasks import Problem

_INSTANCE = np.dtype(
    [(name, np.int64) for name in ("before", "action", "after")]
    + [(name, np.float64) for name in ("reward", "discount")]
)


class DynaSettings(QLearningSettings):
    replays: int = Field(40, ge=0, le=100_000)
    training_episodes: int | None = Field(None, ge=1)  # Left out: 2 for `light`, else all.
    action_noise: Chance = 0.1  # Once training is over.


class DynaQsSettings(DynaSettings):
    spread: Chance = 1.0
    spread_decay: Chance = 1.0  # Each step multiplies the spread by this.
    spread_episodes: int = Field(1, ge=0)
    derivative: bool = False


class DynaQ(QLearning):
    settings_type = DynaSettings
    _settings: DynaSettings

    def __init__(self, settings: DynaSettings, problem: Problem, seed: int) -> None:
        super().__init__(settings, problem, seed)
        usual = 2 if isinstance(problem.task, LightTask) else np.inf
        self._training = settings.training_episodes or usual
        self._episodes_done = 0
        self._rng = np.random.default_rng(seed)
        self._instances, self._stored = np.empty(1024, _INSTANCE), 0

    @classmethod
    def warm_up(cls) -> None:
        _replay(np.zeros((1, 1)), np.zeros(1, _INSTANCE), 1.0)

    def report(self) -> Report:
        is_training = self._episodes_done < self._training
        return Report(is_training, {"phase": self._episodes_done + 1, "training": is_training})

    def _exploration(self) -> float:
        is_training = self._episodes_done < self._training
        return self._settings.exploration if is_training else self._settings.action_noise

    def _update(self, step: Step) -> None:
        self._episodes_done = step.episodes_done
        if step.episode > self._training:
            return
        settings, (heading, row, column) = self._settings, self._grid.node_of(step.before)
        plane, target = self._q[heading, :, :, self._actions[step.action]], self._target(step)
        for cell, sigma, k in [((row, column), 1.0, 0.0), *self._spread(plane, row, column, step)]:
            plane[cell] += settings.learning_rate * sigma * (target - plane[cell] + k)
        self._store(step)
        replayed = self._instances[self._rng.integers(self._stored, size=settings.replays)]
        _replay(self._q.reshape(-1, len(self._actions)), replayed, settings.learning_rate)

    def _spread(
        self, plane: Floats, row: int, column: int, step: Step
    ) -> Iterator[tuple[tuple[int, int], float, float]]:
        """The other cells that share in a step, each with its sigma and K."""
        yield from ()

    def _store(self, step: Step) -> None:
        if self._stored == len(self._instances):
            self._instances = np.tile(self._instances, 2)
        nodes = self._grid.node_of(step.before), self._grid.node_of(step.after)
        before, after = np.ravel_multi_index(tuple(zip(*nodes, strict=True)), self._grid.shape)
        discount = self._settings.discount * step.discount
        action = self._actions[step.action]
        self._instances[self._stored] = before, action, after, step.reward, discount
        self._stored += 1


class DynaQs(DynaQ):
    settings_type = DynaQsSettings
    _settings: DynaQsSettings

    def _spread(
        self, plane: Floats, row: int, column: int, step: Step
    ) -> Iterator[tuple[tuple[int, int], float, float]]:
        settings = self._settings
        if step.episode > settings.spread_episodes:
            return
        sigma = settings.spread * settings.spread_decay ** (self._experience - 1)
        for up, right in (1, 0), (0, 1):
            sides = {way: (row + way * up, column + way * right) for way in (-1, 1)}
            sides = {
                w: c for w, c in sides.items() if min(c) >= 0 and np.less(c, plane.shape).all()
            }
            # A central difference, or a one-sided one at the grid's edge.
            low, high = (plane[sides.get(way, (row, column))] for way in (-1, 1))
            slope = (high - low) / max(len(sides), 1) if settings.derivative else 0
            yield from ((cell, sigma, way * slope) for way, cell in sides.items())


@kernel
def _replay(q: Floats, instances: NDArray[np.void], learning_rate: float) -> None:
    """Equation 1, for each instance in turn."""
    for each in instances:
        target = each["reward"] + each["discount"] * q[each["after"]].max()
        entry = each["before"], each["action"]
        q[entry] += learning_rate * (target - q[entry])
