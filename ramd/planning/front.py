"""Values settle outwards from the goal, about a move for each sweep.

Whatever is computed beyond that front is soon overwritten, so the tiles there are left to wait.
"""

import math
from collections.abc import Sequence

import numpy as np

from ramd.planning import tiles
from ramd.planning.layout import Float32s, Ground
from ramd.planning.stencils import Stencils
from ramd.world.jit import kernel

STRIDES_A_SWEEP, LEAST_CELLS_A_SWEEP = 1.0, 1.25


def waits_for(distances: Float32s, stencils: Sequence[Stencils]) -> Float32s:
    """The sweeps that each tile sits out."""
    pace = max(STRIDES_A_SWEEP * max(each.stride for each in stencils), LEAST_CELLS_A_SWEEP)
    return np.maximum(distances / np.float32(pace) - 1, 0)


@kernel
def distances_from_the_goal(ground: Ground) -> Float32s:
    """In cells, from tile to tile, around whatever fills one. Tiles cut off are at 0."""
    members, rewards, _, _, _ = ground
    rows, columns = members.shape[1:3]
    distances, is_open = np.full((rows, columns), np.inf, np.float32), np.zeros((rows, columns))
    for (_, row, column, _), cells in np.ndenumerate(members):
        is_open[row, column] += cells
    y, x = divmod(rewards.argmax() % rewards.shape[1], columns * tiles.WIDTH)
    queue = [(y // tiles.HEIGHT, x // tiles.WIDTH)]
    distances[queue[0]], head = 0, 0
    while head < len(queue):
        (row, column), head = queue[head], head + 1
        for to_row in range(max(row - 2, 0), min(row + 3, rows)):
            for to_column in range(max(column - 1, 0), min(column + 2, columns)):
                down, across = (to_row - row) * tiles.HEIGHT, (to_column - column) * tiles.WIDTH
                distance = distances[row, column] + math.sqrt(down * down + across * across)
                if is_open[to_row, to_column] and distance < distances[to_row, to_column] - 1:
                    distances[to_row, to_column] = distance
                    queue.append((to_row, to_column))
    for place, found in np.ndenumerate(distances):
        distances[place] = 0 if found == np.inf else found
    return distances
