"""How long a solver takes on its own core, and how wrong it is."""

import time
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ramd.world.arena import Floats

Solved = tuple[Floats, float]  # The values, and the seconds that they took.


class Timing(NamedTuple):
    milliseconds: float
    error: float
    method: str


def timed(solve: Callable[[], Any]) -> Solved:
    started = time.thread_time()
    return solve(), time.thread_time() - started


def measure(method: str, solve: Callable[[], Solved], exact: Floats, repeats: int) -> Timing:
    values, seconds = zip(*(solve() for _ in range(repeats)), strict=True)
    error = np.abs(np.ravel(values[0])[: len(exact)] - exact).max()
    return Timing(min(seconds) * 1e3, float(error), method)
