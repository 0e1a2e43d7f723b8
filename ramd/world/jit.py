"""The one way in which ramd compiles a function."""

from collections.abc import Callable
from typing import ParamSpec, TypeVar, cast

import numba

P = ParamSpec("P")
R = TypeVar("R")

# Compile on first use and cache on disk. Without `nogil`, a call would stall the loop.
_OPTIONS = {"nogil": True, "cache": True, "error_model": "numpy"}


def kernel(function: Callable[P, R]) -> Callable[P, R]:
    return cast(Callable[P, R], numba.njit(**_OPTIONS)(function))


def lean_kernel(function: Callable[P, R]) -> Callable[P, R]:
    """It makes no arrays, so it need not count references to those that it is given."""
    return cast(Callable[P, R], numba.njit(**_OPTIONS, _nrt=False)(function))


def loose_kernel(function: Callable[P, R]) -> Callable[P, R]:
    """Its sums may be taken in any order, which lets them use vectors."""
    return cast(Callable[P, R], numba.njit(**_OPTIONS, fastmath={"reassoc", "contract"})(function))
