"""Which moves between two nodes would cross a hole or a corner of the arena, however thin."""

import math

import numpy as np
from numpy.typing import NDArray

from ramd.planning import tiles
from ramd.planning.board import NO_FLOOR, Board
from ramd.world.arena import Floats
from ramd.world.jit import kernel

Masks = NDArray[np.uint32]


# A shift is a move in rows and columns. Each is traced once, when a stencil first uses it.
Walls = tuple[
    NDArray[np.int32],  # [rows moved + reach, columns moved + reach]: its slot, or -1
    Masks,  # [tile row, tile column, slot]: the cells from which that shift crosses a wall
    NDArray[np.bool_],  # [tile row, tile column]: whether any of its masks is set
]


# The few taps that cross a wall, for each tile near one. A backup counts those as leaving.
Jumps = tuple[
    NDArray[np.int32],  # [tile row, tile column]: its row in the next array. Row 0 has no jumps.
    NDArray[np.uint32],  # [that row, stencil]: the first jump
    NDArray[np.uint32],  # [jump, 2]: twice its tap, plus one for the upper node; and its cells
]


def no_walls_yet(tile_counts: tuple[int, ...], reach: int) -> Walls:
    return (
        np.full((2 * reach + 1, 2 * reach + 1), -1, np.int32),
        np.zeros((*tile_counts, 0), np.uint32),
        np.zeros(tile_counts, np.bool_),
    )


def trace(walls: Walls, board: Board, targets: NDArray[np.int32]) -> tuple[Walls, Masks]:
    """Walls that cover these taps, and the slots of each one's lower and upper node."""
    table, blocked, is_near = walls
    slots, new = _assign_slots(table, blocked.shape[2], targets)
    if len(new):
        crossings = np.zeros((*is_near.shape, len(new) if len(board.walls) else 0), np.uint32)
        _mark_crossings(board.walls, board.classes[0], new, crossings, is_near)
        blocked = np.concatenate([blocked, crossings], axis=2)
    return (table, blocked, is_near), slots


@kernel
def list_jumps(walls: Walls, members: Masks, first: Masks, slots: Masks, classes: int) -> Jumps:
    _, blocked, is_near = walls
    stencils, nodes = len(first) - 1, slots.reshape(-1)
    index = np.zeros(is_near.shape, np.int32)
    starts = np.zeros((is_near.sum() + 1, stencils + 1), np.uint32)
    jumps, count, listed = np.empty((len(nodes) + 1, 2), np.uint32), np.uint64(0), 0
    for (row, column), near in np.ndenumerate(is_near):
        if not near:
            continue
        listed += 1
        index[row, column], masks = listed, blocked[row, column]
        if len(jumps) <= count + len(nodes):
            jumps = np.concatenate((jumps, jumps))
        for floor in range(classes):
            cells = np.uint32(0)
            for plane in range(len(members) if floor < members.shape[3] else 0):
                cells |= members[plane, row, column, floor]
            for stencil in range(floor * stencils // classes, (floor + 1) * stencils // classes):
                starts[listed, stencil] = count
                for node in range(2 * first[stencil], 2 * first[stencil + 1] if cells else 0):
                    mask = masks[nodes[np.uint64(node)]] & cells
                    jumps[count, 0], jumps[count, 1] = node, mask
                    count += np.uint64(mask != 0)
        starts[listed, stencils] = count
    return index, starts, jumps


@kernel
def _assign_slots(
    table: NDArray[np.int32], used: int, targets: NDArray[np.int32]
) -> tuple[Masks, NDArray[np.intp]]:
    slots, new = np.empty((len(targets), 2), np.uint32), np.empty((2 * len(targets), 2), np.intp)
    reach, count = len(table) // 2, 0
    for tap in range(len(targets)):
        for upper in range(2):
            dy, dx = targets[tap, 1] + upper, targets[tap, 2]
            if table[dy + reach, dx + reach] < 0:
                table[dy + reach, dx + reach] = used + count
                new[count, 0], new[count, 1] = dy, dx
                count += 1
            slots[tap, upper] = table[dy + reach, dx + reach]
    return slots, new[:count]


@kernel
def _mark_crossings(
    edges: Floats,
    classes: NDArray[np.int32],
    shifts: NDArray[np.intp],
    blocked: Masks,
    is_near: NDArray[np.bool_],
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
                    along_move = ((x0 - x) * (y1 - y0) - (y0 - y) * (x1 - x0)) * area
                    along_edge = ((x0 - x) * dy - (y0 - y) * dx) * area
                    crosses = (along_move > 0) & (along_move < area * area)
                    crosses &= (along_edge >= 0) & (along_edge <= area * area)
                    if crosses and min(classes[y, x], classes[y + dy, x + dx]) != NO_FLOOR:
                        cell = y % tiles.HEIGHT * tiles.WIDTH + x % tiles.WIDTH
                        blocked[y // tiles.HEIGHT, x // tiles.WIDTH, slot] |= np.uint32(1 << cell)
                        is_near[y // tiles.HEIGHT, x // tiles.WIDTH] = True
