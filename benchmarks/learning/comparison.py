"""ram-adaptive beside the papers' agents. Each peer is given its best settings, in hindsight."""

import itertools
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from benchmarks.homing import drive_all_night
from benchmarks.learning.scores import BEATEN, Score, score, true_score
from benchmarks.learning.truth import TrueModel
from benchmarks.learning.worlds import KINDS, WORLDS, generated
from benchmarks.report import on_all_cores, print_table
from ramd.experiments.papers.thesis import GRID
from ramd.registry import AGENTS, make_agent
from ramd.world.arena import Floats

THESIS_M = (1, 2, 4, 10)
PEERS: list[tuple[str, dict[str, Any]]] = [
    *(("ram-rmax", {"known_after": m}) for m in (1, 2, 4)),
    *(("ram-rmax", {"known_after": m, "classifiers": []}) for m in (2, 4)),
    *(("scram-rmax", {"known_after": m}) for m in (1, 2, 4)),
    *(("corl", {"known_after": m}) for m in (1, 2, 4)),
]


class Contest(NamedTuple):
    kind: str
    true: Score
    thesis: Score  # With the best M and classifier for this world.
    peers: list[Score]
    ours: Score


def contest(seed: int, index: int) -> Contest:
    world, luck = generated(seed, index), seed * WORLDS + index

    def contender(name: str, settings: dict[str, Any], rival: Score = BEATEN) -> Score:
        make = partial(make_agent, AGENTS.choose(name, settings, "agent"), world.problem)
        return score(world, luck, make, to_beat=rival.reward)

    maps = list(world.problem.terrain)
    classifiers = [[], *([name] for name in maps), *([maps] if len(maps) > 1 else [])]
    as_printed = {"projection": "nearest", "grid": GRID}
    thesis = BEATEN
    for m, chosen in itertools.product(THESIS_M, classifiers):
        settings = as_printed | {"known_after": m, "classifiers": chosen}
        thesis = max(thesis, contender("ram-rmax", settings, thesis))
    _, columns, rows, headings = TrueModel(world).grid  # The one that ours has to find.
    grid = {"grid": {"columns": columns, "rows": rows, "headings": headings}}
    peers: list[Score] = []
    for name, own in PEERS:
        # With one classifier there is nothing to choose, and SCRAM-Rmax is RAM-Rmax.
        is_repeat = name == "scram-rmax" and len(maps) == 1
        peers.append(
            peers[PEERS.index(("ram-rmax", own))] if is_repeat else contender(name, own | grid)
        )
    return Contest(
        world.name, true_score(world, luck), thesis, peers, contender("ram-adaptive", {})
    )


def run(seed: int) -> dict[str, float]:
    return summarize(on_all_cores(partial(contest, seed), range(WORLDS))) | drive_all_night(seed)


def summarize(contests: list[Contest]) -> dict[str, float]:
    best = int(np.sum([[peer.reward for peer in c.peers] for c in contests], axis=0).argmax())
    scores = [(c.true, c.thesis, c.peers[best], c.ours) for c in contests]
    rewards, successes = np.transpose([[each[:2] for each in row] for row in scores], (2, 0, 1))
    regrets, kinds = rewards[:, :1] - rewards[:, 1:], np.array([c.kind for c in contests])
    is_fair = successes[:, 0] >= 0.99 - 1e-9
    groups = {kind: kinds == kind for kind in KINDS} | {"all": np.ones(len(kinds), np.bool_)}
    headers = (
        "worlds",
        "regret: thesis",
        "best peer",
        "ours",
        "success: true",
        "thesis",
        "best peer",
        "ours",
    )
    print_table(
        headers, [(k, *regrets[g].mean(0), *successes[g].mean(0)) for k, g in groups.items()]
    )
    for (name, settings), reward in zip(
        PEERS, np.mean([[p.reward for p in c.peers] for c in contests], 0), strict=True
    ):
        print(f"  {name} {settings}: regret {rewards[:, 0].mean() - reward:.2f}")
    true_first, *_, our_first = (
        np.median([n for s in each for n in s.first_goals]) for each in zip(*scores, strict=True)
    )
    by_kind = [successes[g & is_fair, 3].mean() for g in groups.values() if (g & is_fair).any()]
    figures = {
        "regret_ratio_thesis": _ratio(regrets[:, 0], regrets[:, 2]),
        "regret_ratio_best": _ratio(regrets[:, 1], regrets[:, 2]),
        "success": by_kind[-1],
        "success_worst_kind": min(by_kind),
        "first_goal_ratio": our_first / true_first,
        "regret": regrets[:, 2].mean(),
        "regret_standard_error": regrets[:, 2].std(ddof=1) / np.sqrt(len(regrets)),
        "worlds": len(contests),
        "worlds_where_the_true_model_gets_99": is_fair.sum(),
    }
    return {name: round(float(value), 3) for name, value in figures.items()}


def _ratio(theirs: Floats, ours: Floats) -> float:
    """A regret within its own standard error of zero counts as that error."""
    return float(theirs.mean() / max(ours.mean(), ours.std(ddof=1) / np.sqrt(len(ours))))
