"""Which moves between two nodes would cross a hole or a corner of the arena, however thin."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ramd.planning import tiles
from ramd.planning.board import NO_FLOOR, Board
from ramd.world.arena import Floats
from ramd.world.jit import kernel

Masks = NDArray[np.uint32]


class Walls(NamedTuple):
    """A shift is a move in rows and columns. Each is traced once, when a stencil first uses it."""

    slots: NDArray[np.int32]  # [rows moved + reach, columns moved + reach]; -1 if not yet traced
    blocked: Masks  # [tile row, tile column, slot]: the cells from which that shift crosses a wall
    is_near: NDArray[np.bool_]  # [tile row, tile column]: whether any of its masks is set


def no_walls_yet(tile_counts: tuple[int, ...], reach: int) -> Walls:
    return Walls(
        np.full((2 * reach + 1, 2 * reach + 1), -1, np.int32),
        np.zeros((*tile_counts, 0), np.uint32),
        np.zeros(tile_counts, np.bool_),
    )


def trace(walls: Walls, board: Board, shifts: NDArray[np.int32]) -> tuple[Walls, Masks]:
    """Walls that cover these shifts, given as rows and columns moved, and the slot of each."""
    reach = len(walls.slots) // 2
    index = tuple(shifts + reach)
    is_new = np.zeros(walls.slots.shape, np.bool_)
    is_new[index] = walls.slots[index] < 0
    if len(board.walls) and is_new.any():
        new = np.argwhere(is_new) - reach
        slots, blocked = walls.slots.copy(), np.zeros((*walls.is_near.shape, len(new)), np.uint32)
        slots[is_new] = walls.blocked.shape[2] + np.arange(len(new))
        _mark_crossings(board.walls, board.classes[0], np.ascontiguousarray(new), blocked)
        walls = Walls(
            slots, np.dstack([walls.blocked, blocked]), walls.is_near | blocked.any(axis=2)
        )
    return walls, walls.slots[index].astype(np.uint32)


@kernel
def _mark_crossings(
    edges: Floats, classes: NDArray[np.int32], shifts: NDArray[np.intp], blocked: Masks
) -> None:
    """A move onto a node that is out of bounds is lost anyway, and is left unmarked."""
    rows, columns = classes.shape
    for slot in range(len(shifts)):
        dy, dx = shifts[slot, 0], shifts[slot, 1]
        for edge in range(len(edges)):
            x0, y0, x1, y1 = edges[edge, 0], edges[edge, 1], edges[edge, 2], edges[edge, 3]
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
                    along_edge = ((x0 - x) * dy - (y0 - y) * dx) / area
                    crosses = 0 < along_move < 1 and 0 <= along_edge <= 1
                    if crosses and min(classes[y, x], classes[y + dy, x + dx]) != NO_FLOOR:
                        cell = y % tiles.HEIGHT * tiles.WIDTH + x % tiles.WIDTH
                        blocked[y // tiles.HEIGHT, x // tiles.WIDTH, slot] |= np.uint32(1 << cell)
