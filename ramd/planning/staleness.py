"""Which tiles must be backed up again. One word holds a row of them."""

import numpy as np
from numpy.typing import NDArray

from ramd.planning import tiles
from ramd.planning.stencils import TAP_NODES
from ramd.world.jit import kernel, lean_kernel

Words = NDArray[np.uint64]
# [final heading, heading]: the least and the most tile rows, and then columns, that any tap moves
# between them. The least is above the most if no tap does.
Readers = NDArray[np.int32]

Staleness = tuple[
    Words,  # [heading, tile row]
    # [heading, tile row, tile column]: the change not yet told to its readers, and its last change
    NDArray[np.float32],
]
# The change that a tile may keep to itself, and the least that is ever told.
Thresholds = tuple[np.float32, np.float32]

BITS = 64
CAUTION = np.float32(3)  # Changes do not fade quite as evenly as they are foretold to.


@lean_kernel
def must_tell(
    untold: np.float32, change: np.float32, last_change: np.float32, thresholds: Thresholds
) -> np.bool_:
    """If it has added up to enough, or if it fades so slowly that what is still to come will."""
    enough, least = thresholds
    fades_slowly = CAUTION * change * change > enough * abs(last_change - change)
    return (untold > enough) | (fades_slowly & (change > least))


@kernel
def bit_of(column: int, tile_columns: int) -> np.uint64:
    """In a very wide grid, neighbours share a bit."""
    return np.uint64(1) << np.uint64(
        column if tile_columns <= BITS else column * BITS // tile_columns
    )


@kernel
def mark_floors(stale: Words, members: NDArray[np.uint32], floors: NDArray[np.bool_]) -> None:
    """Wherever one of these classes lies."""
    for (plane, row, column, floor), cells in np.ndenumerate(members):
        if cells and floors[floor]:
            for heading in range(plane, len(stale), len(members)):
                stale[heading, row] |= bit_of(column, members.shape[2])


@kernel
def readers_of(
    first: NDArray[np.uint32],
    targets: NDArray[np.int32],
    weights: NDArray[np.float32],
    headings: int,
) -> Readers:
    readers = np.empty((headings, headings, 4), np.int32)
    readers[:, :, 0::2], readers[:, :, 1::2] = 2**30, -(2**30)
    for stencil in range(len(first) - 1):
        heading = stencil % headings
        for tap in range(first[stencil], first[stencil + 1]):
            final, dy, dx = targets[tap, 0], targets[tap, 1], targets[tap, 2]
            top = dy
            for above in range(TAP_NODES):
                top = dy + above if weights[tap, above] else top
            readers[final, heading, 0] = min(readers[final, heading, 0], dy // tiles.HEIGHT)
            readers[final, heading, 1] = max(readers[final, heading, 1], -(-top // tiles.HEIGHT))
            readers[final, heading, 2] = min(readers[final, heading, 2], dx // tiles.WIDTH)
            readers[final, heading, 3] = max(readers[final, heading, 3], -(-dx // tiles.WIDTH))
    return readers


@lean_kernel
def spread(stale: Words, readers: Readers, row: int, changed: np.uint64) -> None:
    for heading in range(len(readers)):
        if readers[heading, 0] > readers[heading, 1]:
            continue
        bits = changed
        for shift in range(1, min(readers[heading, 3], BITS - 1) + 1):
            bits |= changed >> np.uint64(shift)
        for shift in range(1, min(-readers[heading, 2], BITS - 1) + 1):
            bits |= changed << np.uint64(shift)
        lowest, highest = row - readers[heading, 1], row - readers[heading, 0]
        for reader in range(max(lowest, 0), min(highest + 1, stale.shape[1])):
            stale[heading, reader] |= bits
