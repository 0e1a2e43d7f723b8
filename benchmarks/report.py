"""How benchmarks show their progress and their rows."""

import os
import sys
from collections.abc import Callable, Iterable, Sequence
from typing import TypeVar

from rich import box
from rich.console import Console
from rich.table import Table

from ramd.experiments.workers import local_workers

T = TypeVar("T")


def on_all_cores(job: Callable[[int], T], numbers: Sequence[int]) -> list[T]:
    """For benchmarks that count moves, and not seconds."""
    with local_workers(len(os.sched_getaffinity(0))) as map_:
        results = []
        for result in map_(job, numbers):
            results.append(result)
            print(f"{len(results)} of {len(numbers)}", end="\r", file=sys.stderr)
        return results


def print_table(headers: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    table = Table(*headers, box=box.SIMPLE_HEAD)
    for row in rows:
        table.add_row(*(f"{cell:.4g}" if isinstance(cell, float) else str(cell) for cell in row))
    Console(width=120, markup=False).print(table)
