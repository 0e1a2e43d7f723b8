"""SCRAM-Rmax: section 5.2 and algorithm 2 of Leffler's thesis (2009).

Each classifier has a meteorologist, who forecasts a step's outcome from the counts of its own
classes, and says "I don't know" with fewer than `known_after` of them. On each step that all of
them forecast, each is charged its squared error, and whoever falls too far behind is dropped.

A move is unknown while any remaining meteorologist does not know it. Otherwise the outcomes are
those grouped under the one with the least error. The thesis prints that regrouping inside its loop
over the meteorologists; it belongs after it.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from pydantic import Field

from ramd.agents.options import chosen_maps, chosen_terrain
from ramd.agents.relocatable import Beliefs, Ledger, Optimist, OptimistSettings
from ramd.interfaces import Report
from ramd.planning.model import METRES_PER_RADIAN, ActionModel
from ramd.planning.tally import Tally
from ramd.world.errors import UserError
from ramd.world.steps import Step
from ramd.world.tasks import Problem
from ramd.world.terrain import Classes, TerrainMap


class ScramSettings(OptimistSettings):
    margin: float = Field(4.0, gt=0)
    outcome_metres: float = Field(0.02, gt=0)  # Forecasts are over outcomes rounded to this.


@dataclass(frozen=True)
class Contest:
    """Section 5.2: the total squared error of each meteorologist, and who is still trusted."""

    errors: Mapping[str, float]
    remaining: tuple[str, ...]
    margin: float

    @classmethod
    def among(cls, names: Sequence[str], margin: float) -> Self:
        return cls(dict.fromkeys(names, 0.0), tuple(names), margin)

    @property
    def best(self) -> str:
        return min(self.remaining, key=self.errors.__getitem__)

    def charged(self, errors: Mapping[str, float]) -> Self:
        totals = {name: total + errors.get(name, 0) for name, total in self.errors.items()}
        limit = min(totals[name] for name in self.remaining) + self.margin
        remaining = tuple(name for name in self.remaining if totals[name] <= limit)
        return replace(self, errors=totals, remaining=remaining)


class ScramRmax(Optimist):
    settings_type = ScramSettings
    _settings: ScramSettings
    _beliefs: "_Panel"

    def _first_beliefs(self, problem: Problem) -> tuple[Classes, Beliefs]:
        settings = self._settings
        if not (maps := chosen_maps(settings.classifiers, problem)):
            raise UserError("classifiers: it chooses among [terrain] tables, and there are none")
        terrain = chosen_terrain(maps, problem)
        combinations = terrain.classes_in(list(maps.values()))
        return terrain, _Panel(
            settings,
            Contest.among(list(maps), settings.margin),
            {name: Ledger(each, Tally(), {}) for name, each in maps.items()},
            {name: {f: key[n] for f, key in combinations.items()} for n, name in enumerate(maps)},
        )

    def report(self) -> Report:
        contest, (is_exploring, facts) = self._beliefs.contest, super().report()
        scores = {name: round(error, 3) for name, error in contest.errors.items()}
        choice = {"scores": scores, "remaining": contest.remaining, "classifier": contest.best}
        return Report(is_exploring, {**facts, **choice})


@dataclass(frozen=True, eq=False)
class _Panel:
    settings: ScramSettings
    contest: Contest
    ledgers: Mapping[str, Ledger]  # Of those who remain.
    own_class: Mapping[str, Mapping[int, int]]  # Each classifier's class for each combination.

    def plus(self, steps: Sequence[Step]) -> Self:
        contest, ledgers = self.contest, self.ledgers
        for index, step in enumerate(steps):
            if len(ledgers) == 1:
                ledgers = {name: each.plus(steps[index:]) for name, each in ledgers.items()}
                break
            known = {
                name: ledger.get(int(ledger.terrain.of(*step.before)), step.action)
                for name, ledger in ledgers.items()
            }
            if all(each.count >= self.settings.known_after for each in known.values()):
                errors = {name: self._error(each.model(), step) for name, each in known.items()}
                contest = contest.charged(errors)
            ledgers = {name: ledgers[name].plus([step]) for name in contest.remaining}
        return replace(self, contest=contest, ledgers=ledgers)

    def about(self, floor: int, action: str) -> ActionModel | None:
        known = {n: m.get(self.own_class[n].get(floor, 0), action) for n, m in self.ledgers.items()}
        if any(each.count < self.settings.known_after for each in known.values()):
            return None
        return known[self.contest.best].model()

    def leading(self) -> tuple[Mapping[str, TerrainMap], Ledger]:
        ledger = self.ledgers[self.contest.best]
        return {self.contest.best: ledger.terrain}, ledger

    def _error(self, forecast: ActionModel, step: Step) -> float:
        """The sum over all outcomes of (the chance given - whether it happened) squared."""
        offsets = np.vstack([forecast.offsets, step.outcome.offset]) * (1, 1, METRES_PER_RADIAN)
        boxes = map(tuple, np.rint(offsets / self.settings.outcome_metres).tolist())
        gaps = Counter[tuple[float, ...]]()
        for box, weight in zip(boxes, [*forecast.weights.tolist(), -1], strict=True):
            gaps[box] += weight
        return sum(gap**2 for gap in gaps.values())
