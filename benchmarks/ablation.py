"""ram-adaptive in the learning benchmark's worlds, with one of its parts switched off at a time.

One unlucky skid would outweigh any difference in the rewards themselves, so the true model marks
each choice instead, by the reward that it gives away and by its chance of ending out of bounds.
"""

from functools import partial

import numpy as np

from benchmarks.learning.scores import EPISODES
from benchmarks.learning.truth import TrueModel
from benchmarks.learning.worlds import KINDS, WORLDS, generated
from benchmarks.report import on_all_cores, print_table
from ramd.agents.adaptive.agent import AdaptiveSettings, RamAdaptive
from ramd.agents.adaptive.parts import Parts
from ramd.interfaces.agents import planned
from ramd.scenarios.clockless import run_episodes
from ramd.world.arena import Floats

VARIANTS = {"nothing": Parts()} | {name: Parts(**{name: False}) for name in Parts._fields}


def marks_in(seed: int, index: int) -> Floats:
    """For each variant, the regret and the exits to be expected from its choices."""
    world, luck = generated(seed, index), seed * WORLDS + index
    examiner, marks = TrueModel(world, caution=False), np.zeros((len(VARIANTS), 2))
    for mark, parts in zip(marks, VARIANTS.values(), strict=True):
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
    marks = np.stack(on_all_cores(partial(marks_in, seed), range(WORLDS)), axis=1)
    rows = []
    for name, each in zip(VARIANTS, marks, strict=True):
        added = each - marks[0]
        errors = added.std(axis=0, ddof=1) / np.sqrt(WORLDS)
        cells = [f"{a:+.4f} ± {e:.4f}" for a, e in zip(added.mean(axis=0), errors, strict=True)]
        by_kind = added[:, 0].reshape(-1, len(KINDS)).mean(axis=0)
        most = f"{list(KINDS)[by_kind.argmax()]} {by_kind.max():+.2f}"
        rows.append((name, *each.mean(axis=0), *cells, most))
    print_table(("without", "regret", "exits", "regret added", "exits added", "most in"), rows)
    return {f"regret_without_{row[0]}": round(float(row[1]), 3) for row in rows}
