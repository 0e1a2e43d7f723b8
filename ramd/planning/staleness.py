"""Which tiles must be backed up again. One word holds a row of them."""

import numpy as np
from numpy.typing import NDArray

from ramd.planning import tiles
from ramd.world.jit import kernel

Words = NDArray[np.uint64]
# [final heading, heading]: the least and the most tile rows, and then columns, that any tap moves
# between them. The least is above the most if no tap does.
Readers = NDArray[np.int32]

Staleness = tuple[
    Words,  # [heading, tile row]
    NDArray[np.float32],  # [heading, tile row, tile column]: change not yet told to its readers
]

BITS = 64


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
def readers_of(first: NDArray[np.uint32], targets: NDArray[np.int32], headings: int) -> Readers:
    readers = np.empty((headings, headings, 4), np.int32)
    readers[:, :, 0::2], readers[:, :, 1::2] = 2**30, -(2**30)
    for stencil in range(len(first) - 1):
        heading = stencil % headings
        for tap in range(first[stencil], first[stencil + 1]):
            final, dy, dx = targets[tap, 0], targets[tap, 1], targets[tap, 2]
            readers[final, heading, 0] = min(readers[final, heading, 0], dy // tiles.HEIGHT)
            readers[final, heading, 1] = max(readers[final, heading, 1], dy // tiles.HEIGHT + 1)
            readers[final, heading, 2] = min(readers[final, heading, 2], dx // tiles.WIDTH)
            readers[final, heading, 3] = max(readers[final, heading, 3], -(-dx // tiles.WIDTH))
    return readers


@kernel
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
