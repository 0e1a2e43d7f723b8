"""The ways in which classifiers, alone and together, divide the arena into floors."""

import itertools
import operator
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from ramd.agents.adaptive.motion import FEELERS, Indices
from ramd.world.arena import Bounds
from ramd.world.terrain import TerrainMap

MOST_FLOORS = 64  # In a combination of classifiers. A filter's cost grows with their square.
MOST_FOR_PAIRS = 6

# By each classifier, the class at the robot's centre and then at each feeler.
Felt = Mapping[str, Sequence[int]]


class Partition(NamedTuple):
    names: tuple[str, ...]
    terrain: TerrainMap
    floor_of: Mapping[tuple[int, ...], int]  # From each classifier's class.
    unseen: frozenset[int]  # The floors that one of the classifiers has not seen.

    @classmethod
    def by(cls, maps: Mapping[str, TerrainMap], bounds: Bounds) -> "Partition":
        terrain = TerrainMap.combined(list(maps.values()), bounds)
        classes = terrain.classes_in(list(maps.values()))
        blanks = [each.unknown for each in maps.values()]
        unseen = (f for f, key in classes.items() if any(map(operator.eq, key, blanks)))
        return cls(tuple(maps), terrain, {key: f for f, key in classes.items()}, frozenset(unseen))

    @property
    def elsewhere(self) -> int:
        """One more floor, for moves that were made on none of this arena's."""
        return self.terrain.count

    def floors(self, felt: Felt) -> Indices:
        if not self.names:
            return np.zeros(FEELERS + 1, np.intp)
        keys = zip(*(felt[name] for name in self.names), strict=True)
        return np.array([self.floor_of.get(key, self.elsewhere) for key in keys], np.intp)


def partitions(maps: Mapping[str, TerrainMap], bounds: Bounds) -> Iterator[Partition]:
    """By no classifier, by each, by each pair, and by all."""
    useful = [name for name, each in maps.items() if each.count > 1]
    sizes = {0, 1, len(useful)} | ({2} if len(useful) <= MOST_FOR_PAIRS else set())
    for size in sorted(sizes):
        for names in itertools.combinations(useful, size):
            partition = Partition.by({name: maps[name] for name in names}, bounds)
            if size <= 1 or partition.terrain.count <= MOST_FLOORS:
                yield partition
