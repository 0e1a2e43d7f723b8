from collections.abc import Mapping
from typing import Any

from ramd.experiments.claims import Claim, Runs, exceeds, figure
from ramd.experiments.papers.thesis import RAM_RMAX, RUNS

SOURCE = "Leffler's thesis, section 3.3.2"
ROUNDING = (
    "rounded to cells, the steady carpet looks surer than it is, so the robot cuts the lane's "
    'corner; with projection = "interpolate" it succeeds every time'
)
POOLING = (
    "pooling overstates the carpet's noise, which only keeps the robot in the middle of the lane. "
    "The thesis's pooled agent gave the goal up as out of reach; ours beats classes even with far "
    "rougher rocks or a narrower lane"
)


def experiment(seed: int) -> dict[str, Any]:
    fitted = {"name": "fitted-q", "episodes": 40}
    agents = {
        "RAM-Rmax, classes": RAM_RMAX,
        "RAM-Rmax, none": RAM_RMAX | {"classifiers": []},
        "fitted Q, classes": fitted,
        "fitted Q, none": fitted | {"classifiers": []},
    }
    return {"worlds": ["rocky-road"], "episodes": 20, "seeds": 10, "agents": agents}


def claims(runs: Mapping[str, Runs]) -> list[Claim]:
    split, pooled = runs["RAM-Rmax, classes"], runs["RAM-Rmax, none"]
    lost = [(each.exploring.sum(axis=1) + 1).mean() for each in (split, pooled)]
    exploring = f"exploring takes {lost[0]:.1f} episodes with classes, and {lost[1]:.1f} without"
    found = []
    for name, agent, overall, late, causes in [
        (
            "with classes",
            split,
            0.61,
            0.96,
            (f"our arena's shape decides it: {exploring}", ROUNDING),
        ),
        ("without classes", pooled, 0.22, 0.34, (POOLING, POOLING)),
    ]:
        goals = agent.goals
        found += [
            figure(f"RAM-Rmax's success {name}", overall, goals.mean(1), RUNS, ".0%", causes[0]),
            figure(
                "...in the last 10 episodes", late, goals[:, 10:].mean(1), RUNS, ".0%", causes[1]
            ),
        ]
    shares = split.goals.mean(axis=1), pooled.goals.mean(axis=1)
    found.append(exceeds("Classes raise its success", *shares, ".0%", exploring))
    for name, label in ("with", "fitted Q, classes"), ("without", "fitted Q, none"):
        for episodes in 20, 40:
            claim = f"Fitted Q's success {name} classes, in {episodes} episodes"
            shares_ = runs[label].goals[:, :episodes].mean(axis=1)
            found.append(figure(claim, 0, shares_, RUNS, ".0%", "it wandered into the goal"))
    return found
