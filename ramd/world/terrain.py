"""Which kind of floor lies where: the thesis's clustering function, as a look-up table."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from functools import cached_property
from typing import Protocol, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ramd.world.arena import Bounds, Floats

Labels = NDArray[np.uint16]
NO_MATCH = np.iinfo(np.uint16).max


def pixel_centres(bounds: Bounds, shape: tuple[int, ...]) -> tuple[Floats, Floats]:
    """The x and y of each pixel in an image that spans `bounds`, top row at the largest y."""
    x = bounds.left + (np.arange(shape[1]) + 0.5) * bounds.width / shape[1]
    y = bounds.top - (np.arange(shape[0]) + 0.5) * bounds.height / shape[0]
    columns, rows = np.meshgrid(x, y)
    return columns, rows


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

    def matched_to(self, other: "TerrainMap") -> "TerrainMap":
        """This map, with each class numbered as the one of `other` that looks the same."""
        numbers = np.full(self.count, NO_MATCH, np.uint16)
        mine, theirs = self.looks, other.looks
        if mine is not None and theirs is not None and mine.shape[1] == theirs.shape[1]:
            gaps = np.linalg.norm(mine[:, None] - theirs, axis=2)
            gaps[:, np.arange(other.count) == other.unknown] = np.inf
            is_alike = (gaps.min(axis=1) < 1) & (np.arange(self.count) != self.unknown)
            numbers[is_alike] = gaps.argmin(axis=1)[is_alike]
        elif np.array_equal(self.labels, other.labels):
            return self
        return TerrainMap(numbers[self.labels], self.bounds)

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
