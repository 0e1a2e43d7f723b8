"""ram-adaptive in the learning benchmark's worlds, with one of its parts switched off at a time."""

from functools import partial

import numpy as np

from benchmarks.learning.scores import score, true_score, world
from benchmarks.learning.worlds import KINDS, WORLDS
from benchmarks.report import on_all_cores, print_table
from ramd.agents.adaptive.agent import AdaptiveSettings, RamAdaptive
from ramd.agents.adaptive.parts import Parts

VARIANTS = {"nothing": Parts()} | {name: Parts(**{name: False}) for name in Parts._fields}


def regrets_in(seed: int, index: int) -> list[float]:
    problem, best = world(seed, index).problem, true_score(seed, index).reward
    agents = (type("Ablated", (RamAdaptive,), {"parts": parts}) for parts in VARIANTS.values())
    return [
        best - score(seed, index, partial(a, AdaptiveSettings(), problem)).reward for a in agents
    ]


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
