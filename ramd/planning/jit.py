"""The one way in which ramd compiles a function."""

from collections.abc import Callable
from typing import ParamSpec, TypeVar, cast

import numba

P = ParamSpec("P")
R = TypeVar("R")


def kernel(function: Callable[P, R]) -> Callable[P, R]:
    """Compile on first use and cache on disk. Without `nogil`, a call would stall the loop."""
    return cast(Callable[P, R], numba.njit(nogil=True, cache=True, error_model="numpy")(function))
