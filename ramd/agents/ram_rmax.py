"""RAM-Rmax: algorithm 1 and equation 3.1 of Leffler's thesis (2009).

Outcomes are counted for each class of floor and each action, and are relocated to wherever that
class lies. A pair tried fewer than `known_after` times is unknown, which draws the robot to it.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import ClassVar, Self

from ramd.agents.options import chosen_maps, chosen_terrain
from ramd.agents.relocatable import Beliefs, Evidence, Ledger, Optimist, OptimistSettings
from ramd.planning.model import ActionModel
from ramd.planning.tally import Tally
from ramd.world.steps import Step
from ramd.world.tasks import Problem
from ramd.world.terrain import Classes, TerrainMap


class RamRmax(Optimist):
    settings_type = OptimistSettings
    evidence: ClassVar[Callable[[], Evidence]] = Tally

    def _first_beliefs(self, problem: Problem) -> tuple[Classes, Beliefs]:
        maps = chosen_maps(self._settings.classifiers, problem)
        terrain = chosen_terrain(maps, problem)
        ledger = Ledger(terrain, type(self).evidence(), {})
        return terrain, _Counts(maps, ledger, self._settings.known_after)


@dataclass(frozen=True, eq=False)
class _Counts:
    maps: Mapping[str, TerrainMap]
    ledger: Ledger
    known_after: int

    def plus(self, steps: Sequence[Step]) -> Self:
        return replace(self, ledger=self.ledger.plus(steps))

    def about(self, floor: int, action: str) -> ActionModel | None:
        evidence = self.ledger.get(floor, action)
        return evidence.model() if evidence.count >= self.known_after else None

    def leading(self) -> tuple[Mapping[str, TerrainMap], Ledger]:
        return self.maps, self.ledger
