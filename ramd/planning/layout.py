"""A board and a model's stencils, arranged in memory for the sweep kernel.

These are plain tuples, which numba takes in far more quickly than named ones.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from ramd.planning import tiles
from ramd.planning.board import NO_FLOOR, Board
from ramd.planning.staleness import Readers, readers_of
from ramd.planning.stencils import Stencils
from ramd.planning.walls import Jumps, Masks, Walls, list_jumps, trace
from ramd.world.jit import kernel

Float32s = NDArray[np.float32]

# The board, rounded up to whole tiles. Like it, they have one heading or all.
Ground = tuple[
    Masks,  # [heading, tile row, tile column, class]: the cells of that class
    Float32s,  # [heading, cell]: the reward
    Float32s,  # The carry, likewise.
    np.float32,  # The value of leaving.
    np.float32,  # The lowest value.
]

# What depends on how far a move can go.
Margin = tuple[
    int,  # The reach: so many cells of padding lie around the board.
    Float32s,  # [heading, row, column], flat: the value of arriving at each node
]

# Every stencil, end to end in the order class, action, heading.
Taps = tuple[
    NDArray[np.uint32],  # Each stencil's first tap.
    NDArray[np.int32],  # From a node in the margin's first plane to the tap's lowest node.
    Float32s,  # The weights, of each tap's nodes in turn.
    Float32s,  # [class, action]: the bonus
    Readers,
    Jumps,
]


def tiled_shape(board: Board) -> tuple[int, int]:
    rows, columns = board.grid.shape[1:]
    return rows + -rows % tiles.HEIGHT, columns + -columns % tiles.WIDTH


def lay_ground(board: Board) -> Ground:
    rows, columns = tiled_shape(board)

    def whole_tiles(cells: NDArray[np.number], fill: float) -> Float32s:
        padded = np.full((len(cells), rows, columns), fill, np.float32)
        padded[:, : board.grid.rows, : board.grid.columns] = cells
        return padded.reshape(len(cells), -1)

    counts = len(board.classes), rows // tiles.HEIGHT, columns // tiles.WIDTH
    members = np.zeros((*counts, board.classes.max() + 1), np.uint32)
    _mark_members(board.classes, members)
    return (
        members,
        whole_tiles(board.reward, board.out_value),
        whole_tiles(board.carry, 0),
        np.float32(board.out_value),
        np.float32(board.lowest_value),
    )


@kernel
def _mark_members(classes: NDArray[np.int32], members: Masks) -> None:
    for (heading, y, x), floor in np.ndenumerate(classes):
        if floor != NO_FLOOR:
            bit = np.uint32(1 << (y % tiles.HEIGHT * tiles.WIDTH + x % tiles.WIDTH))
            members[heading, y // tiles.HEIGHT, x // tiles.WIDTH, floor] |= bit


@kernel
def lay_margin(ground: Ground, values: Float32s, reach: int) -> Margin:
    _, rewards, carries, out_value, _ = ground
    headings, rows, columns = values.shape
    arrivals = np.full((headings, rows + 2 * reach, columns + 2 * reach), out_value, np.float32)
    for heading in range(headings):
        for y in range(rows):
            reward = rewards[heading % len(rewards), y * columns :]
            carry = carries[heading % len(carries), y * columns :]
            line, standing = arrivals[heading, reach + y, reach:], values[heading, y]
            for x in range(columns):
                line[x] = reward[x] + carry[x] * standing[x]
    return reach, arrivals.reshape(-1)


def lay_taps(
    board: Board, ground: Ground, walls: Walls, stencils: Sequence[Stencils], bonus: Float32s
) -> tuple[Taps, Walls]:
    """The stencils, addressed within the walls' margin, and walls that cover them."""
    reach = len(walls[0]) // 2
    rows, columns = (size + 2 * reach for size in tiled_shape(board))
    counts, targets, weights, _, _ = zip(*stencils, strict=True)
    first, joined = np.concatenate([[0], *counts]).cumsum(dtype=np.uint32), np.concatenate(targets)
    shares = np.concatenate(weights)
    walls, slots = trace(walls, board, joined, shares)
    offsets = (joined[:, 0] * rows + joined[:, 1]) * columns + joined[:, 2]
    readers = readers_of(first, joined, shares, board.grid.headings)
    jumps = list_jumps(walls, ground[0], first, slots, len(bonus))
    return (first, offsets, shares.ravel(), bonus, readers, jumps), walls
