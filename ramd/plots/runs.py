"""One run at a glance."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from ramd.plots.arena import GREEN, draw_paths
from ramd.plots.sheets import sheet
from ramd.world.steps import Episode, Result, Step
from ramd.world.tasks import Problem
from ramd.world.terrain import TerrainMap

RESULT_STYLES = {
    Result.GOAL: ("o", GREEN),
    Result.OUT_OF_BOUNDS: ("X", "#c0392b"),
    Result.TIMEOUT: ("s", "#777777"),
}


def plot_run(
    problem: Problem, steps: Sequence[Step], episodes: Sequence[Episode], path: Path
) -> None:
    """The paths over the terrain, beside the reward of each episode."""
    with sheet(path, 11, 4.4) as figure:
        paths, rewards = figure.subplots(1, 2, width_ratios=(3, 2))
        terrain = TerrainMap.combined(list(problem.terrain.values()), problem.arena.bounds)
        draw_paths(paths, problem, terrain, steps)
        paths.set_title("Paths from the start (white) to the goal, over the classes of floor")
        _draw_rewards(rewards, episodes)


def _draw_rewards(axes: Axes, episodes: Sequence[Episode]) -> None:
    axes.plot([e.number for e in episodes], [e.reward for e in episodes], color="#aaaaaa")
    for result, (marker, colour) in RESULT_STYLES.items():
        if ended := [(e.number, e.reward) for e in episodes if e.result is result]:
            axes.plot(*np.transpose(ended), marker, color=colour, label=result.replace("_", " "))
            axes.legend(loc="best")
    axes.set(title="Reward", xlabel="episode")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.grid(alpha=0.3)
