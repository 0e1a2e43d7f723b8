"""Things drawn on the arena: its terrain, paths and values."""

from collections.abc import Sequence
from itertools import groupby

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.collections import LineCollection
from matplotlib.colors import ListedColormap, Normalize
from matplotlib.patches import Circle, Polygon
from matplotlib.ticker import MaxNLocator
from numpy.typing import ArrayLike

from ramd.interfaces.insight import Values
from ramd.world.arena import Bounds
from ramd.world.light import LightTask
from ramd.world.steps import Step
from ramd.world.tasks import Problem, goal_of
from ramd.world.terrain import TerrainMap
from ramd.world.track import TrackTask

FLOOR_COLOURS = ["#e9eef4", "#e3d5c0", "#d9e8d5", "#ecd9e4", "#f3eecb", "#d3d3d3"]
GREEN, INK = "#1b7f3b", "#333333"


def draw_paths(axes: Axes, problem: Problem, terrain: TerrainMap, steps: Sequence[Step]) -> None:
    colours, scale = ListedColormap(FLOOR_COLOURS), Normalize(0, len(FLOOR_COLOURS))
    floors = terrain.labels[::-1] % len(FLOOR_COLOURS)
    _draw_map(axes, problem, floors, terrain.bounds, ScalarMappable(scale, colours))
    episodes = {number: list(group) for number, group in groupby(steps, lambda s: s.episode)}
    paths = [[each[0].before[:2], *(s.after[:2] for s in each)] for each in episodes.values()]
    scale = Normalize(1, max([2, *episodes]))
    lines = LineCollection(paths, cmap="viridis_r", norm=scale, linewidth=1.2, array=list(episodes))
    axes.add_collection(lines)
    axes.figure.colorbar(lines, label="episode", ticks=MaxNLocator(5, integer=True), shrink=0.7)


def draw_values(axes: Axes, problem: Problem, values: Values) -> None:
    best = values.at_best_heading()
    known = best[np.isfinite(best)]
    # A few doomed places along the edge would otherwise take up the whole scale.
    scale = Normalize(*np.quantile(known, (0.05, 1))) if known.size else Normalize(0, 1)
    shades = ScalarMappable(scale, colormaps["magma"])
    _draw_map(axes, problem, best, values.bounds, shades)
    axes.figure.colorbar(shades, ax=axes, label="value, at the best heading", shrink=0.7)


def _draw_map(
    axes: Axes, problem: Problem, image: ArrayLike, spans: Bounds, shades: ScalarMappable
) -> None:
    arena, task = problem.arena, problem.task
    left, bottom, right, top = arena.bounds
    outline = axes.add_patch(Polygon(arena.boundary, fill=False, edgecolor=INK))
    extent = spans.left, spans.right, spans.bottom, spans.top
    placed = {"extent": extent, "origin": "lower", "interpolation": "nearest"}
    axes.imshow(image, shades.cmap, shades.norm, **placed).set_clip_path(outline)  # type: ignore[arg-type]
    for hole in arena.holes:
        axes.add_patch(Polygon(hole, color=INK))
    axes.plot(*task.start[:2], "o", color="white", markeredgecolor=INK, zorder=5)
    if goal := goal_of(problem):
        axes.add_patch(Circle(goal[:2], goal.radius, color=GREEN, alpha=0.45, zorder=4))
    elif isinstance(task, LightTask):
        axes.plot(*task.light, "*", color="gold", markeredgecolor=INK, markersize=14, zorder=5)
    elif isinstance(task, TrackTask):
        marks = task.start.x + task.spacing * np.arange(task.locations + 1)
        axes.vlines(marks, bottom, top, INK, linewidth=0.3)
    margin = 0.06 * max(right - left, top - bottom)
    axes.set(xlim=(left - margin, right + margin), ylim=(bottom - margin, top + margin))
    axes.set(xlabel="x (m)", ylabel="y (m)")
