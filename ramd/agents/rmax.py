"""R-max (Brafman and Tennenholtz, 2002), the baseline of thesis section 3.3.1.

Every node of the grid is a state of its own. A state and action is worth the most that anything
can be until it has been tried `known_after` times. Its model is then fixed, as in the original,
and equation 1.1 of the thesis is solved again.
"""

from collections import defaultdict
from collections.abc import Generator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from pydantic import Field

from ramd.agents.choosing import best_of, lots
from ramd.agents.options import Discount, GridSettings, table_grid
from ramd.interfaces import Agent, Policy, Report, Settings
from ramd.interfaces.insight import Explained, Values
from ramd.mdp import MDP, Choice
from ramd.world.grid import Grid
from ramd.world.pose import Pose
from ramd.world.steps import Step
from ramd.world.tasks import Problem

_Node = tuple[int, int, int]
_Pair = tuple[_Node, str]
LONGEST_HORIZON = 1000


class RmaxSettings(Settings):
    known_after: int = Field(4, ge=1)
    discount: Discount = 1.0
    grid: GridSettings | None = None


class Rmax(Agent):
    settings_type = RmaxSettings
    lags = False  # It seldom has to plan, and a step that changes the plan matters at once.

    def __init__(self, settings: RmaxSettings, problem: Problem, seed: int) -> None:
        self._settings, self._seed = settings, seed
        self._grid = table_grid(settings.grid, problem)
        self._tries: defaultdict[_Pair, list[Step]] = defaultdict(list)
        self._known: dict[_Pair, Choice[_Node]] = {}
        self._experience = 0
        self._table: _Table | None = None

    def learn(self, steps: Sequence[Step]) -> None:
        self._experience += len(steps)
        for step in steps:
            if (pair := (self._grid.node_of(step.before), step.action)) in self._known:
                continue
            self._tries[pair].append(step)
            if len(self._tries[pair]) == self._settings.known_after:
                self._known[pair] = self._average(self._tries.pop(pair))

    def plan(self, problem: Problem) -> Generator[None, None, Policy]:
        yield
        table = self._table
        if table is None or table.problem is not problem or table.known != len(self._known):
            table = self._table = _Table(problem, len(self._known), self._solve(problem))
        return _Greedy(self._grid, table, self._seed, self._experience)

    def report(self) -> Report:
        if self._table is None:
            return Report()
        pairs = int(np.prod(self._grid.shape)) * len(self._table.problem.actions)
        known = len(self._known)
        is_exploring = not known or len(self._table.q) > known
        return Report(is_exploring, {"known_pairs": known, "pairs": pairs})

    def _average(self, steps: Sequence[Step]) -> Choice[_Node]:
        """The task's own discount is a chance of going on."""
        chances = defaultdict[_Node, float](float)
        for step in steps:
            if step.discount:
                chances[self._grid.node_of(step.after)] += step.discount / len(steps)
        return Choice(sum(step.reward for step in steps) / len(steps), chances)

    def _solve(self, problem: Problem) -> dict[_Pair, float]:
        nodes = dict.fromkeys(
            node for pair, choice in self._known.items() for node in (pair[0], *choice.chances)
        )
        hope = Choice[_Node](problem.task.highest_value, {})
        choices = {(n, a): self._known.get((n, a), hope) for n in nodes for a in problem.actions}
        # Undiscounted, a trap has no finite value. The time limit gives it one.
        horizon = min(problem.task.max_steps, LONGEST_HORIZON)
        return MDP(choices).solve(self._settings.discount, 1e-7, horizon=horizon).q


@dataclass(frozen=True, eq=False)
class _Table:
    problem: Problem
    known: int
    q: Mapping[_Pair, float]


@dataclass(frozen=True, eq=False)
class _Greedy(Explained):
    grid: Grid
    table: _Table
    seed: int
    experience: int

    def act(self, pose: Pose, newest: Step | None) -> str:
        problem, node = self.table.problem, self.grid.node_of(pose)
        q = [self.table.q.get((node, a), problem.task.highest_value) for a in problem.actions]
        return best_of(list(problem.actions), np.array(q), lots(self.seed, self.experience, pose))

    def value_table(self) -> Values:
        values = np.full(self.grid.shape, np.nan)
        for (node, _), value in self.table.q.items():
            values[node] = np.fmax(values[node], value)
        return Values(values, self.grid.bounds)
