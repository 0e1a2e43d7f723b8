"""ramd's planner against QuantEcon's DiscreteDP, from scratch, on the same MDPs.

QuantEcon gets its matrices for free, and runs by the fastest of its methods and stopping rules
that comes within 1e-3 of the exact values. ramd's time includes laying out the board and building
its stencils. Compilation is excluded for both.
"""

import statistics
import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from quantecon.markov import DiscreteDP
from scipy import sparse

from benchmarks.explicit import Mdp, explicit_mdp, value_iteration
from benchmarks.report import print_table
from benchmarks.worlds import PlanningWorld, random_world
from ramd.planning.planner import Planner
from ramd.world.arena import Floats

SIZES = {"small": (40, 30, 10), "large": (80, 60, 24)}
WORLDS, DISCOUNT, ALLOWED_ERROR = 5, 0.99, 1e-3

Solver = Callable[[], Floats]


class Timing(NamedTuple):
    milliseconds: float
    error: float
    method: str


def measure(method: str, solve: Solver, exact: Floats, repeats: int) -> Timing:
    times = []
    for _ in range(repeats):
        started = time.perf_counter()
        values = solve()
        times.append(time.perf_counter() - started)
    return Timing(min(times) * 1e3, float(np.abs(values[: len(exact)] - exact).max()), method)


def solve_with_ramd(world: PlanningWorld, size: tuple[int, int, int]) -> Floats:
    planner = Planner(world.board(size, DISCOUNT))
    list(planner.solve(world.model))
    return planner.values().ravel().astype(np.float64)


def discrete_dp(mdp: Mdp) -> Any:
    """QuantEcon's sparse form, with one absorbing state to take what each row lacks."""
    pairs, states = mdp.transitions.shape
    ends = sparse.csr_array(np.maximum(1 - mdp.transitions.sum(axis=1), 0).round(12)[:, None])
    blocks: Any = [[mdp.transitions, ends], [None, sparse.eye_array(1)]]
    matrix = sparse.block_array(blocks)
    state, action = np.divmod(np.arange(pairs + 1), pairs // states)
    rewards = np.append(mdp.rewards, 0)
    return DiscreteDP(rewards, sparse.csr_matrix(matrix), mdp.discount, state, action)


def peer_timings(mdp: Mdp, exact: Floats) -> Iterator[Timing]:
    """Each method at the loosest stopping rule that is accurate enough."""
    peer = discrete_dp(mdp)

    def solve(method: str, **options: float) -> Floats:
        return np.asarray(peer.solve(method, max_iter=10_000, **options).v)

    methods = {f"mpi k={k}": partial(solve, "mpi", k=k) for k in (2, 5, 10, 20)}
    for name, method in ({"vi": partial(solve, "vi")} | methods).items():
        for epsilon in (1, 0.3, 0.1, 0.03, 0.01, 0.003, 0.001):
            candidate = partial(method, epsilon=epsilon)
            if measure(name, candidate, exact, repeats=1).error <= ALLOWED_ERROR:
                yield measure(name, candidate, exact, repeats=3)
                break
    # Policy iteration factorizes a matrix each round: on the large grid it needs over a minute.
    if len(exact) < 20_000:
        yield measure("pi", partial(solve, "pi"), exact, repeats=1)


def run(seed: int) -> dict[str, float]:
    rows, figures, errors = [], {}, []
    for name, size in SIZES.items():
        ratios = []
        for index in range(WORLDS):
            world = random_world(seed * WORLDS + index)
            mdp = explicit_mdp(world.board(size, DISCOUNT), world.model, "interpolate")
            exact = value_iteration(mdp)
            peer = min(peer_timings(mdp, exact))
            ours = measure("ramd", partial(solve_with_ramd, world, size), exact, repeats=3)
            ratios.append(peer.milliseconds / ours.milliseconds)
            errors.append(ours.error)
            shape = " x ".join(map(str, size))
            rows.append((shape, len(world.model), *ours[:2], *peer, ratios[-1]))
        figures[f"cold_ratio_{name}"] = round(statistics.geometric_mean(ratios), 1)
    headers = "grid", "classes", "ramd ms", "error", "QuantEcon ms", "error", "method", "ratio"
    print_table(headers, rows)
    return figures | {"largest_error": max(errors)}
