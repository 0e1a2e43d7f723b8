"""How much reward each agent loses while it learns, on generated worlds."""

from benchmarks.learning.comparison import run

__all__ = ["run"]
