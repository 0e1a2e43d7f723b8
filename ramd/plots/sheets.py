"""Figures, and how they are saved."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure


@contextmanager
def sheet(path: Path, width: float, height: float) -> Iterator[Figure]:
    """Sizes are inches. Users' labels stay text: a dollar sign does not begin a formula."""
    with rc_context({"text.parse_math": False, "font.size": 9}):
        figure = Figure(figsize=(width, height), layout="constrained")
        yield figure
        figure.savefig(path, dpi=110)


@contextmanager
def panels(path: Path, titles: Sequence[str], aspect: float) -> Iterator[list[Axes]]:
    """Small multiples, each `aspect` times as high as it is wide."""
    columns = 2 if len(titles) == 4 else min(len(titles), 3)
    rows = math.ceil(len(titles) / columns)
    with sheet(path, 4 * columns + 0.8, (3.5 * min(max(aspect, 0.3), 2) + 0.8) * rows) as figure:
        yield [figure.add_subplot(rows, columns, n, title=t) for n, t in enumerate(titles, 1)]
