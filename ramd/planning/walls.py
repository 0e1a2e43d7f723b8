"""Which moves between two nodes would cross a hole or a corner of the arena, however thin."""

import math

import numpy as np
from numpy.typing import NDArray

from ramd.planning import tiles
from ramd.planning.board import NO_FLOOR, Board
from ramd.planning.stencils import TAP_NODES
from ramd.world.arena import Floats
from ramd.world.jit import kernel

Masks = NDArray[np.uint32]

ROUNDING = 1e-6  # cells

# A shift is a move in rows and columns. Each is traced once, when a stencil first uses it.
# Slot 0 crosses nothing, and is for the nodes that have no weight.
Walls = tuple[
    NDArray[np.int32],  # [rows moved + reach, columns moved + reach]: its slot, or 0
    Masks,  # [tile row, tile column, slot]: the cells from which that shift crosses a wall
    NDArray[np.bool_],  # [tile row, tile column]: whether any of its masks is set
]


# The few taps that cross a wall, for each tile near one. A backup counts those as leaving.
Jumps = tuple[
    NDArray[np.int32],  # [tile row, tile column]: its row in the next array. Row 0 has no jumps.
    NDArray[np.uint32],  # [that row, stencil]: the first jump
    NDArray[np.uint32],  # [jump, 3]: its tap, its node within the tap, and its cells
]


def no_walls_yet(tile_counts: tuple[int, ...], reach: int) -> Walls:
    return (
        np.zeros((2 * reach + 1, 2 * reach + 1), np.int32),
        np.zeros((*tile_counts, 1), np.uint32),
        np.zeros(tile_counts, np.bool_),
    )


def trace(
    walls: Walls, board: Board, targets: NDArray[np.int32], weights: NDArray[np.float32]
) -> tuple[Walls, Masks]:
    """Walls that cover these taps, and the slot of each of their nodes."""
    table, blocked, is_near = walls
    slots, new = _assign_slots(table, blocked.shape[2], targets, weights)
    if len(new):
        crossings = np.zeros((*is_near.shape, len(new) if len(board.walls) else 0), np.uint32)
        _mark_crossings(board.walls, board.classes[0], new, crossings, is_near)
        blocked = np.concatenate([blocked, crossings], axis=2)
    return (table, blocked, is_near), slots


@kernel
def list_jumps(walls: Walls, members: Masks, first: Masks, slots: Masks, classes: int) -> Jumps:
    _, blocked, is_near = walls
    stencils = len(first) - 1
    index = np.zeros(is_near.shape, np.int32)
    starts = np.zeros((is_near.sum() + 1, stencils + 1), np.uint32)
    jumps, count, listed = np.empty((slots.size + 1, 3), np.uint32), np.uint64(0), 0
    for (row, column), near in np.ndenumerate(is_near):
        if not near:
            continue
        listed += 1
        index[row, column], masks = listed, blocked[row, column]
        if len(jumps) <= count + slots.size:
            jumps = np.concatenate((jumps, jumps))
        for floor in range(classes):
            cells = np.uint32(0)
            for plane in range(len(members) if floor < members.shape[3] else 0):
                cells |= members[plane, row, column, floor]
            for stencil in range(floor * stencils // classes, (floor + 1) * stencils // classes):
                starts[listed, stencil] = count
                for tap in range(first[stencil], first[stencil + 1] if cells else np.uint32(0)):
                    for above in range(TAP_NODES):
                        mask = masks[slots[tap, above]] & cells
                        jumps[count, 0], jumps[count, 1], jumps[count, 2] = tap, above, mask
                        count += np.uint64(mask != 0)
        starts[listed, stencils] = count
    return index, starts, jumps


@kernel
def _assign_slots(
    table: NDArray[np.int32], used: int, targets: NDArray[np.int32], weights: NDArray[np.float32]
) -> tuple[Masks, NDArray[np.intp]]:
    slots, new = np.zeros(weights.shape, np.uint32), np.empty((weights.size, 2), np.intp)
    reach, count = len(table) // 2, 0
    for tap in range(len(targets)):
        for above in range(TAP_NODES):
            if not weights[tap, above]:
                continue
            dy, dx = targets[tap, 1] + above, targets[tap, 2]
            if not table[dy + reach, dx + reach]:
                table[dy + reach, dx + reach] = used + count
                new[count, 0], new[count, 1] = dy, dx
                count += 1
            slots[tap, above] = table[dy + reach, dx + reach]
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
            slant = (x1 - x0) / (y1 - y0) if abs(y1 - y0) > 1e-3 else math.nan
            width = dy * slant - dx
            for y in range(bottom, top + 1):
                # Only the cells between the edge's line and its copy, one move back, can cross it.
                first, last, line = left, right, x0 + (y - y0) * slant
                if not math.isnan(slant):
                    first = max(left, math.ceil(line + min(width, 0) - ROUNDING))
                    last = min(right, math.floor(line + max(width, 0) + ROUNDING))
                for x in range(first, last + 1):
                    along_move = ((x0 - x) * (y1 - y0) - (y0 - y) * (x1 - x0)) * area
                    along_edge = ((x0 - x) * dy - (y0 - y) * dx) * area
                    crosses = (along_move > 0) & (along_move < area * area)
                    crosses &= (along_edge >= 0) & (along_edge <= area * area)
                    if crosses and min(classes[y, x], classes[y + dy, x + dx]) != NO_FLOOR:
                        cell = y % tiles.HEIGHT * tiles.WIDTH + x % tiles.WIDTH
                        blocked[y // tiles.HEIGHT, x // tiles.WIDTH, slot] |= np.uint32(1 << cell)
                        is_near[y // tiles.HEIGHT, x // tiles.WIDTH] = True
