from collections.abc import Mapping
from itertools import pairwise
from typing import Any

import numpy as np

from ramd.experiments.claims import Claim, Runs, exceeds, usually
from ramd.experiments.design import Entrant
from ramd.experiments.simulated import play
from ramd.scenarios.loading import Scenario

SOURCE = "Leffler's thesis, section 4.3"
ORDER = ["known policy", "known clusters", "learned clusters", "no clusters"]


def experiment(seed: int) -> dict[str, Any]:
    agents = {
        "known policy": {"name": "fixed", "actions": _known_policy(seed + 999)},
        "known clusters": {"name": "naive", "classifiers": ["slope"]},
        "learned clusters": {"name": "ram-naive"},
        "no clusters": {"name": "naive"},
        "learned by EM": {"name": "ram-naive", "clustering": "em"},
    }
    return {"worlds": ["two-slope"], "episodes": 12, "seeds": 20, "agents": agents}


def _known_policy(seed: int) -> list[str]:
    """As in the thesis: the best power for each slope, from 14 traversals made beforehand."""
    scenario = Scenario.load("two-slope")
    task, slopes = scenario.problem.task, scenario.problem.terrain["slope"]
    powers = list(scenario.problem.actions)
    totals = np.zeros((slopes.count, len(powers)))
    for advance in play(scenario, Entrant("", "naive", {"known_after": 2}, 14), seed).advances:
        if step := advance.step:
            slope = slopes.of(*task.middle_of(task.location(step.before)))
            totals[slope, powers.index(step.action)] += step.reward
    return [powers[best] for best in totals.argmax(axis=1)]


def claims(runs: Mapping[str, Runs]) -> list[Claim]:
    # A late traversal's reward, averaged over the last four.
    late = {label: runs[label].rewards[:, -4:].mean(axis=1) for label in ORDER}
    rival = max(ORDER[:-1], key=lambda label: late[label].mean())
    by_link, by_em = (runs[n].facts("clusters") for n in ("learned clusters", "learned by EM"))
    return [
        *(
            exceeds(
                f"Cumulative reward: {more} beats {less}",
                runs[more].totals,
                runs[less].totals,
                ".0f",
                "one try of the weakest power on the ramp outweighs all that the order rests on",
            )
            for more, less in pairwise(ORDER)
        ),
        exceeds(
            "No clusters ends with the best single traversal",
            late["no clusters"],
            late[rival],
            ".1f",
            f"{rival} does as well. The thesis's locations each differed a little, which only "
            "an agent without clusters can use; ours are alike within a slope, and once they "
            "differ by 5%, it does end best",
        ),
        usually(
            "EM finds the same clusters as single link",
            [one == other for one, other in zip(by_link, by_em, strict=True)],
            "single link splits off one noisy location, where EM splits the slopes",
        ),
    ]
