"""Outcomes, projected onto the grid: for each heading, weighted offsets from the robot's node.

A tap is a short column of nodes, with a weight each. Outcomes land in clusters, so most of them
are used, and a tile's rows serve for all of them each time that they are loaded.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ramd.planning.model import ActionModel, Projection
from ramd.world.arena import Floats
from ramd.world.grid import Grid
from ramd.world.jit import kernel

Ints = NDArray[np.int32]

TAP_NODES = 3  # The sweep spells them out.


class Stencils(NamedTuple):
    """One action model's taps, grouped by the heading that the robot starts with."""

    counts: Ints  # taps for each heading
    targets: Ints  # [tap, 3]: final heading, rows moved to the lowest node, columns moved
    weights: NDArray[np.float32]  # [tap, node]
    reach: int  # the most rows or columns that any tap moves
    stride: float  # the cells that it moves on average, when it starts along a row


def project(model: ActionModel, grid: Grid, projection: Projection) -> Stencils:
    return Stencils(
        *_project(
            np.ascontiguousarray(model.offsets, np.float64),
            np.ascontiguousarray(model.tilt, np.float64),
            np.ascontiguousarray(model.weights, np.float64),
            grid.shape,
            (grid.heading_step, grid.cell_height, grid.cell_width),
            projection == "nearest",
        )
    )


@kernel
def _project(
    offsets: Floats,
    tilt: Floats,
    weights: Floats,
    shape: tuple[int, int, int],
    spacing: tuple[float, float, float],
    nearest: bool,
) -> tuple[Ints, Ints, NDArray[np.float32], int, float]:
    headings, outcomes = shape[0], len(weights)
    counts, most = np.zeros(headings, np.int32), 4 * outcomes * headings
    targets, shares = np.empty((most, 3), np.int32), np.empty((most, TAP_NODES), np.float32)
    landings, box, total, reach = np.empty((3, outcomes)), np.zeros(0), 0, 0
    stride = 0.0
    for heading in range(headings if outcomes else 0):
        _land(offsets, tilt, heading, shape, spacing, nearest, landings)
        for index in range(outcomes if heading == 0 else 0):
            stride += weights[index] * math.hypot(landings[1, index], landings[2, index])
        (turn, turns), (bottom, rows) = _span(landings[0]), _span(landings[1])
        left, columns = _span(landings[2])
        rows += TAP_NODES - 1  # For the upper nodes of a tap at the top.
        if len(box) < turns * columns * rows:
            box = np.zeros(2 * turns * columns * rows)
        for index in range(outcomes):
            h, y, x = (
                landings[0, index] - turn,
                landings[1, index] - bottom,
                landings[2, index] - left,
            )
            for corner in range(4):
                over, right = corner >> 1, corner & 1
                share = (
                    weights[index] * abs(1 - over - (h - int(h))) * abs(1 - right - (x - int(x)))
                )
                at = np.uint64(((int(h) + over) * columns + int(x) + right) * rows + int(y))
                box[at] += share * (1 - (y - int(y)))
                box[at + np.uint64(1)] += share * (y - int(y))
        first, node = total, 0
        for final in range(turn, turn + turns):
            for dx in range(left, left + columns):
                for dy in range(bottom, bottom + rows):
                    if box[node] > 1e-12:
                        targets[total, 0], targets[total, 1] = final % headings, dy
                        targets[total, 2] = dx
                        for above in range(TAP_NODES):
                            shares[total, above], box[node + above] = box[node + above], 0
                        reach = max(reach, -dy, dy + TAP_NODES - 1, abs(dx))
                        total += 1
                    box[node] = 0
                    node += 1
        counts[heading] = total - first
    return counts, targets[:total].copy(), shares[:total].copy(), reach, stride


@kernel
def _land(
    offsets: Floats,
    tilt: Floats,
    heading: int,
    shape: tuple[int, int, int],
    spacing: tuple[float, float, float],
    nearest: bool,
    landings: Floats,
) -> None:
    """The final heading and the rows and columns moved, for each outcome, between nodes or not."""
    _, rows, columns = shape
    cos, sin = math.cos(heading * spacing[0]), math.sin(heading * spacing[0])
    for index in range(len(offsets)):
        ahead = offsets[index, 0] + cos * tilt[0, 0] + sin * tilt[1, 0]
        left = offsets[index, 1] + cos * tilt[0, 1] + sin * tilt[1, 1]
        turn = heading + (offsets[index, 2] + cos * tilt[0, 2] + sin * tilt[1, 2]) / spacing[0]
        # Anything longer than the grid leaves it from every node, so it may as well be that long.
        row = max(-rows, min((ahead * sin + left * cos) / spacing[1], rows))
        column = max(-columns, min((ahead * cos - left * sin) / spacing[2], columns))
        if nearest:
            turn, row, column = np.floor(turn + 0.5), np.floor(row + 0.5), np.floor(column + 0.5)
        landings[0, index], landings[1, index], landings[2, index] = turn, row, column


@kernel
def _span(positions: Floats) -> tuple[int, int]:
    """The first node, and how many there are, that these positions lie between."""
    lowest = highest = positions[0]
    for position in positions:
        lowest, highest = min(lowest, position), max(highest, position)
    return math.floor(lowest), math.floor(highest) - math.floor(lowest) + 2
