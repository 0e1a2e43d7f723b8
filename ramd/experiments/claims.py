"""A paper's claim beside our measurement, with a verdict that follows from the kind of claim.

| Kind | Reproduced if |
|---|---|
| `figure` | it is within the 95% range of studies of the paper's size, drawn from our runs |
| `usually` | it holds in most of our runs, with 95% confidence |
| `exceeds` | our 95% interval for the difference is above zero |
| `alike` | zero is within the 95% range of the difference in studies of the paper's size |
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ramd.experiments.simulated import Played
from ramd.experiments.statistics import Interval, difference_of, mean_of
from ramd.world.arena import Floats
from ramd.world.steps import Episode, Result


class Claim(NamedTuple):
    claim: str
    published: str
    measured: str
    reproduced: bool
    cause: str | None
    interval: Interval


class Runs(NamedTuple):
    """All the runs of one entrant. Arrays are indexed [run, episode]."""

    played: Sequence[Played]

    def table(self, value: Callable[[Episode], float]) -> Floats:
        ended = ([a.episode for a in run.advances if a.episode] for run in self.played)
        return np.array([[value(episode) for episode in run] for run in ended], np.float64)

    @property
    def rewards(self) -> Floats:
        return self.table(lambda episode: episode.reward)

    @property
    def totals(self) -> Floats:
        return np.asarray(self.rewards.sum(axis=1))

    @property
    def goals(self) -> Floats:
        return self.table(lambda episode: episode.result is Result.GOAL)

    @property
    def steps(self) -> Floats:
        return self.table(lambda episode: episode.steps)

    @property
    def exploring(self) -> Floats:
        """After each episode."""
        return np.array([[each.is_exploring for each in run.reports] for run in self.played], float)

    def facts(self, name: str) -> list[Any]:
        """As each run's agent reported it at the end."""
        return [run.reports[-1].facts.get(name) for run in self.played]


class Replication(NamedTuple):
    source: str
    experiment: Callable[[int], dict[str, Any]]  # As in an experiment file, given its first seed.
    claims: Callable[[Mapping[str, Runs]], list[Claim]]


def figure(
    claim: str, published: float, runs: ArrayLike, size: int, form: str, cause: str
) -> Claim:
    """`size` is the paper's number of runs, and `form` a format for the numbers."""
    found = mean_of(runs, size)
    return _claim(claim, format(published, form), found, form, found.contains(published), cause)


def usually(claim: str, holds: ArrayLike, cause: str) -> Claim:
    found = mean_of(holds)
    return _claim(claim, "yes", found, ".0%", found.low > 0.5, cause, "in {} of runs")


def exceeds(claim: str, more: Floats, less: Floats, form: str, cause: str) -> Claim:
    found = difference_of(more, less)
    return _claim(claim, "yes", found, f"+{form}", found.low > 0, cause, "by {}")


def alike(claim: str, one: Floats, other: Floats, size: int, form: str, cause: str) -> Claim:
    found = difference_of(one, other, size)
    return _claim(claim, "yes", found, f"+{form}", found.contains(0), cause, "differ by {}")


def _claim(
    claim: str, published: str, found: Interval, form: str, holds: bool, cause: str, say: str = "{}"
) -> Claim:
    mean, low, high = (format(each, form) for each in found)
    measured = f"{say.format(mean)} ({low} to {high})"
    return Claim(claim, published, measured, bool(holds), None if holds else cause, found)
