"""Pictures of runs."""

from collections.abc import Sequence
from itertools import groupby
from pathlib import Path

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import ListedColormap, Normalize
from matplotlib.figure import Figure
from matplotlib.patches import Circle, Polygon
from matplotlib.ticker import MaxNLocator

from ramd.messages.events import EpisodeEvent, StepEvent
from ramd.world.steps import Result
from ramd.world.tasks import Problem
from ramd.world.terrain import TerrainMap

FLOOR_COLOURS = ["#e9eef4", "#e3d5c0", "#d9e8d5", "#ecd9e4", "#f3eecb", "#d3d3d3"]
RESULT_STYLES = {
    Result.GOAL: ("o", "#1b7f3b"),
    Result.OUT_OF_BOUNDS: ("X", "#c0392b"),
    Result.TIMEOUT: ("s", "#777777"),
}


def plot_run(
    problem: Problem, steps: Sequence[StepEvent], episodes: Sequence[EpisodeEvent], path: Path
) -> None:
    """The paths over the terrain, beside the reward of each episode."""
    figure = Figure(figsize=(11, 4.4), layout="constrained")
    paths, rewards = figure.subplots(1, 2, width_ratios=(3, 2))
    _draw_arena(paths, problem)
    shades = ScalarMappable(Normalize(1, max(steps[-1].episode, 2)), colormaps["viridis_r"])
    for episode, group in groupby(steps, lambda step: step.episode):
        taken = list(group)
        x, y, _ = np.transpose([taken[0].before.pose, *(step.after.pose for step in taken)])
        paths.plot(x, y, color=shades.to_rgba(np.array(episode)), linewidth=1.4)
    figure.colorbar(shades, ax=paths, label="episode", ticks=MaxNLocator(integer=True), shrink=0.8)
    _draw_rewards(rewards, episodes)
    figure.savefig(path, dpi=110)


def _draw_arena(axes: Axes, problem: Problem) -> None:
    arena, task = problem.arena, problem.task
    left, bottom, right, top = arena.bounds
    terrain = TerrainMap.combined(list(problem.terrain.values()), arena.bounds)
    axes.imshow(
        terrain.labels % len(FLOOR_COLOURS),
        ListedColormap(FLOOR_COLOURS),
        Normalize(0, len(FLOOR_COLOURS)),
        extent=(left, right, bottom, top),
        interpolation="nearest",
    )
    axes.add_patch(Polygon(arena.boundary, fill=False, edgecolor="#333333"))
    for hole in arena.holes:
        axes.add_patch(Polygon(hole, color="#333333"))
    axes.add_patch(Circle(task.goal[:2], task.goal.radius, color="#1b7f3b", alpha=0.35))
    for name, (x, y), gap in ("start", task.start[:2], -0.1), ("goal", task.goal[:2], 0.04):
        axes.text(x, y + gap + task.goal.radius * (gap > 0), name, ha="center")
    axes.set(
        title="Paths, over the floors that the camera told apart", xlabel="x (m)", ylabel="y (m)"
    )
    axes.set(xlim=(left - 0.1, right + 0.1), ylim=(bottom - 0.1, top + 0.1))


def _draw_rewards(axes: Axes, episodes: Sequence[EpisodeEvent]) -> None:
    axes.plot([e.episode for e in episodes], [e.reward for e in episodes], color="#aaaaaa")
    for result, (marker, colour) in RESULT_STYLES.items():
        if ended := [(e.episode, e.reward) for e in episodes if e.result is result]:
            axes.plot(*np.transpose(ended), marker, color=colour, label=result.replace("_", " "))
            axes.legend(loc="best")
    axes.set(title="Reward", xlabel="episode")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.grid(alpha=0.3)
