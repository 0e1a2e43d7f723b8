"""ramd's planner against QuantEcon's DiscreteDP and mdpsolver, on the same MDPs and one core.

ramd's time includes laying out the board and building its stencils. Compilation is excluded.
"""

import multiprocessing
import os
import resource
import statistics
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from typing import TypeVar
from unittest import mock

import numpy as np

from benchmarks.explicit import explicit_mdp, value_iteration
from benchmarks.report import print_table
from benchmarks.timing import Solved, Timing, measure, timed
from benchmarks.worlds import PlanningWorld, random_world
from ramd.planning import tiles
from ramd.planning.layout import Float32s
from ramd.planning.model import ActionModel, Model
from ramd.planning.planner import Planner, compile_kernels
from ramd.world.jit import kernel

T = TypeVar("T")
Size = tuple[int, int, int]

SMALL, LARGE, HALL = (40, 30, 10), (80, 60, 24), (320, 240, 36)
CASES = {"cold_ratio_small": SMALL, "cold_ratio_large": LARGE, "warm_ratio_large": LARGE}
WORLDS, DISCOUNT, NOTABLE_CHANGE = 3, 0.99, 1e-3
ONLY_AVX2 = {"NUMBA_CPU_NAME": "haswell", "NUMBA_CPU_FEATURES": "+avx,+avx2,+fma,+bmi,+bmi2"}


def solved(planner: Planner, model: Model) -> Float32s:
    list(planner.solve(model))
    return planner.values()


def from_scratch(world: PlanningWorld, size: Size) -> Solved:
    return timed(lambda: solved(Planner(world.board(size, DISCOUNT)), world.model))


def after_a_change(world: PlanningWorld, size: Size, changed: Model) -> Solved:
    solved(planner := Planner(world.board(size, DISCOUNT)), world.model)
    return timed(lambda: solved(planner, changed))


def one_more_outcome(world: PlanningWorld, size: Size, rng: np.random.Generator) -> Model:
    """Drawn like the others of its class and action, until one moves some value notably."""
    before, _ = from_scratch(world, size)
    while True:
        model = [list(floor) for floor in world.model]
        floor, action = rng.integers(len(model)), rng.integers(len(model[0]))
        old = model[floor][action].offsets
        offsets = np.vstack([old, rng.multivariate_normal(old.mean(axis=0), np.cov(old.T))])
        model[floor][action] = ActionModel(offsets, np.full(len(offsets), 1 / len(offsets)))
        if np.abs(after_a_change(world, size, model)[0] - before).max() > NOTABLE_CHANGE:
            return model


def contests(seed: int) -> Iterator[tuple[str, int, Timing, Timing, Timing]]:
    # Imported here, so that the hall's process does not carry them.
    from benchmarks.solvers import fastest, mdpsolver_methods, quantecon_methods

    for number in range(seed * WORLDS, (seed + 1) * WORLDS):
        world, exact = random_world(number), np.empty(0)
        for case, size in CASES.items():
            model, ours, start = world.model, partial(from_scratch, world, size), None
            if case.startswith("warm"):
                model, start = one_more_outcome(world, size, np.random.default_rng(number)), exact
                ours = partial(after_a_change, world, size, model)
            mdp = explicit_mdp(world.board(size, DISCOUNT), model, "interpolate")
            exact = value_iteration(mdp)
            quantecon = fastest(quantecon_methods(mdp, start), exact, repeats=3)
            own = measure("ramd", ours, exact, repeats=5)
            yield case, number, own, quantecon, fastest(mdpsolver_methods(mdp, start), exact, 1)


def milliseconds_on_large(number: int) -> float:
    compile_kernels()
    return min(from_scratch(random_world(number), LARGE)[1] for _ in range(5)) * 1e3


def hall(seed: int) -> tuple[float, float]:
    """Seconds, and megabytes above idle. It is four times as wide and long, with the same cells."""
    compile_kernels()
    idle = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    seconds = max(from_scratch(random_world(seed + n, scale=4), HALL)[1] for n in range(WORLDS))
    return seconds, (resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - idle) / 1024


def in_a_new_process(job: Callable[[int], T], numbers: list[int], **variables: str) -> list[T]:
    with (
        mock.patch.dict(os.environ, variables),
        ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool,
    ):
        return list(pool.map(job, numbers))


@kernel
def _multiply_add(cells: Float32s, rounds: int, chains: int) -> float:
    """Nothing but multiply-adds in registers, in enough chains to hide their latency."""
    one, other = tiles.load(cells, 0, tiles.WIDTH), tiles.load(cells, 1, tiles.WIDTH)
    third, fourth = tiles.load(cells, 2, tiles.WIDTH), tiles.load(cells, 3, tiles.WIDTH)
    weight = tiles.splat(cells[0])
    for _ in range(rounds):
        one = tiles.multiply_add(weight, weight, one)
        other = tiles.multiply_add(weight, weight, other)
        third = tiles.multiply_add(weight, weight, third)
        if chains == 4:
            fourth = tiles.multiply_add(weight, weight, fourth)
    return float(tiles.largest_gap(tiles.add(one, other), tiles.add(third, fourth)))


def peak_rate(rounds: int = 3_000_000) -> float:
    """Wide vectors need four tiles to keep busy, and narrow ones have registers for only three."""
    cells = np.linspace(0.1, 0.2, 64, dtype=np.float32)
    return max(
        chains * tiles.CELLS * rounds / timed(partial(_multiply_add, cells, rounds, chains))[1]
        for chains in (3, 4) * 5
    )


def share_of_peak(seed: int) -> float:
    """Over a whole solve of the large grid."""
    world, rates = random_world(seed), []
    for planner in (Planner(world.board(LARGE, DISCOUNT)) for _ in range(5)):
        _, seconds = timed(partial(solved, planner, world.model))
        rates.append(planner.multiply_adds / seconds)
    return max(rates) / peak_rate()


def run(seed: int) -> dict[str, float]:
    [(hall_seconds, hall_megabytes)] = in_a_new_process(hall, [seed * WORLDS])
    compile_kernels()
    results = sorted(contests(seed), key=lambda result: list(CASES).index(result[0]))
    rows, ratios, large_peers = [], {case: list[float]() for case in CASES}, {}
    for case, number, ours, *peers in results:
        ratios[case].append(min(peers).milliseconds / ours.milliseconds)
        if case == "cold_ratio_large":
            large_peers[number] = min(peers).milliseconds
        cells = [cell for peer in peers for cell in (peer.milliseconds, peer.method)]
        rows.append((case, ours.milliseconds, ours.error, *cells, ratios[case][-1]))
    print_table(
        ("case", "ramd ms", "error", "QuantEcon ms", "by", "mdpsolver ms", "by", "ratio"), rows
    )
    if os.uname().machine == "x86_64":
        limited = in_a_new_process(milliseconds_on_large, list(large_peers), **ONLY_AVX2)
        ratios["cold_ratio_large_avx2"] = np.divide(list(large_peers.values()), limited).tolist()
    return {case: round(statistics.geometric_mean(each), 1) for case, each in ratios.items()} | {
        "largest_error": max(result[2].error for result in results),
        "hall_seconds": round(hall_seconds, 2),
        "hall_megabytes": round(hall_megabytes),
        "share_of_peak": round(share_of_peak(seed * WORLDS), 2),
    }
