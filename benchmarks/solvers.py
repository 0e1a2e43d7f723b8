"""The planner's peers. Each gets its matrices for free, and runs by its fastest accurate method."""

from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import Any

import mdpsolver
import numpy as np
from quantecon.markov import DiscreteDP
from scipy import sparse

from benchmarks.explicit import Mdp
from benchmarks.timing import Solved, Timing, measure, timed
from ramd.world.arena import Floats

ALLOWED_ERROR = 1e-3
STOPPING_RULES = 1, 0.3, 0.1, 0.03, 0.01, 0.003, 0.001, 0.0003

Method = Callable[[float], Solved]


def fastest(methods: Mapping[str, Method], exact: Floats, repeats: int) -> Timing:
    """Each at the loosest stopping rule that is accurate enough. One that falls behind is left."""
    best = Timing(np.inf, np.inf, "none")
    for name, method in methods.items():
        for rule in STOPPING_RULES:
            trial = measure(name, partial(method, rule), exact, repeats=1)
            if trial.milliseconds > 1.3 * best.milliseconds:
                break
            if trial.error <= ALLOWED_ERROR:
                best = min(best, trial, measure(name, partial(method, rule), exact, repeats))
                break
    return best


def quantecon_methods(mdp: Mdp, start: Floats | None) -> dict[str, Method]:
    rewards, matrix, actions = _closed(mdp)
    state, action = np.divmod(np.arange(len(rewards)), actions)
    peer = DiscreteDP(rewards, sparse.csr_matrix(matrix), mdp.discount, state, action)
    first = None if start is None else np.append(start, 0)

    def solve(method: str, k: int, epsilon: float) -> Solved:
        return timed(lambda: peer.solve(method, first, epsilon, max_iter=10_000, k=k).v)

    methods: dict[str, Method] = {f"mpi k={k}": partial(solve, "mpi", k) for k in (10, 5, 20, 2)}
    methods["vi"] = partial(solve, "vi", 0)
    # Policy iteration factorizes a matrix each round: on the large grid it needs over a minute.
    return methods | ({"pi": partial(solve, "pi", 0)} if matrix.shape[1] < 20_000 else {})


def mdpsolver_methods(mdp: Mdp, start: Floats | None) -> dict[str, Method]:
    rewards, matrix, actions = _closed(mdp)

    def by_state(rows: list[Any]) -> list[list[Any]]:
        return [rows[first : first + actions] for first in range(0, len(rows), actions)]

    def rows_of(entries: np.ndarray) -> Iterator[list[Any]]:
        return (row.tolist() for row in np.split(entries, matrix.indptr[1:-1]))

    peer = mdpsolver.model()
    peer.mdp(
        mdp.discount,
        by_state(rewards.tolist()),
        tranMatProbs=by_state(list(rows_of(matrix.data))),
        tranMatColumns=by_state(list(rows_of(matrix.indices))),
    )
    # It would otherwise go on from its last solution.
    first = np.append(np.zeros(matrix.shape[1] - 1) if start is None else start, 0).tolist()

    def solve(algorithm: str, update: str, k: int, tolerance: float) -> Solved:
        options = {"parIterLim": k, "initValueVector": first, "initPolicy": [0] * len(first)}
        peer.solve(algorithm, tolerance, update, parallel=False, makeFinalCheck=False, **options)
        return np.array(peer.getValueVector()), peer.getRuntime() / 1e3

    choices = [("mpi", "gs", 5), ("mpi", "standard", 10), ("vi", "gs", 1), ("vi", "standard", 1)]
    return {f"{name} {update}": partial(solve, name, update, k) for name, update, k in choices}


def _closed(mdp: Mdp) -> tuple[Floats, Any, int]:
    """With one absorbing state to take what each row lacks."""
    pairs, states = mdp.transitions.shape
    ends = sparse.csr_array(np.maximum(1 - mdp.transitions.sum(axis=1), 0).round(12)[:, None])
    blocks: Any = [[mdp.transitions, ends], [None, sparse.eye_array(1)]]
    return np.append(mdp.rewards, 0), sparse.block_array(blocks, format="csr"), pairs // states
