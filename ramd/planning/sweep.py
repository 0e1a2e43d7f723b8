"""The Bellman backup (thesis equation 3.1), a tile at a time and in place."""

import numpy as np

from ramd.planning import tiles
from ramd.planning.jit import kernel
from ramd.planning.layout import Float32s, Ground, Margin, Taps
from ramd.planning.walls import Walls


@kernel
def sweep(
    values: Float32s,
    ground: Ground,
    margin: Margin,
    walls: Walls,
    taps: Taps,
    heading: int,
    order: int,
) -> float:
    """Back up every node of one heading, and return the largest change.

    Bit 0 of `order` walks the columns backwards, and bit 1 the rows.
    """
    members, reward, carry, out_value, lowest_value = ground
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
