"""RAM-Rmax on environments that others wrote: slippery FrozenLake, and a MiniGrid lava crossing."""

from collections import defaultdict
from collections.abc import Callable
from typing import Any

import gymnasium

from benchmarks.report import print_table
from ramd.gym import frozen_lake, learn, minigrid
from ramd.mdp import MDP, Choice

SEEDS, DISCOUNT = 5, 0.99
LAKE_EPISODES, LAKE_KNOWN_AFTER, LAVA_EPISODES = 400, 50, 5


def share_of_the_optimum(env: gymnasium.Env[Any, Any], act: Callable[[Any], int]) -> float:
    """The policy's value at the start, over the best, both from the lake's own table."""
    lake: Any = env.unwrapped
    choices = {}
    for state, actions in lake.P.items():
        for action, branches in actions.items():
            chances = defaultdict[int, float](float)
            for chance, after, _, is_over in branches:
                chances[after] += chance * (not is_over)
            choices[state, action] = Choice(sum(p * r for p, _, r, _ in branches), chances)
    mdp = MDP(choices)
    followed = mdp.under({state: act(state) for state in lake.P})
    return followed.solve(DISCOUNT).values[0] / mdp.solve(DISCOUNT).values[0]


def run(seed: int) -> dict[str, float]:
    rows = []
    for each in range(seed * SEEDS, (seed + 1) * SEEDS):
        lake = gymnasium.make("FrozenLake8x8-v1")
        iced = learn(frozen_lake(lake), LAKE_EPISODES, seed=each, known_after=LAKE_KNOWN_AFTER)
        lava = gymnasium.make("minigrid:MiniGrid-LavaCrossingS11N5-v0")
        crossed = learn(minigrid(lava, each), LAVA_EPISODES, seed=each, known_after=1)
        losses = crossed.returns.count(0)
        share = share_of_the_optimum(lake, iced.act)
        rows.append((each, iced.steps, share, losses, crossed.returns[-1]))
    headers = "seed", "lake: steps", "share of the optimum", "lava: episodes lost", "last return"
    print_table(headers, rows)
    _, _, shares, lost, returns = zip(*rows, strict=True)
    return {
        "lake_least_share": round(min(shares), 4),
        "lava_most_lost": max(lost),
        "lava_least_last_return": round(min(returns), 3),
    }
