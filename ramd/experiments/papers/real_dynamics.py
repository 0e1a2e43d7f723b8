from collections.abc import Mapping
from typing import Any

from ramd.experiments.claims import Claim, Runs, alike, exceeds, usually
from ramd.experiments.papers.thesis import RAM_RMAX, RUNS, SCRAM_RMAX
from ramd.world.arena import Floats

SOURCE = "Leffler's thesis, section 5.4.2"


def experiment(seed: int) -> dict[str, Any]:
    agents = {
        "texture": RAM_RMAX | {"classifiers": ["texture"]},
        "colour": RAM_RMAX | {"classifiers": ["color"]},
        "SCRAM-Rmax": SCRAM_RMAX,
        "combined": RAM_RMAX,
    }
    return {"worlds": ["real-dynamics"], "episodes": 20, "seeds": 20, "agents": agents}


def claims(runs: Mapping[str, Runs]) -> list[Claim]:
    texture, colour, scram, combined = runs.values()
    return [
        usually(
            "SCRAM-Rmax picks texture",
            [choice == "texture" for choice in scram.facts("classifier")],
            "along the robot's route, the colour changes where the texture does",
        ),
        exceeds(
            "SCRAM-Rmax arrives in fewer episodes than the combined classifier",
            _first_goal(combined),
            _first_goal(scram),
            ".1f",
            "both stumble on the goal while they still explore. In all, SCRAM-Rmax misses it in "
            f"{(1 - scram.goals).sum(1).mean():.1f} episodes, and the combined classifier in "
            f"{(1 - combined.goals).sum(1).mean():.1f}",
        ),
        *(
            exceeds(
                f"Cumulative reward: {name} alone beats SCRAM-Rmax",
                agent.totals,
                scram.totals,
                ".1f",
                "SCRAM-Rmax explores little more than it",
            )
            for name, agent in (("colour", colour), ("texture", texture))
        ),
        alike(
            "Colour and texture do not differ significantly",
            texture.totals,
            colour.totals,
            RUNS,
            ".1f",
            "the robot has to drive further to explore one of them",
        ),
    ]


def _first_goal(runs: Runs) -> Floats:
    return (1 - runs.goals).cumprod(axis=1).sum(axis=1) + 1  # type: ignore[no-any-return]
