"""The Bellman backup (thesis equation 3.1), a tile at a time and in place.

Only stale tiles are backed up. A tile that has changed by enough makes stale all those whose moves
could land on it, so the values have converged when none is left.
"""

import numpy as np
from numpy.typing import NDArray

from ramd.planning import tiles
from ramd.planning.layout import Float32s, Ground, Margin, Taps
from ramd.planning.staleness import Staleness, Thresholds, bit_of, must_tell, spread
from ramd.planning.stencils import TAP_NODES, Ints
from ramd.world.grid import Grid
from ramd.world.jit import lean_kernel

# Rows of a heading and an order. Bit 0 of the order walks the columns backwards; bit 1, the rows.
Schedule = NDArray[np.intp]

# numba checks a signed index for being negative.
_ONE, _TWO, _NODES = np.uint64(1), np.uint64(2), np.uint64(TAP_NODES)


def schedule_for(grid: Grid) -> Schedule:
    """Walk each heading against the direction of travel, so that one pass crosses the arena.

    Going round the headings both ways, in two sweeps, does the same for both kinds of turn.
    """
    headings = np.arange(grid.headings)
    angles = headings * grid.heading_step
    sweep = np.column_stack([headings, (np.cos(angles) > 0) + 2 * (np.sin(angles) > 0)])
    return np.concatenate([sweep, sweep[::-1]])


@lean_kernel
def sweep(
    values: Float32s,
    ground: Ground,
    margin: Margin,
    taps: Taps,
    staleness: Staleness,
    waits: Float32s,
    schedule: Schedule,
    turns: tuple[int, int],
    thresholds: Thresholds,
    budget: int,
) -> tuple[int, int]:
    """Take these turns of the endless schedule, until nothing is stale or the budget is spent.

    `values` has a flat row for each heading. Returns the next turn, and how many multiply-adds
    were done.
    """
    (turn, last), work = turns, 0
    while turn < last and work <= budget and staleness[0].any():
        heading, order = schedule[turn % len(schedule)]
        when = waits, turn // len(staleness[0])
        work += _sweep_heading(
            values, ground, margin, taps, staleness, when, heading, order, thresholds
        )
        turn += 1
    return turn, work


@lean_kernel
def _sweep_heading(
    values: Float32s,
    ground: Ground,
    margin: Margin,
    taps: Taps,
    staleness: Staleness,
    when: tuple[Float32s, int],
    heading: int,
    order: int,
    thresholds: Thresholds,
) -> int:
    all_members, all_rewards, all_carries, out_value, lowest_value = ground
    members = all_members[heading % len(all_members)]
    reward, carry = all_rewards[heading % len(all_rewards)], all_carries[heading % len(all_carries)]
    reach, arrivals = margin
    first, offsets, weights, bonus, readers, (jump_rows, first_jump, jumps) = taps
    (stale, changes), (waits, now) = staleness, when
    tile_rows, tile_columns, classes = members.shape
    headings, actions = len(stale), bonus.shape[1]
    rows, columns = tile_rows * tiles.HEIGHT, tile_columns * tiles.WIDTH
    stride = columns + 2 * reach
    plane = values[heading]
    own_plane = heading * (rows + 2 * reach) * stride
    out, zero, work = tiles.splat(out_value), tiles.splat(np.float32(0)), 0

    for row_step in range(tile_rows):
        row = tile_rows - 1 - row_step if order & 2 else row_step
        wanted, changed = stale[heading, row], np.uint64(0)
        stale[heading, row] = 0
        for column_step in range(tile_columns if wanted else 0):
            column = tile_columns - 1 - column_step if order & 1 else column_step
            bit = bit_of(column, tile_columns)
            if not wanted & bit:
                continue
            if waits[row, column] > now:
                stale[heading, row] |= bit
                continue
            corner = (row * tiles.HEIGHT + reach) * stride + column * tiles.WIDTH + reach
            value, near = out, np.uint64(jump_rows[row, column])
            for floor in range(classes):
                if not members[row, column, floor]:
                    continue
                best = tiles.splat(lowest_value)
                for action in range(actions):
                    stencil = np.uint64((floor * actions + action) * headings + heading)
                    start, end = np.uint64(first[stencil]), np.uint64(first[stencil + _ONE])
                    q = _weigh(arrivals, corner, stride, offsets, weights, start, end)
                    q = tiles.add(q, tiles.splat(bonus[floor, action]))
                    for jump in range(first_jump[near, stencil], first_jump[near, stencil + _ONE]):
                        tap, above = np.uint64(jumps[jump, 0]), jumps[jump, 1]
                        beyond, node = corner + offsets[tap] + above * stride, tap * _NODES + above
                        loss = tiles.subtract(out, tiles.load(arrivals, beyond, stride))
                        loss = tiles.where(jumps[jump, 2], loss, zero)
                        q = tiles.multiply_add(tiles.splat(weights[node]), loss, q)
                    best = tiles.maximum(best, q)
                    work += int(np.int64(end - start))
                value = tiles.where(members[row, column, floor], best, value)

            cell = row * tiles.HEIGHT * columns + column * tiles.WIDTH
            change = tiles.largest_gap(value, tiles.load(plane, cell, columns))
            record = changes[heading, row, column]
            untold = record[0] + change
            if must_tell(untold, change, record[1], thresholds):
                untold, changed = np.float32(0), changed | bit
            record[0], record[1] = untold, change
            tiles.store(plane, cell, columns, value)
            arrival = tiles.multiply_add(
                tiles.load(carry, cell, columns), value, tiles.load(reward, cell, columns)
            )
            tiles.store(arrivals, own_plane + corner, stride, arrival)
        if changed:
            spread(stale, readers[heading], row, changed)
    return work * TAP_NODES * tiles.CELLS


@lean_kernel
def _weigh(
    arrivals: Float32s,
    corner: int,
    stride: int,
    offsets: Ints,
    weights: Float32s,
    start: np.uint64,
    end: np.uint64,
) -> tiles.Tile:
    """These taps, applied to one tile. Three sums let the multiply-adds overlap."""
    low = middle = high = tiles.splat(np.float32(0))
    for tap in range(start, end):
        at, node = corner + offsets[tap], tap * _NODES
        window = tiles.load(arrivals, at, stride)
        low = tiles.multiply_add(tiles.splat(weights[node]), window, low)
        window = tiles.slide(window, arrivals, at + tiles.HEIGHT * stride)
        middle = tiles.multiply_add(tiles.splat(weights[node + _ONE]), window, middle)
        window = tiles.slide(window, arrivals, at + (tiles.HEIGHT + 1) * stride)
        high = tiles.multiply_add(tiles.splat(weights[node + _TWO]), window, high)
    return tiles.add(low, tiles.add(middle, high))
