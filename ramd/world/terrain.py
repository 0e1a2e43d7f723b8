"""Which kind of floor lies where: the thesis's clustering function, as a look-up table."""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from functools import cached_property
from typing import Protocol, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ramd.world.arena import Bounds, Floats

Labels = NDArray[np.uint16]
NO_MATCH = np.iinfo(np.uint16).max
# A class of a saved map is still the same floor with this share of it painted over.
REPAINTED = 0.3


def pixel_centres(bounds: Bounds, shape: tuple[int, ...]) -> tuple[Floats, Floats]:
    """The x and y of each pixel in an image that spans `bounds`, top row at the largest y."""
    x = bounds.left + (np.arange(shape[1]) + 0.5) * bounds.width / shape[1]
    y = bounds.top - (np.arange(shape[0]) + 0.5) * bounds.height / shape[0]
    columns, rows = np.meshgrid(x, y)
    return columns, rows


def numbering(count: int, claims: Mapping[int, int]) -> Labels:
    """A new number for each of `count` classes: the one that it claims, or the lowest left."""
    free = iter(sorted(set(range(count)) - set(claims.values())))
    return np.array([claims[n] if n in claims else next(free) for n in range(count)], np.uint16)


class Classes(Protocol):
    """The thesis's type function. Unlike a plain map, it may depend on where the robot faces."""

    @property
    def count(self) -> int: ...

    def of(self, x: ArrayLike, y: ArrayLike, heading: ArrayLike) -> Labels: ...


@dataclass(frozen=True, eq=False)
class TerrainMap:
    """Classes numbered from 0, in an image that spans `bounds`, top row at the largest y."""

    labels: Labels
    bounds: Bounds
    _: KW_ONLY
    unknown: int | None = None  # The class that stands for floor that has not been seen.
    # A row for each class. In any map of the same method, the same floor is nearer than 1.
    looks: Floats | None = None

    @classmethod
    def uniform(cls, bounds: Bounds) -> Self:
        return cls(np.zeros((1, 1), np.uint16), bounds)

    @classmethod
    def combined(cls, maps: Sequence["TerrainMap"], bounds: Bounds) -> "TerrainMap":
        """One class for each combination of classes that occurs."""
        if len(maps) == 1:
            return maps[0]
        shape = np.max([(1, 1), *(each.labels.shape for each in maps)], axis=0)
        x, y = pixel_centres(bounds, tuple(shape))
        labels = np.zeros(x.shape, np.int64)
        for each in maps:
            _, labels = np.unique(labels * each.count + each.at(x, y), return_inverse=True)
        return cls(labels.reshape(x.shape).astype(np.uint16), bounds)

    @cached_property
    def count(self) -> int:
        return int(self.labels.max()) + 1

    def classes_in(self, others: Sequence["TerrainMap"]) -> dict[int, tuple[int, ...]]:
        """For each class of a combination, its class in each of the maps that were combined."""
        own, places = np.unique(self.labels, return_index=True)
        x, y = (each.flat[places] for each in pixel_centres(self.bounds, self.labels.shape))
        classes = np.reshape([each.at(x, y) for each in others], (len(others), len(own)))
        return dict(zip(own.tolist(), map(tuple, classes.T.tolist()), strict=True))

    @cached_property
    def present(self) -> int:
        """Fewer than `count` once a survey has found a floor gone: the rest keep their numbers."""
        return int(np.count_nonzero(np.bincount(self.labels.ravel())))

    def matched_to(self, other: "TerrainMap") -> "TerrainMap":
        """This map, with each class numbered as the one of `other` that is the same floor."""
        gaps = self._gaps_to(other)
        numbers = np.where(gaps.min(axis=1) < 1, gaps.argmin(axis=1), NO_MATCH)
        return TerrainMap(numbers.astype(np.uint16)[self.labels], self.bounds)

    def numbered_like(self, earlier: "TerrainMap") -> "TerrainMap":
        """The same classes, with the number that each floor had before. New ones take free numbers.

        A floor is known by its looks. Its place decides between floors that look alike, and
        stands in for looks when the light has changed them all.
        """
        gaps, overlaps = self._gaps_to(earlier), self._overlaps_with(earlier)
        costs = np.where(gaps < 1, gaps - overlaps / 2, np.where(overlaps > 0.5, 1, np.inf))
        if self.unknown is not None and earlier.unknown is not None:
            costs[self.unknown, earlier.unknown] = -1
        claims: dict[int, int] = {}
        for place in np.argsort(costs, axis=None)[: np.isfinite(costs).sum()].tolist():
            mine, theirs = divmod(place, earlier.count)
            if mine not in claims and theirs not in claims.values():
                claims[mine] = theirs
        numbers, looks = numbering(self.count, claims), None
        if self.looks is not None:
            looks = np.full((numbers.max() + 1, self.looks.shape[1]), np.nan)
            if earlier.looks is not None and earlier.looks.shape[1] == looks.shape[1]:
                looks[: earlier.count] = earlier.looks[: len(looks)]  # They may come back.
            looks[numbers] = self.looks
        unknown = None if self.unknown is None else int(numbers[self.unknown])
        return TerrainMap(numbers[self.labels], self.bounds, unknown=unknown, looks=looks)

    def _gaps_to(self, other: "TerrainMap") -> Floats:
        """From each class to each of the other's: under 1 for the same floor."""
        mine, theirs = self.looks, other.looks
        if mine is not None and theirs is not None and mine.shape[1] == theirs.shape[1]:
            gaps = np.linalg.norm(mine[:, None] - theirs, axis=2)
        elif (self.labels.shape, self.bounds) == (other.labels.shape, other.bounds):
            gaps = (1 - self._overlaps_with(other)) / REPAINTED
        else:
            gaps = np.full((self.count, other.count), np.inf)
        gaps[np.arange(self.count) == self.unknown] = np.inf
        gaps[:, np.arange(other.count) == other.unknown] = np.inf
        return np.asarray(np.where(np.isnan(gaps), np.inf, gaps))

    def _overlaps_with(self, other: "TerrainMap") -> Floats:
        """The area that each pair of classes shares, over the area that either covers."""
        x, y = pixel_centres(self.bounds, (200, 200))
        both = np.zeros((self.count, other.count))
        np.add.at(both, (self.at(x, y), other.at(x, y)), 1)
        either = both.sum(axis=0) + both.sum(axis=1, keepdims=True) - both
        return np.asarray(both / either.clip(1))

    def pixel_at(self, x: ArrayLike, y: ArrayLike) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
        """The row and column of each point. Beyond the map, its edge continues."""
        rows, columns = self.labels.shape
        column = (np.asarray(x) - self.bounds.left) / self.bounds.width * columns
        row = (self.bounds.top - np.asarray(y)) / self.bounds.height * rows
        return row.clip(0, rows - 1).astype(np.intp), column.clip(0, columns - 1).astype(np.intp)

    def at(self, x: ArrayLike, y: ArrayLike) -> Labels:
        return np.asarray(self.labels[self.pixel_at(x, y)])

    def of(self, x: ArrayLike, y: ArrayLike, heading: ArrayLike) -> Labels:
        return self.at(x, y)
