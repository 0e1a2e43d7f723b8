"""A board and a model's stencils, arranged in memory for the sweep kernel."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ramd.planning import tiles
from ramd.planning.board import NO_FLOOR, Board
from ramd.planning.jit import kernel
from ramd.planning.stencils import Stencils
from ramd.world.arena import Floats

Float32s = NDArray[np.float32]
Masks = NDArray[np.uint64]


class Ground(NamedTuple):
    """The board, rounded up to whole tiles. Float arrays are flat."""

    members: Masks  # [tile row, tile column, class]: the cells of that class
    reward: Float32s
    carry: Float32s
    out_value: np.float32
    lowest_value: np.float32


class Margin(NamedTuple):
    """What depends on how far a move can go: `reach` cells of padding lie around the board."""

    reach: int
    arrivals: Float32s  # [heading, row, column], flat: the value of arriving at each node
    blocked: Masks  # [tile row, tile column, shift]: the cells whose move crosses a wall
    near_wall: NDArray[np.bool_]  # [tile row, tile column]: whether any of those masks is set
    traced: NDArray[np.bool_]  # [shift]: whether `blocked` has been worked out


class Taps(NamedTuple):
    """Every stencil, end to end in the order class, action, heading."""

    first: NDArray[np.uint32]
    offsets: NDArray[np.int32]  # from a node in the first plane of `arrivals` to the target
    shifts: NDArray[np.uint32]  # the move in rows and columns, as an index into `blocked`
    weights: Float32s
    bonus: Float32s  # [class, action]


def tiled_shape(board: Board) -> tuple[int, int]:
    rows, columns = board.classes.shape
    return rows + -rows % tiles.HEIGHT, columns + -columns % tiles.WIDTH


def lay_ground(board: Board) -> Ground:
    rows, columns = tiled_shape(board)

    def whole_tiles(cells: NDArray[np.number], fill: float) -> Float32s:
        padded = np.full((rows, columns), fill, np.float32)
        padded[: board.grid.rows, : board.grid.columns] = cells
        return padded.ravel()

    classes = whole_tiles(board.classes, NO_FLOOR)
    classes = classes.reshape(-1, tiles.HEIGHT, columns // tiles.WIDTH, tiles.WIDTH)
    classes = classes.swapaxes(1, 2).reshape(len(classes), -1, 1, tiles.CELLS)
    is_member = classes == np.arange(board.classes.max() + 1)[:, None]
    return Ground(
        is_member @ (np.uint64(1) << np.arange(tiles.CELLS, dtype=np.uint64)),
        whole_tiles(board.reward, board.out_value),
        whole_tiles(board.carry, 0),
        np.float32(board.out_value),
        np.float32(board.lowest_value),
    )


def lay_margin(ground: Ground, values: Float32s, reach: int) -> Margin:
    headings, rows, columns = values.shape
    shape = headings, rows + 2 * reach, columns + 2 * reach
    arrivals = np.full(shape, ground.out_value, np.float32)
    inner = arrivals[:, reach : reach + rows, reach : reach + columns]
    np.multiply(values, ground.carry.reshape(rows, columns), out=inner)
    inner += ground.reward.reshape(rows, columns)
    tile_counts, shifts = ground.members.shape[:2], (2 * reach + 1) ** 2
    return Margin(
        reach,
        arrivals.ravel(),
        np.zeros((*tile_counts, shifts), np.uint64),
        np.zeros(tile_counts, np.bool_),
        np.zeros(shifts, np.bool_),
    )


def lay_taps(board: Board, margin: Margin, stencils: Sequence[Stencils], bonus: Float32s) -> Taps:
    """Address the stencils within `margin`, and bring its walls up to date for them."""
    reach = margin.reach
    rows, columns = (size + 2 * reach for size in tiled_shape(board))
    heading, dy, dx = np.hstack([each.targets for each in stencils])
    shifts = ((dy + reach) * (2 * reach + 1) + dx + reach).astype(np.uint32)
    _trace_walls(board.walls, board.classes, margin, shifts)
    return Taps(
        np.cumsum(np.concatenate([[0], *(each.counts for each in stencils)]), dtype=np.uint32),
        (heading * rows + dy) * columns + dx,
        shifts,
        np.concatenate([each.weights for each in stencils]),
        bonus,
    )


@kernel
def _trace_walls(
    walls: Floats, classes: NDArray[np.int32], margin: Margin, shifts: NDArray[np.uint32]
) -> None:
    """Mark the moves between two usable nodes that cross a wall, however thin."""
    rows, columns = classes.shape
    span = 2 * margin.reach + 1
    for shift in shifts:
        if margin.traced[shift]:
            continue
        margin.traced[shift] = True
        dy, dx = shift // span - margin.reach, shift % span - margin.reach
        for wall in range(len(walls)):
            x0, y0, x1, y1 = walls[wall, 0], walls[wall, 1], walls[wall, 2], walls[wall, 3]
            area = dx * (y1 - y0) - dy * (x1 - x0)
            if area == 0:
                continue
            bottom = max(math.ceil(min(y0, y1) - max(dy, 0)), 0, -dy)
            top = min(math.floor(max(y0, y1) - min(dy, 0)), rows - 1, rows - 1 - dy)
            left = max(math.ceil(min(x0, x1) - max(dx, 0)), 0, -dx)
            right = min(math.floor(max(x0, x1) - min(dx, 0)), columns - 1, columns - 1 - dx)
            for y in range(bottom, top + 1):
                for x in range(left, right + 1):
                    along_move = ((x0 - x) * (y1 - y0) - (y0 - y) * (x1 - x0)) / area
                    along_wall = ((x0 - x) * dy - (y0 - y) * dx) / area
                    crosses = 0 < along_move < 1 and 0 <= along_wall <= 1
                    if crosses and min(classes[y, x], classes[y + dy, x + dx]) != NO_FLOOR:
                        row, column = y // tiles.HEIGHT, x // tiles.WIDTH
                        cell = y % tiles.HEIGHT * tiles.WIDTH + x % tiles.WIDTH
                        margin.blocked[row, column, shift] |= np.uint64(1) << np.uint64(cell)
                        margin.near_wall[row, column] = True
