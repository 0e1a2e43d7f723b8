"""The agent's parts. All are always on; `benchmarks ablation` switches off one at a time."""

from typing import NamedTuple


class Parts(NamedTuple):
    wheels: bool = True  # Actions share evidence, by their wheel speeds.
    choice: bool = True  # Some of the classifiers may explain the motion better than all.
    borders: bool = True
    slopes: bool = True
    skids: bool = True
    drift: bool = True
    doubt: bool = True  # It acts on all that may happen, and not on its best estimate.
    curiosity: bool = True
