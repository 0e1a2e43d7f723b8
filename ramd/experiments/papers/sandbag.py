from collections.abc import Mapping
from typing import Any

import numpy as np

from ramd.experiments.claims import Claim, Runs, usually

SOURCE = "Leffler's thesis, section 3.3.1"
# The thesis does not say how its 625 states were divided. These are 648, in square cells.
GRID = {"columns": 9, "rows": 9, "headings": 8}


def experiment(seed: int) -> dict[str, Any]:
    agents = {
        "RAM-Rmax": {"name": "ram-rmax", "known_after": 4, "projection": "nearest", "grid": GRID},
        "R-max": {"name": "rmax", "known_after": 4, "grid": GRID},
        "R-max, M 1": {"name": "rmax", "known_after": 1, "grid": GRID},
    }
    return {"worlds": ["sandbag"], "episodes": 50, "seeds": 20, "agents": agents}


def claims(runs: Mapping[str, Runs]) -> list[Claim]:
    ram = runs["RAM-Rmax"]
    late = ram.rewards[:, 4:]
    # "Seldom varied": nine episodes in ten are within three steps of the run's usual one.
    is_usual = ram.goals[:, 4:] * (np.abs(late - np.median(late, axis=1)[:, None]) < 0.035)
    explored = np.median(ram.exploring.sum(axis=1)) + 1
    return [
        usually(
            "RAM-Rmax has explored after episode 1",
            1 - ram.exploring[:, 0],
            f"it needs 24 moves, and its first episode ends after {ram.steps[:, 0].mean():.0f} on "
            f"average, at the edge or the goal; it has usually explored after episode {explored:g}",
        ),
        usually(
            "RAM-Rmax is steady from episode 5",
            is_usual.mean(axis=1) >= 0.9,
            "cells are as long as a move, so rounding to them makes it miss the goal",
        ),
        *(
            usually(
                f"{label} is still exploring after episode 50",
                runs[label].exploring[:, -1],
                "it came to know every state that it could reach",
            )
            for label in ("R-max", "R-max, M 1")
        ),
    ]
