"""The Bellman backup (thesis equation 3.1), a tile at a time and in place."""

import numpy as np
from numpy.typing import NDArray

from ramd.planning import tiles
from ramd.planning.layout import Float32s, Ground, Margin, Taps
from ramd.planning.walls import Walls
from ramd.world.grid import Grid
from ramd.world.jit import kernel

# Rows of a heading and an order. Bit 0 of the order walks the columns backwards; bit 1, the rows.
Schedule = NDArray[np.intp]


def schedules(grid: Grid) -> tuple[Schedule, Schedule]:
    """Walk each heading against the direction of travel, so that one pass crosses the arena.

    Going round the headings both ways, in alternate sweeps, does the same for both kinds of turn.
    """
    headings = np.arange(grid.headings)
    angles = headings * grid.heading_step
    schedule = np.column_stack([headings, (np.cos(angles) > 0) + 2 * (np.sin(angles) > 0)])
    return schedule, schedule[::-1].copy()


@kernel
def sweep(
    values: Float32s, ground: Ground, margin: Margin, walls: Walls, taps: Taps, schedule: Schedule
) -> float:
    """Back up the scheduled headings in turn, and return the largest change."""
    change = 0.0
    for turn in range(len(schedule)):
        heading, order = schedule[turn, 0], schedule[turn, 1]
        change = max(change, _sweep_heading(values, ground, margin, walls, taps, heading, order))
    return change


@kernel
def _sweep_heading(
    values: Float32s,
    ground: Ground,
    margin: Margin,
    walls: Walls,
    taps: Taps,
    heading: int,
    order: int,
) -> float:
    members = ground.members[heading % len(ground.members)]
    reward = ground.reward[heading % len(ground.reward)]
    carry = ground.carry[heading % len(ground.carry)]
    out_value, lowest_value = ground.out_value, ground.lowest_value
    reach, arrivals = margin
    _, blocked, near_wall = walls
    first, offsets, slots, weights, bonus = taps
    headings, rows, columns = values.shape
    tile_rows, tile_columns, classes = members.shape
    actions = bonus.shape[1]
    stride = columns + 2 * reach
    plane = values[heading].reshape(rows * columns)
    own_plane = heading * (rows + 2 * reach) * stride
    out = tiles.splat(out_value)
    change = np.float32(0)

    for row_step in range(tile_rows):
        row = tile_rows - 1 - row_step if order & 2 else row_step
        for column_step in range(tile_columns):
            column = tile_columns - 1 - column_step if order & 1 else column_step
            corner = (row * tiles.HEIGHT + reach) * stride + column * tiles.WIDTH + reach
            value = out
            for floor in range(classes):
                if not members[row, column, floor]:
                    continue
                best = tiles.splat(lowest_value)
                for action in range(actions):
                    stencil = (floor * actions + action) * headings + heading
                    q = tiles.splat(bonus[floor, action])
                    if near_wall[row, column]:
                        for tap in range(first[stencil], first[stencil + 1]):
                            target = tiles.load(arrivals, corner + offsets[tap], stride)
                            if blocked[row, column, slots[tap]]:
                                target = tiles.where(blocked[row, column, slots[tap]], out, target)
                            q = tiles.multiply_add(tiles.splat(weights[tap]), target, q)
                    else:
                        for tap in range(first[stencil], first[stencil + 1]):
                            target = tiles.load(arrivals, corner + offsets[tap], stride)
                            q = tiles.multiply_add(tiles.splat(weights[tap]), target, q)
                    best = tiles.maximum(best, q)
                value = tiles.where(members[row, column, floor], best, value)

            cell = row * tiles.HEIGHT * columns + column * tiles.WIDTH
            change = max(change, tiles.largest_gap(value, tiles.load(plane, cell, columns)))
            tiles.store(plane, cell, columns, value)
            arrival = tiles.multiply_add(
                tiles.load(carry, cell, columns), value, tiles.load(reward, cell, columns)
            )
            tiles.store(arrivals, own_plane + corner, stride, arrival)
    return float(change)
