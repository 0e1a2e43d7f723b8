"""ram-adaptive with one of its parts switched off at a time.

The worlds are the learning benchmark's, made tight. In its own, every variant is near perfect.
"""

from functools import partial

import numpy as np

from benchmarks.learning.scores import score, true_score
from benchmarks.learning.worlds import KINDS, WORLDS, generated
from benchmarks.report import on_all_cores, print_table
from ramd.agents.adaptive.agent import AdaptiveSettings, RamAdaptive
from ramd.agents.adaptive.parts import Parts

VARIANTS = {"nothing": Parts()} | {name: Parts(**{name: False}) for name in Parts._fields}


def regrets_in(seed: int, index: int) -> list[float]:
    world, luck = generated(seed, index, is_tight=True), seed * WORLDS + index
    agents = (type("Ablated", (RamAdaptive,), {"parts": parts}) for parts in VARIANTS.values())
    makers = (partial(agent, AdaptiveSettings(), world.problem) for agent in agents)
    best = true_score(world, luck).reward
    return [best - score(world, luck, make).reward for make in makers]


def run(seed: int) -> dict[str, float]:
    regrets = np.array(on_all_cores(partial(regrets_in, seed), range(WORLDS))).T
    rows = []
    for name, each in zip(VARIANTS, regrets, strict=True):
        extra = each - regrets[0]
        by_kind = extra.reshape(-1, len(KINDS)).mean(axis=0)
        error, worst = extra.std(ddof=1) / np.sqrt(WORLDS), int(by_kind.argmax())
        rows.append((name, each.mean(), extra.mean(), error, list(KINDS)[worst], by_kind[worst]))
    print_table(("without", "regret", "added", "standard error", "most in", "added there"), rows)
    return {f"regret_without_{row[0]}": round(float(row[1]), 3) for row in rows}
