"""What the agents with relocatable action models share: the planner, and acting on its plan."""

from abc import abstractmethod
from collections.abc import Generator, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Protocol, Self

import numpy as np
from pydantic import Field

from ramd.agents.choosing import best_of, lots
from ramd.agents.options import Discount, GridSettings
from ramd.agents.showing import expected_after, values_of
from ramd.interfaces import Agent, Policy, Report, Settings
from ramd.interfaces.insight import Explained, Fan, Values
from ramd.planning.board import Board
from ramd.planning.lookahead import Lookahead
from ramd.planning.model import ActionModel, Projection
from ramd.planning.planner import Planner, compile_kernels
from ramd.world.grid import Grid
from ramd.world.pose import Outcome, Pose
from ramd.world.steps import Step
from ramd.world.tasks import GoalTask, Problem
from ramd.world.terrain import Classes, TerrainMap


class Evidence(Protocol):
    """The outcomes of one action on one class of floor."""

    count: int

    def copy(self) -> Self: ...

    def add(self, outcome: Outcome) -> None: ...

    def model(self) -> ActionModel: ...


@dataclass(frozen=True, eq=False)
class Ledger:
    """The thesis's table t_C under one classifier. It never changes, so policies can share it."""

    terrain: TerrainMap
    blank: Evidence
    entries: Mapping[tuple[int, str], Evidence]

    def get(self, floor: int, action: str) -> Evidence:
        return self.entries.get((floor, action), self.blank)

    def plus(self, steps: Sequence[Step]) -> Self:
        changed: dict[tuple[int, str], Evidence] = {}
        floors = self.terrain.of(*np.reshape([step.before for step in steps], (-1, 3)).T)
        for floor, step in zip(floors.tolist(), steps, strict=True):
            pair = floor, step.action
            if pair not in changed:
                changed[pair] = self.get(*pair).copy()
            changed[pair].add(step.outcome)
        return replace(self, entries={**self.entries, **changed})


class Beliefs(Protocol):
    """An agent's whole model, as an immutable value."""

    def plus(self, steps: Sequence[Step]) -> Self: ...

    def about(self, floor: int, action: str) -> ActionModel | None:
        """None if it is unknown."""

    def leading(self) -> tuple[Mapping[str, TerrainMap], Ledger]:
        """The counts that it goes by, and the classifiers whose classes they are kept under."""


class OptimistSettings(Settings):
    known_after: int = Field(4, ge=1)  # The thesis's M.
    discount: Discount = 1.0
    projection: Projection = "interpolate"
    grid: GridSettings | None = None
    classifiers: list[str] | None = None  # Left out: all of them.


class Optimist(Agent):
    """Plans by equation 3.1, taking what is unknown to be worth the most that anything can be.

    Algorithm 1 restarts value iteration after every step. Only the fixed point matters, so this
    starts from the last one.
    """

    tasks = ("goal",)

    def __init__(self, settings: OptimistSettings, problem: Problem, seed: int) -> None:
        self._settings, self._seed = settings, seed
        self._terrain, self._beliefs = self._first_beliefs(problem)
        self._planned: tuple[Problem, Planner] | None = None
        self._experience = self._unknown = 0

    @abstractmethod
    def _first_beliefs(self, problem: Problem) -> tuple[Classes, Beliefs]: ...

    @classmethod
    def warm_up(cls) -> None:
        compile_kernels()

    def learn(self, steps: Sequence[Step]) -> None:
        self._beliefs = self._beliefs.plus(steps)
        self._experience += len(steps)

    def plan(self, problem: Problem[GoalTask]) -> Generator[None, None, Policy]:
        settings = self._settings
        if self._planned is None or self._planned[0] is not problem:
            self._planned = problem, Planner(self._board(problem), settings.projection)
        planner = self._planned[1]
        hope = ActionModel.worth(planner.board.highest_value)
        floors = range(self._terrain.count)
        model = [[self._beliefs.about(f, a) or hope for a in problem.actions] for f in floors]
        unknown = sum(model[floor].count(hope) for floor in planner.board.floors)
        if unknown < self._unknown:  # Optimism has gone, and values are slow to fall.
            planner.restart()
        self._unknown = unknown
        yield from planner.solve(model)
        lookahead = Lookahead(problem, planner.board, planner.values(), settings.projection)
        return _Greedy(self._terrain, self._beliefs, hope, lookahead, self._seed, self._experience)

    def report(self) -> Report:
        return Report(self._unknown > 0, {"unknown_pairs": self._unknown})

    def _board(self, problem: Problem[GoalTask]) -> Board:
        size, bounds = self._settings.grid, problem.arena.bounds
        grid = size.over(bounds) if size else Grid.fitting(bounds)
        return Board.lay(problem.task, problem.arena, self._terrain, grid, self._settings.discount)


@dataclass(frozen=True, eq=False)
class _Greedy(Explained):
    terrain: Classes
    beliefs: Beliefs
    hope: ActionModel
    lookahead: Lookahead
    seed: int
    experience: int

    def act(self, pose: Pose, newest: Step | None) -> str:
        return self._choose(pose, newest)[0]

    def intend(self, pose: Pose) -> tuple[str, Pose | None]:
        action, model = self._choose(pose, None)
        return action, expected_after(pose, model)

    def value_table(self) -> Values:
        return values_of(self.lookahead)

    def fans(self) -> Iterator[Fan]:
        maps, ledger = self.beliefs.leading()
        for floor, key in ledger.terrain.classes_in(list(maps.values())).items():
            classes = dict(zip(maps, key, strict=True))
            for action in self.lookahead.problem.actions:
                evidence = ledger.get(floor, action)
                model = evidence.model() if evidence.count else self.hope
                yield Fan(classes, action, evidence.count, model.offsets, model.weights)

    def _choose(self, pose: Pose, newest: Step | None) -> tuple[str, ActionModel]:
        beliefs = self.beliefs.plus([newest]) if newest else self.beliefs
        floor, actions = int(self.terrain.of(*pose)), list(self.lookahead.problem.actions)
        models = [beliefs.about(floor, action) or self.hope for action in actions]
        rng = lots(self.seed, self.experience + (newest is not None), pose)
        action = best_of(actions, self.lookahead.q(pose, models), rng)
        return action, models[actions.index(action)]
