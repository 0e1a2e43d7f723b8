from collections.abc import Mapping
from typing import Any

import numpy as np

from ramd.experiments.claims import Claim, Runs, exceeds, figure, usually
from ramd.experiments.papers.thesis import RAM_RMAX, SCRAM_RMAX

SOURCE = "Leffler's thesis, section 5.4.1"


def experiment(seed: int) -> dict[str, Any]:
    agents = {
        "right classifier": RAM_RMAX | {"classifiers": ["vertical"]},
        "SCRAM-Rmax": SCRAM_RMAX,
        "all combined": RAM_RMAX,
        "wrong classifier": RAM_RMAX | {"classifiers": ["horizontal"]},
    }
    return {"worlds": ["artificial-dynamics"], "episodes": 30, "seeds": 12, "agents": agents}


def claims(runs: Mapping[str, Runs]) -> list[Claim]:
    right, scram, combined, wrong = runs.values()
    return [
        figure(
            "The right classifier's reward in an episode, once learned",
            0.75,
            np.median(right.rewards[:, -10:], axis=1),
            1,
            ".3f",
            "rounding to the grid costs a move, which is 0.025",
        ),
        exceeds(
            "Cumulative reward: the right classifier beats SCRAM-Rmax",
            right.totals,
            scram.totals,
            ".1f",
            "SCRAM-Rmax dropped its decoys at little cost",
        ),
        exceeds(
            "Cumulative reward: SCRAM-Rmax beats all combined",
            scram.totals,
            combined.totals,
            ".1f",
            "it dropped its decoys late",
        ),
        usually(
            "SCRAM-Rmax picks the right classifier",
            [choice == "vertical" for choice in scram.facts("classifier")],
            "a decoy agreed with it wherever the robot went",
        ),
        usually(
            "The wrong classifier never arrives",
            ~wrong.goals.any(axis=1),
            f"it wanders into the goal in {wrong.goals.mean():.0%} of its episodes",
        ),
    ]
