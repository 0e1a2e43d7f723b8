"""One contender's runs in one generated world."""

from collections.abc import Callable, Iterable
from functools import cache, lru_cache
from typing import NamedTuple

import numpy as np

from benchmarks.learning.truth import TrueModel
from benchmarks.learning.worlds import generated
from ramd.interfaces import Agent
from ramd.scenarios.clockless import run_episodes
from ramd.world.steps import Result

EPISODES = 20
RUNS = 2
TRUE_RUNS = 10  # It needs no learning, so its luck is cheap to average out.

world = lru_cache(maxsize=1)(generated)


class Score(NamedTuple):
    """Means over the runs, but for each run's moves to its first goal."""

    reward: float
    success: float
    first_goals: list[int]


def score(
    seed: int, index: int, make: Callable[[int], Agent], runs: Iterable[int] = range(RUNS)
) -> Score:
    rewards, successes, firsts = [], [], []
    for run in runs:
        luck = (seed * 1000 + index) * 100 + run
        advances = run_episodes(world(seed, index), make(luck), EPISODES, luck)
        episodes = [each.episode for each in advances if each.episode]
        won = [episode.result is Result.GOAL for episode in episodes]
        rewards.append(sum(episode.reward for episode in episodes))
        successes.append(np.mean(won))
        firsts.append(sum(e.steps for e in episodes[: [*won, True].index(True) + 1]))
    return Score(float(np.mean(rewards)), float(np.mean(successes)), firsts)


@cache
def true_score(seed: int, index: int) -> Score:
    agent = TrueModel(world(seed, index))

    def recharged(_: int) -> Agent:
        agent.recharge()
        return agent

    return score(seed, index, recharged, range(TRUE_RUNS))
