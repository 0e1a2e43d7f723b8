from collections.abc import Mapping
from typing import Any

from scipy import stats

from ramd.experiments.claims import Claim, Runs, exceeds, figure

SOURCE = "Ribeiro and Hemerly, section 4.2"
COURSES, COURSES_ON_THE_ROBOT = 20, 5
UNSTATED = (
    "the paper gives neither the start, the stride, the obstacle's place nor the spread, and "
    "moving the start by 12 cm alone changes these counts by a factor of two"
)


def experiment(seed: int) -> dict[str, Any]:
    agents = {"Dyna-Q": {"name": "dyna-q"}, "Dyna-QS": {"name": "dyna-qs"}}
    return {"worlds": ["khepera"], "episodes": 2, "seeds": 2 * COURSES, "agents": agents}


def claims(runs: Mapping[str, Runs]) -> list[Claim]:
    published = {"Dyna-QS": (757, 251), "Dyna-Q": (1201, 688)}
    found = [
        figure(
            f"{label}'s steps in phase {phase + 1}",
            steps,
            runs[label].steps[:, phase],
            COURSES,
            ".0f",
            UNSTATED,
        )
        for label, phases in published.items()
        for phase, steps in enumerate(phases)
    ]
    spreading, plain = (runs[label].steps.sum(axis=1) for label in published)
    confidence = 1 - stats.ttest_ind(spreading, plain, equal_var=False, alternative="less").pvalue
    fewer = exceeds("Dyna-QS needs fewer steps in all", plain, spreading, ".0f", UNSTATED)
    found.append(
        fewer._replace(
            published="confidence > 0.95",
            measured=f"{fewer.measured}, confidence {min(confidence, 0.999):.3f}",
            reproduced=bool(confidence > 0.95),
            cause=None if confidence > 0.95 else UNSTATED,
        )
    )
    return found + [
        figure(
            f"{label}'s steps in all, on the robot",
            steps,
            totals,
            COURSES_ON_THE_ROBOT,
            ".0f",
            "ours is a simulation, and the paper's own took more steps than its robot did, whose "
            "stride was longer",
        )
        for label, steps, totals in (("Dyna-QS", 463, spreading), ("Dyna-Q", 626, plain))
    ]
