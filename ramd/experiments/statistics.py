"""Intervals and tests over independent runs. The same values always give the same figures."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ramd.world.arena import Floats

RESAMPLES, BATCH = 10_000, 500
TAILS = (0.025, 0.975)


class Interval(NamedTuple):
    mean: float
    low: float
    high: float

    @classmethod
    def around(cls, mean: float, resampled: Floats) -> "Interval":
        low, high = np.quantile(resampled, TAILS).tolist()
        return cls(float(mean), low, high)

    def contains(self, value: float) -> bool:
        return self.low - 1e-9 <= value <= self.high + 1e-9


def resampled_means(values: ArrayLike, size: int | None = None, seed: int = 0) -> Floats:
    """The bootstrap: means of `size` runs, by default as many as there are, drawn with return."""
    values = np.asarray(values, np.float64)
    rng, shape = np.random.default_rng(seed), (BATCH, size or len(values))
    batches = [rng.choice(values, shape).mean(axis=1) for _ in range(RESAMPLES // BATCH)]
    return np.concatenate(batches)


def mean_of(values: ArrayLike, size: int | None = None) -> Interval:
    return Interval.around(np.asarray(values).mean(), resampled_means(values, size))


def difference_of(one: Floats, other: Floats, size: int | None = None) -> Interval:
    gaps = resampled_means(one, size) - resampled_means(other, size, seed=1)
    return Interval.around(one.mean() - other.mean(), gaps)


def cumulative_band(rewards: Sequence[Sequence[float]]) -> Floats:
    """Rows of the mean, low and high ends. A run that ends early leaves the rest to the others."""
    table = np.full((len(rewards), max(map(len, rewards))), np.nan)
    for row, run in zip(table, rewards, strict=True):
        row[: len(run)] = run
    runs, is_there = len(table), ~np.isnan(table)
    picks = np.random.default_rng(0).multinomial(runs, np.full(runs, 1 / runs), 400)
    counts, usual = picks @ is_there, np.nanmean(table, axis=0)
    means = np.where(counts, picks @ np.nan_to_num(table) / counts.clip(1), usual)
    return np.vstack([usual.cumsum(), np.quantile(means.cumsum(axis=1), TAILS, axis=0)])


def p_value(one: Floats, other: Floats) -> float:
    """A two-sided permutation test of the difference in means. It assumes no distribution."""
    pooled, rng = np.concatenate([one, other]), np.random.default_rng(0)
    observed, as_large = abs(one.mean() - other.mean()) * (1 - 1e-9), 0
    for _ in range(RESAMPLES // BATCH):
        mixed = rng.permuted(np.tile(pooled, (BATCH, 1)), axis=1)
        gaps = mixed[:, : len(one)].mean(axis=1) - mixed[:, len(one) :].mean(axis=1)
        as_large += int((np.abs(gaps) >= observed - 1e-12).sum())
    return (as_large + 1) / (RESAMPLES + 1)


def holm(p_values: Sequence[float]) -> list[float]:
    """Corrected for making all of these comparisons."""
    order = np.argsort(p_values)
    stepped = np.maximum.accumulate(np.take(p_values, order) * np.arange(len(order), 0, -1))
    return [float(each) for each in stepped.clip(max=1)[np.argsort(order)]]
