"""ram-adaptive beside the papers' agents. Each peer is given its best settings, in hindsight."""

import itertools
from collections.abc import Sequence
from functools import cache, partial
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np

from benchmarks.homing import drive_all_night
from benchmarks.learning.scores import EPISODES, RUNS, Score, score, true_score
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


# A hopeless agent drives to the time limit, and plans slowly. It is let off with this regret.
MOST_REGRET = 5
FINALISTS = 3  # All the peers meet one world of each kind, and only the best meet the rest.


class Contest(NamedTuple):
    kind: str
    true: Score
    thesis: Score  # With the best M and classifier for this world.
    peers: dict[int, Score]
    ours: Score


def contest(seed: int, entrants: Sequence[int], index: int) -> Contest:
    world, luck = generated(seed, index), seed * WORLDS + index
    true, maps = true_score(world, luck), list(world.problem.terrain)
    let_off = true._replace(reward=true.reward - MOST_REGRET)

    def contender(name: str, settings: dict[str, Any], *limits: Any) -> Score:
        make = partial(make_agent, AGENTS.choose(name, settings, "agent"), world.problem)
        return score(world, luck, make, RUNS, *limits)

    classifiers = [*([name] for name in maps), *([maps] if len(maps) > 1 else []), []]
    thesis = let_off
    for m, chosen in itertools.product(THESIS_M, classifiers):
        settings = {"projection": "nearest", "grid": GRID, "known_after": m, "classifiers": chosen}
        thesis = max(thesis, contender("ram-rmax", settings, thesis))

    _, columns, rows, headings = TrueModel(world).grid  # The one that ours has to find.
    grid = {"grid": {"columns": columns, "rows": rows, "headings": headings}}

    @cache
    def peer(number: int) -> Score:
        name, own = PEERS[number]
        if name == "scram-rmax" and len(maps) == 1:  # With nothing to choose, it is RAM-Rmax.
            return peer(PEERS.index(("ram-rmax", own)))
        return contender(name, own | grid, let_off, true.reward / EPISODES)

    peers = {number: peer(number) for number in entrants}
    return Contest(world.name, true, thesis, peers, contender("ram-adaptive", {}))


def ranking(contests: Sequence[Contest]) -> list[tuple[float, int]]:
    """The regret and number of each peer that was in all of these, the best first."""
    numbers = set.intersection(*(set(each.peers) for each in contests))
    return sorted((fmean(c.true.reward - c.peers[n].reward for c in contests), n) for n in numbers)


def run(seed: int) -> dict[str, float]:
    heats = on_all_cores(partial(contest, seed, range(len(PEERS))), range(len(KINDS)))
    finalists = [number for _, number in ranking(heats)[:FINALISTS]]
    contests = heats + on_all_cores(partial(contest, seed, finalists), range(len(KINDS), WORLDS))
    for title, these in ("heats", heats), ("all worlds", contests):
        print_table(
            (f"peer, in {title}", "regret"),
            [(" ".join(map(str, PEERS[n])), r) for r, n in ranking(these)],
        )
    return summarize(contests) | drive_all_night(seed)


def summarize(contests: list[Contest]) -> dict[str, float]:
    _, best = ranking(contests)[0]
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
