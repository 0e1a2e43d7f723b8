"""ram-adaptive with one of its parts switched off, in worlds of the kind that the part is for.

One unlucky skid would outweigh any difference in the rewards themselves, so the true model marks
each choice instead, by the reward that it gives away and by its chance of ending out of bounds.
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from benchmarks.learning.scores import EPISODES
from benchmarks.learning.truth import TrueModel
from benchmarks.learning.worlds import combined
from benchmarks.report import on_all_cores, print_table
from ramd.agents.adaptive.agent import AdaptiveSettings, RamAdaptive
from ramd.agents.adaptive.parts import Parts
from ramd.interfaces.agents import planned
from ramd.scenarios.clockless import run_episodes
from ramd.world.arena import Floats

WORLDS = 30


class Trial(NamedTuple):
    part: str
    kinds: tuple[str, ...]  # A narrow passage makes a wrong prediction cost something.
    others: Parts = Parts()


TRIALS = [
    Trial("wheels", ("narrow",)),
    Trial("doubt", ("narrow", "pulls")),
    Trial("choice", ("narrow", "decoys")),
    Trial("borders", ("narrow", "pulls")),
    Trial("slopes", ("narrow", "slopes")),
    Trial("skids", ("narrow", "skids", "skids")),
    Trial("drift", ("narrow", "battery")),
    Trial("curiosity", ("reversed",), Parts(wheels=False)),
]


def marks_in(seed: int, number: int) -> Floats:
    """The regret and the exits to be expected from its choices, with the part and without."""
    (part, kinds, others), luck = TRIALS[number // WORLDS], seed * WORLDS + number % WORLDS
    world = combined(np.random.default_rng([seed, number % WORLDS]), kinds)
    examiner, marks = TrueModel(world), np.zeros((2, 2))
    for mark, parts in zip(marks, (others, others._replace(**{part: False})), strict=True):
        agent = type("Ablated", (RamAdaptive,), {"parts": parts})
        examiner.recharge()
        for advance in run_episodes(
            world, agent(AdaptiveSettings(), world.problem, luck), EPISODES, luck
        ):
            if step := advance.step:
                planned(examiner, world.problem)
                mark += examiner.mark(step)
                examiner.learn([step])
    return marks


def run(seed: int) -> dict[str, float]:
    marks = on_all_cores(partial(marks_in, seed), range(len(TRIALS) * WORLDS))
    rows, figures = [], {}
    for trial, each in zip(TRIALS, np.reshape(marks, (-1, WORLDS, 2, 2)), strict=True):
        added = each[:, 1] - each[:, 0]
        means, errors = added.mean(axis=0), added.std(axis=0, ddof=1) / np.sqrt(WORLDS)
        cells = [f"{mean:+.4f} ± {error:.4f}" for mean, error in zip(means, errors, strict=True)]
        rows.append((trial.part, " ".join(trial.kinds), *each[:, 0].mean(axis=0), *cells))
        figures[f"regret_added_without_{trial.part}"] = round(float(means[0]), 3)
    print_table(("without", "worlds", "regret with", "exits", "regret added", "exits added"), rows)
    return figures
