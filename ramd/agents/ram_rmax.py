"""RAM-Rmax: algorithm 1 and equation 3.1 of Leffler's thesis (2009).

Outcomes are counted for each class of floor and each action, and are relocated to wherever that
class lies. A pair tried fewer than `known_after` times is taken to be worth the most that anything
can be, which draws the robot to it. Algorithm 1 restarts value iteration after every step; only
the fixed point matters, so this starts from the last one.
"""

from collections.abc import Generator, Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from pydantic import Field, model_validator

from ramd.interfaces import Agent, Policy, Settings
from ramd.planning.board import Board
from ramd.planning.lookahead import Lookahead
from ramd.planning.model import ActionModel, Projection
from ramd.planning.planner import Planner, compile_kernels
from ramd.planning.tally import Tally
from ramd.world.errors import UserError, suggest
from ramd.world.grid import Grid
from ramd.world.pose import Pose
from ramd.world.steps import Step
from ramd.world.tasks import Problem
from ramd.world.terrain import TerrainMap

MOST_STATES = 25_000_000  # The planner and two policies take 16 bytes a state.

_Pair = tuple[int, str]  # class, action


class GridSettings(Settings):
    columns: int = Field(ge=2, le=1000)
    rows: int = Field(ge=2, le=1000)
    headings: int = Field(ge=4, le=360)

    @model_validator(mode="after")
    def _fits_in_memory(self) -> Self:
        if (states := self.columns * self.rows * self.headings) > MOST_STATES:
            raise ValueError(f"{states:,} states are over the limit of {MOST_STATES:,} (400 MB)")
        return self


class RamRmaxSettings(Settings):
    known_after: int = Field(4, ge=1)  # The thesis's M.
    discount: float = Field(1.0, gt=0, le=1)
    projection: Projection = "interpolate"
    grid: GridSettings | None = None
    classifiers: list[str] | None = None  # Left out: all of them, combined.


class RamRmax(Agent):
    settings_type = RamRmaxSettings

    def __init__(self, settings: RamRmaxSettings, problem: Problem, seed: int) -> None:
        names = problem.terrain if settings.classifiers is None else settings.classifiers
        for name in set(names) - set(problem.terrain):
            remedy = suggest(name, problem.terrain)
            raise UserError(f"classifiers: there is no [terrain.{name}]; {remedy}")
        maps = [problem.terrain[name] for name in names]
        self._terrain = TerrainMap.combined(maps, problem.arena.bounds)
        self._settings, self._seed = settings, seed
        self._tallies: dict[_Pair, Tally] = {}
        self._planned: tuple[Problem, Planner] | None = None
        self._more_is_known = False

    @classmethod
    def warm_up(cls) -> None:
        compile_kernels()

    def learn(self, steps: Sequence[Step]) -> None:
        floors = self._terrain.at([s.before.x for s in steps], [s.before.y for s in steps])
        # Policies share the old tallies, so those are replaced and never changed.
        changed: dict[_Pair, Tally] = {}
        for floor, step in zip(floors.tolist(), steps, strict=True):
            pair = floor, step.action
            if pair not in changed:
                changed[pair] = self._tallies.get(pair, Tally()).copy()
            changed[pair].add(step.outcome)
            self._more_is_known |= changed[pair].count == self._settings.known_after
        self._tallies = self._tallies | changed

    def plan(self, problem: Problem) -> Generator[None, None, Policy]:
        settings = self._settings
        if self._planned is None or self._planned[0] is not problem:
            self._planned = problem, Planner(self._board(problem), settings.projection)
        planner = self._planned[1]
        if self._more_is_known:  # Optimism has gone, and values are slow to fall.
            planner.restart()
            self._more_is_known = False

        unknown = ActionModel.worth(planner.board.highest_value)
        beliefs = _Beliefs(self._terrain, self._tallies, settings.known_after, unknown)
        floors = range(self._terrain.count)
        yield from planner.solve([[beliefs.about(f, a) for a in problem.actions] for f in floors])
        lookahead = Lookahead(problem, planner.board, planner.values(), settings.projection)
        return _GreedyPolicy(beliefs, lookahead, self._seed)

    def _board(self, problem: Problem) -> Board:
        size, bounds = self._settings.grid, problem.arena.bounds
        grid = Grid(bounds, **size.model_dump()) if size else Grid.fitting(bounds)
        return Board.lay(problem.task, problem.arena, self._terrain, grid, self._settings.discount)


@dataclass(frozen=True, eq=False)
class _Beliefs:
    terrain: TerrainMap
    tallies: Mapping[_Pair, Tally]
    known_after: int
    unknown: ActionModel

    def floor_at(self, pose: Pose) -> int:
        return int(self.terrain.at(pose.x, pose.y))

    def about(self, floor: int, action: str, newest: Step | None = None) -> ActionModel:
        tally = self.tallies.get((floor, action), Tally())
        if newest and (self.floor_at(newest.before), newest.action) == (floor, action):
            tally = tally.copy()
            tally.add(newest.outcome)
        return tally.model() if tally.count >= self.known_after else self.unknown


@dataclass(frozen=True, eq=False)
class _GreedyPolicy:
    beliefs: _Beliefs
    lookahead: Lookahead
    seed: int

    def act(self, pose: Pose, newest: Step | None) -> str:
        floor, actions = self.beliefs.floor_at(pose), list(self.lookahead.problem.actions)
        q = np.array(
            [self.lookahead.q(pose, self.beliefs.about(floor, a, newest)) for a in actions]
        )
        # Ties are drawn by lot. Seeding by experience makes a resumed run draw the same lots.
        steps = sum(tally.count for tally in self.beliefs.tallies.values()) + (newest is not None)
        best = np.flatnonzero(q >= q.max() - 1e-7)
        return actions[int(np.random.default_rng([self.seed, steps]).choice(best))]
