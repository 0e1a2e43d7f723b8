"""A board and a model's stencils, arranged in memory for the sweep kernel."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ramd.planning import tiles
from ramd.planning.board import NO_FLOOR, Board
from ramd.planning.stencils import Stencils
from ramd.planning.walls import Masks, Walls, trace
from ramd.world.jit import kernel

Float32s = NDArray[np.float32]


class Ground(NamedTuple):
    """The board, rounded up to whole tiles. Like it, they have one heading or all."""

    members: Masks  # [heading, tile row, tile column, class]: the cells of that class
    reward: Float32s  # [heading, cell]
    carry: Float32s
    out_value: np.float32
    lowest_value: np.float32


class Margin(NamedTuple):
    """What depends on how far a move can go: `reach` cells of padding lie around the board."""

    reach: int
    arrivals: Float32s  # [heading, row, column], flat: the value of arriving at each node


class Taps(NamedTuple):
    """Every stencil, end to end in the order class, action, heading."""

    first: NDArray[np.uint32]
    offsets: NDArray[np.int32]  # from a node in the first plane of `arrivals` to the target
    slots: NDArray[np.uint32]  # where `Walls` keeps the move in rows and columns
    weights: Float32s
    bonus: Float32s  # [class, action]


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
    return Ground(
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


def lay_margin(ground: Ground, values: Float32s, reach: int) -> Margin:
    headings, rows, columns = values.shape
    shape = headings, rows + 2 * reach, columns + 2 * reach
    arrivals = np.full(shape, ground.out_value, np.float32)
    inner = arrivals[:, reach : reach + rows, reach : reach + columns]
    np.multiply(values, ground.carry.reshape(-1, rows, columns), out=inner)
    inner += ground.reward.reshape(-1, rows, columns)
    return Margin(reach, arrivals.ravel())


def lay_taps(
    board: Board, reach: int, walls: Walls, stencils: Sequence[Stencils], bonus: Float32s
) -> tuple[Taps, Walls]:
    """The stencils, addressed within a margin of this reach, and walls that cover them."""
    rows, columns = (size + 2 * reach for size in tiled_shape(board))
    heading, dy, dx = targets = np.hstack([each.targets for each in stencils])
    walls, slots = trace(walls, board, targets[1:])
    taps = Taps(
        np.cumsum(np.concatenate([[0], *(each.counts for each in stencils)]), dtype=np.uint32),
        (heading * rows + dy) * columns + dx,
        slots,
        np.concatenate([each.weights for each in stencils]),
        bonus,
    )
    return taps, walls
