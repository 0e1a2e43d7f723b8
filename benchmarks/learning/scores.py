"""One contender's runs in one generated world."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from benchmarks.learning.truth import TrueModel
from ramd.interfaces import Agent
from ramd.scenarios.clockless import run_episodes
from ramd.scenarios.loading import Scenario
from ramd.world.steps import Result

EPISODES = 20
RUNS = 2
TRUE_RUNS = 10  # It needs no learning, so its luck is cheap to average out.


class Score(NamedTuple):
    """Means over the runs, but for each run's moves to its first goal."""

    reward: float
    success: float
    first_goals: list[int]


def score(
    world: Scenario,
    luck: int,
    make: Callable[[int], Agent],
    runs: int = RUNS,
    least: Score | None = None,
    best_episode: float = 1,
) -> Score:
    """Contenders with the same `luck` meet the same random numbers.

    One that could no longer beat `least`, even if all its episodes were now worth `best_episode`,
    is given that score.
    """
    slack = (best_episode * EPISODES - least.reward) * runs if least else math.inf
    rewards, successes, firsts = [], [], []
    for seed in range(luck * TRUE_RUNS, luck * TRUE_RUNS + runs):
        episodes = []
        for advance in run_episodes(world, make(seed), EPISODES, seed):
            if advance.episode:
                episodes.append(advance.episode)
                slack -= best_episode - advance.episode.reward
            if least and slack < 0:
                return least
        won = [episode.result is Result.GOAL for episode in episodes]
        rewards.append(sum(episode.reward for episode in episodes))
        successes.append(np.mean(won))
        firsts.append(sum(e.steps for e in episodes[: [*won, True].index(True) + 1]))
    return Score(float(np.mean(rewards)), float(np.mean(successes)), firsts)


def true_score(world: Scenario, luck: int) -> Score:
    agent = TrueModel(world)

    def recharged(_: int) -> Agent:
        agent.recharge()
        return agent

    return score(world, luck, recharged, TRUE_RUNS)
