"""RAM-naive: thesis section 4.3.1.

The robot first makes a few traversals with one action. Locations whose rewards were alike are
clustered, by single link on the L1 distance (Hubert, 1974) or by expectation maximization
(Dempster, Laird and Rubin, 1977). The naive algorithm then runs on those clusters.
"""

from collections.abc import Generator, Sequence
from typing import Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import Field
from scipy.cluster import hierarchy
from scipy.special import logsumexp

from ramd.agents.naive import Bandits, BanditSettings, ByLocation
from ramd.agents.options import require_action
from ramd.interfaces import Policy, Report
from ramd.world.arena import Floats
from ramd.world.errors import UserError
from ramd.world.steps import Step
from ramd.world.tasks import Problem
from ramd.world.track import TrackTask

EM_STARTS, EM_ROUNDS = 10, 50

Clusters = NDArray[np.intp]


class RamNaiveSettings(BanditSettings):
    clusters: int = Field(2, ge=1)
    clustering: Literal["single-link", "em"] = "single-link"
    probe_traversals: int = Field(3, ge=1, le=1000)
    probe_action: str | None = None  # Left out: the middle one.


def cluster_tree(rewards: Floats) -> Floats:
    """SciPy's linkage matrix, for a row of rewards from each location (figure 4.7)."""
    return np.asarray(hierarchy.linkage(rewards, "single", "cityblock"))


def by_single_link(rewards: Floats, count: int) -> Clusters:
    return _in_order(hierarchy.cut_tree(cluster_tree(rewards), [count]).ravel())


def by_em(rewards: Floats, count: int, seed: int = 0) -> Clusters:
    """The likeliest of several fits of a mixture of round Gaussians."""
    rng, fits = np.random.default_rng(seed), []
    # Rewards are whole numbers, so a cluster may have no spread but that of rounding.
    least_variance = 1 / 12
    for _ in range(EM_STARTS):
        means = rewards[rng.permutation(len(rewards))[:count]]
        variances, sizes = np.full(count, rewards.var() + least_variance), np.ones(count)
        for _ in range(EM_ROUNDS):
            squares = ((rewards[:, None] - means) ** 2).sum(axis=2)
            fit = np.log(sizes) - (squares / variances + rewards.shape[1] * np.log(variances)) / 2
            likelihood = logsumexp(fit, axis=1, keepdims=True)
            shares = np.exp(fit - likelihood) + 1e-12
            sizes = shares.sum(axis=0)
            means = shares.T @ rewards / sizes[:, None]
            variances = (shares * squares).sum(axis=0) / sizes / rewards.shape[1] + least_variance
        fits.append((likelihood.sum(), fit.argmax(axis=1)))
    return _in_order(max(fits, key=lambda each: each[0])[1])


def _in_order(labels: Clusters) -> Clusters:
    """Numbered as they first appear, so that equal groupings are equal."""
    numbers: dict[int, int] = {}
    return np.array([numbers.setdefault(label, len(numbers)) for label in labels.tolist()])


class RamNaive(Bandits):
    settings_type = RamNaiveSettings

    def __init__(self, settings: RamNaiveSettings, problem: Problem[TrackTask], seed: int) -> None:
        super().__init__(settings, problem, seed)
        self._settings, self._seed = settings, seed
        self._probe = settings.probe_action or list(problem.actions)[len(problem.actions) // 2]
        require_action("probe_action", self._probe, problem)
        if settings.clusters > problem.task.locations:
            raise UserError(f"clusters: the track has only {problem.task.locations} locations")
        self._probes: list[Floats] = []

    @property
    def _is_probing(self) -> bool:
        return len(self._probes) < self._settings.probe_traversals

    def _take_in(self, traversal: Sequence[Step]) -> None:
        if not self._is_probing:
            return super()._take_in(traversal)
        seen = {self._task.location(step.before): step.reward for step in traversal}
        # A location whose step was void borrows from its neighbours.
        places, rewards = np.transpose(sorted(seen.items()))
        self._probes.append(np.interp(range(self._task.locations), places, rewards))
        if len(self._probes) == self._settings.probe_traversals:
            table, count = np.transpose(self._probes), self._settings.clusters
            is_em = self._settings.clustering == "em"
            self._clusters = (
                by_em(table, count, self._seed) if is_em else by_single_link(table, count)
            )
        return None

    def plan(self, problem: Problem[TrackTask]) -> Generator[None, None, Policy]:
        if self._is_probing:
            return ByLocation(self._task, (self._probe,))
        return (yield from super().plan(problem))

    def report(self) -> Report:
        if self._is_probing:
            return Report()
        is_exploring, facts = super().report()
        tree = cluster_tree(np.transpose(self._probes)).tolist()
        return Report(is_exploring, {**facts, "tree": tree})
