"""What was learned, and how fast: reward curves, outcome fans and cluster trees."""

from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator
from scipy.cluster import hierarchy

from ramd.plots.arena import INK
from ramd.plots.sheets import sheet
from ramd.world.arena import Floats
from ramd.world.steps import Step
from ramd.world.terrain import TerrainMap

MOST_FANS_A_SIDE = 7
MOST_IN_A_FAN = 300


def plot_rewards(path: Path, title: str, bands: Mapping[str, Floats]) -> None:
    """Each band has three rows: the mean by episode, and its interval's low and high ends."""
    with sheet(path, 8.5, 4.2) as figure:
        axes, lines = figure.subplots(), []
        for index, band in enumerate(bands.values()):
            mean, low, high = np.pad(band, ((0, 0), (1, 0)))
            lines += axes.plot(mean, linestyle=("-", "--", ":", "-.")[index // 10 % 4])
            axes.fill_between(range(len(mean)), low, high, color=lines[-1].get_color(), alpha=0.15)
        figure.legend(lines, list(bands), loc="outside right upper", frameon=False)
        axes.set(title=title, xlabel="episode", ylabel="cumulative reward: mean and 95% interval")
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
        axes.grid(alpha=0.3)


def plot_fans(path: Path, title: str, terrain: TerrainMap, steps: Sequence[Step]) -> None:
    """Thesis figure 3.9: where each action led on each class, from a robot that faces up."""
    floors = terrain.of(*np.transpose([step.before for step in steps]))
    taken = np.array([step.action for step in steps])
    offsets = np.array([step.outcome.offset for step in steps])
    classes, actions = (
        sorted(value for value, _ in Counter(each.tolist()).most_common(MOST_FANS_A_SIDE))
        for each in (floors, taken)
    )
    actions.sort(key=lambda action: -offsets[taken == action, 2].mean())
    rows = {f"class {floor}": floors == floor for floor in classes if len(classes) > 1}
    rows["all floors"] = np.ones(len(steps), np.bool_)
    reach = max(np.hypot(*offsets.T[:2]).max() * 1.15, 1e-3)
    with sheet(path, 2.4 * len(actions) + 0.6, 2.4 * len(rows) + 0.5) as figure:
        figure.suptitle(title)
        grid = figure.subplots(len(rows), len(actions), sharex=True, sharey=True, squeeze=False)
        for line, (name, on_floor) in zip(grid, rows.items(), strict=True):
            line[0].set_ylabel(f"{name}\nmetres ahead")
            for axes, action in zip(line, actions, strict=True):
                _draw_fan(axes, action, offsets[on_floor & (taken == action)], reach)


def _draw_fan(axes: Axes, action: str, offsets: Floats, reach: float) -> None:
    ahead, left, turn = offsets[:: len(offsets) // MOST_IN_A_FAN + 1].T
    axes.quiver(-left, ahead, -np.sin(turn), np.cos(turn), color="C0", alpha=0.5, scale=14)
    axes.plot(0, 0, "^", color=INK)
    axes.set(xlim=(-reach, reach), ylim=(-reach, reach), aspect="equal")
    axes.set_title(f"{action}, {len(offsets)} tries")
    axes.grid(alpha=0.3)


def draw_tree(axes: Axes, linkage: Floats) -> None:
    """Thesis figure 4.7."""
    locations = [str(number) for number in range(1, len(linkage) + 2)]
    hierarchy.dendrogram(linkage, ax=axes, labels=locations, leaf_font_size=8)
    axes.set(xlabel="location", ylabel="L1 distance between rewards")
