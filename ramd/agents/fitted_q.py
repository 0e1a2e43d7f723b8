"""Tree-based fitted Q iteration (Ernst, Geurts and Wehenkel, 2005), as in thesis section 3.3.2.

After each episode, Q is fitted afresh to all steps so far, by repeated regression:

    Q_n(s, a) = the fit of  r + gamma * max Q_n-1(s', .)

Each action has a forest of extremely randomized trees. Growing them for every n is slow and need
not converge, so they are grown `regrowths` times, and in between only their leaves are refitted.
"""

from collections.abc import Generator, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from pydantic import Field
from scipy import sparse

from ramd.agents.choosing import lots, mostly_best
from ramd.agents.options import Chance, Discount, chosen_terrain
from ramd.interfaces import Agent, Policy, Settings
from ramd.interfaces.insight import Explained, Values
from ramd.world.arena import Floats
from ramd.world.errors import UserError
from ramd.world.grid import Grid
from ramd.world.pose import Pose
from ramd.world.steps import Step
from ramd.world.tasks import Problem
from ramd.world.terrain import TerrainMap

_Features = NDArray[np.float32]


class FittedQSettings(Settings):
    discount: Discount = 0.98
    exploration: Chance = 0.1
    trees: int = Field(10, ge=1, le=1000)
    leaf_size: int = Field(2, ge=1, le=1_000_000)
    iterations: int = Field(100, ge=1, le=10_000)
    regrowths: int = Field(2, ge=1, le=10_000)
    classifiers: list[str] | None = None  # Their class is a feature. [] leaves it out.


def _features(terrain: TerrainMap, poses: ArrayLike) -> _Features:
    x, y, heading = np.reshape(poses, (-1, 3)).T
    floors = terrain.at(x, y)[:, None] == np.arange(1, terrain.count)
    return np.column_stack([x, y, np.cos(heading), np.sin(heading), floors]).astype(np.float32)


@dataclass(frozen=True, eq=False)
class _Forest:
    trees: Sequence[Any]
    values: Floats  # Of each node of each tree, end to end.

    def leaves(self, features: _Features) -> NDArray[np.intp]:
        """[point, tree]: the node that it reaches."""
        starts = accumulate((tree.node_count for tree in self.trees), initial=0)
        return np.transpose(
            [t.apply(features) + at for t, at in zip(self.trees, starts, strict=False)]
        )

    def reached(self, features: _Features) -> sparse.csr_array:
        """[point, node]: an equal share in each of its leaves."""
        leaves, nodes = self.leaves(features), sum(tree.node_count for tree in self.trees)
        rows = np.arange(0, leaves.size + 1, len(self.trees))
        shares = np.full(leaves.size, 1 / len(self.trees))
        return sparse.csr_array((shares, leaves.ravel(), rows), (len(features), nodes))

    def predict(self, features: _Features) -> Floats:
        return np.asarray(self.values[self.leaves(features)].mean(axis=1))


class FittedQ(Agent):
    settings_type = FittedQSettings

    def __init__(self, settings: FittedQSettings, problem: Problem, seed: int) -> None:
        try:
            from sklearn.tree import ExtraTreeRegressor
        except ImportError:
            raise UserError(
                "name: fitted-q needs an extra; run `pip install scikit-learn` beside ramd"
            ) from None
        self._settings, self._seed, self._regressor = settings, seed, ExtraTreeRegressor
        self._terrain = chosen_terrain(settings.classifiers, problem)
        self._steps: list[Step] = []
        self._in_past_episodes = self._fitted = 0
        self._forests: dict[str, _Forest] = {}

    def learn(self, steps: Sequence[Step]) -> None:
        for step in steps:
            if self._steps and self._steps[-1].episode != step.episode:
                self._in_past_episodes = len(self._steps)
            self._steps.append(step)
            if step.is_last:
                self._in_past_episodes = len(self._steps)

    def plan(self, problem: Problem) -> Generator[None, None, Policy]:
        if self._fitted != (count := self._in_past_episodes):
            self._forests = yield from self._fit(self._steps[:count])
            self._fitted = count
        chance, actions = self._settings.exploration, list(problem.actions)
        return _Mostly(self._terrain, self._forests, actions, chance, self._seed, len(self._steps))

    def _fit(self, steps: Sequence[Step]) -> Generator[None, None, dict[str, _Forest]]:
        settings = self._settings
        before = _features(self._terrain, [step.before for step in steps])
        after = _features(self._terrain, [step.after for step in steps])
        rewards, carry = np.transpose([(s.reward, s.discount * settings.discount) for s in steps])
        taken = np.array([step.action for step in steps])
        rows = {action: taken == action for action in np.unique(taken).tolist()}
        rng, targets = np.random.RandomState((self._seed + len(steps)) % 2**32), rewards
        for _ in range(settings.regrowths):
            forests, averages, landings = {}, {}, {}
            for action, mine in rows.items():
                trees = []
                for _ in range(settings.trees):
                    tree = self._regressor(min_samples_leaf=settings.leaf_size, random_state=rng)
                    trees.append(tree.fit(before[mine], targets[mine], check_input=False).tree_)
                    yield
                forest = forests[action] = _Forest(trees, np.empty(0))
                members = forest.reached(before[mine]).T.tocsr()
                averages[action] = members.multiply(1 / members.sum(1).clip(1e-9)[:, None]).tocsr()
                landings[action] = forest.reached(after)
            for _ in range(-(-settings.iterations // settings.regrowths)):
                leaves = {action: averages[action] @ targets[mine] for action, mine in rows.items()}
                targets = rewards + carry * np.max([landings[a] @ leaves[a] for a in rows], axis=0)
                yield
        return {action: _Forest(forests[action].trees, leaves[action]) for action in rows}


@dataclass(frozen=True, eq=False)
class _Mostly(Explained):
    terrain: TerrainMap
    forests: dict[str, _Forest]
    actions: list[str]
    chance: float
    seed: int
    experience: int

    def act(self, pose: Pose, newest: Step | None) -> str:
        rng, features = lots(self.seed, self.experience, pose), _features(self.terrain, pose)
        q = [self.forests[a].predict(features)[0] if a in self.forests else 0 for a in self.actions]
        return mostly_best(self.actions, np.array(q), self.chance, rng)

    def intend(self, pose: Pose) -> tuple[str, None]:
        return replace(self, chance=0).act(pose, None), None

    def value_table(self) -> Values | None:
        grid = Grid(self.terrain.bounds, 40, 30, 8)
        poses = np.stack(np.broadcast_arrays(*grid.nodes(), grid.angles()), axis=-1)
        q = [forest.predict(_features(self.terrain, poses)) for forest in self.forests.values()]
        return Values(np.max(q, axis=0).reshape(grid.shape), grid.bounds) if q else None
