"""Outcomes, projected onto the grid: for each heading, weighted offsets from the robot's node."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ramd.planning.model import ActionModel, Projection
from ramd.world.arena import Floats
from ramd.world.grid import Grid
from ramd.world.jit import kernel


class Stencils(NamedTuple):
    """One action model's taps, grouped by the heading that the robot starts with."""

    counts: NDArray[np.int32]  # taps for each heading
    targets: NDArray[np.int32]  # [3, tap]: final heading, rows moved, columns moved
    weights: NDArray[np.float32]
    reach: int  # the most rows or columns that any tap moves


def project(model: ActionModel, grid: Grid, projection: Projection) -> Stencils:
    counts, targets, weights = _project(
        np.ascontiguousarray(model.offsets, np.float64),
        np.ascontiguousarray(model.tilt, np.float64),
        np.ascontiguousarray(model.weights, np.float64),
        grid.shape,
        (grid.heading_step, grid.cell_height, grid.cell_width),
        projection == "nearest",
    )
    return Stencils(counts, targets, weights, int(np.abs(targets[1:]).max(initial=0)))


@kernel
def _split(position: float, nearest: bool) -> tuple[int, float]:
    """The node at or below `position`, and the share that goes to the node above it."""
    if nearest:
        return math.floor(position + 0.5), 0.0
    below = math.floor(position)
    return below, position - below


@kernel
def _project(
    offsets: Floats,
    tilt: Floats,
    weights: Floats,
    shape: tuple[int, int, int],
    spacing: tuple[float, float, float],
    nearest: bool,
) -> tuple[NDArray[np.int32], NDArray[np.int32], NDArray[np.float32]]:
    headings, rows, columns = shape
    heading_step, cell_height, cell_width = spacing
    longest = 0.0
    for index in range(len(weights)):
        longest = max(longest, math.hypot(offsets[index, 0], offsets[index, 1]))
    longest += math.hypot(tilt[0, 0], tilt[0, 1]) + math.hypot(tilt[1, 0], tilt[1, 1])
    # Anything longer than the grid leaves it from every node, so it may as well be that long.
    row_reach = min(int(longest / cell_height) + 1, rows)
    column_reach = min(int(longest / cell_width) + 1, columns)
    tap_at = np.zeros((headings, 2 * row_reach + 1, 2 * column_reach + 1), np.int32)

    most = 8 * len(weights) * headings
    counts = np.zeros(headings, np.int32)
    targets = np.empty((3, most), np.int32)
    shares = np.zeros(most, np.float32)
    total = 0
    for heading in range(headings):
        first = total
        cos, sin = math.cos(heading * heading_step), math.sin(heading * heading_step)
        for index in range(len(weights)):
            ahead = offsets[index, 0] + cos * tilt[0, 0] + sin * tilt[1, 0]
            left = offsets[index, 1] + cos * tilt[0, 1] + sin * tilt[1, 1]
            angle = offsets[index, 2] + cos * tilt[0, 2] + sin * tilt[1, 2]
            turn, turn_share = _split(heading + angle / heading_step, nearest)
            row, row_share = _split((ahead * sin + left * cos) / cell_height, nearest)
            column, column_share = _split((ahead * cos - left * sin) / cell_width, nearest)
            for corner in range(8):
                turns, up, right = corner >> 2, corner >> 1 & 1, corner & 1
                share = weights[index] * (turn_share if turns else 1 - turn_share)
                share *= row_share if up else 1 - row_share
                share *= column_share if right else 1 - column_share
                if share < 1e-12:
                    continue
                final = (turn + turns) % headings
                dy = max(-row_reach, min(row + up, row_reach))
                dx = max(-column_reach, min(column + right, column_reach))
                slot = final, dy + row_reach, dx + column_reach
                if tap_at[slot] <= first:  # Empty, or left by an earlier heading.
                    targets[0, total], targets[1, total], targets[2, total] = final, dy, dx
                    total += 1
                    tap_at[slot] = total
                shares[tap_at[slot] - 1] += share
        counts[heading] = total - first
    return counts, targets[:, :total].copy(), shares[:total].copy()
