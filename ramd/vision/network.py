"""A small U-Net that gives every place on a floor a point, close to those of the same floor.

No fixed filter can say whether a dark plank is a new floor or more of the same: that takes the
pattern around it. The network sees some 500 pixels across, and knows no floor by name.
`benchmarks/floors` fits it.
"""

from collections.abc import Callable, Mapping
from functools import cache
from importlib.resources import files
from typing import Any, TypeVar

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ramd.vision.measures import Plane

T = TypeVar("T", bound=Any)

WIDTHS = 16, 40, 56, 72, 88  # Channels at each level. Each has half the side of the last.
DIMENSIONS = 12  # For appearance, and as many again for texture alone.


def wire(x: T, layer: Callable[[str, T, int, int, int], T], doubled: Callable[[T, T], T]) -> T:
    """The wiring, for any kind of array. The result has half the side of `x`.

    `layer` takes a name, its input, its channels, its window's side and its stride.
    """
    levels = [layer("in", x, WIDTHS[0], 3, 1)]
    for depth, width in enumerate(WIDTHS[1:]):
        x = layer(f"down{depth}", levels[-1], width, 3, 2)
        levels.append(x + layer(f"across{depth}", x, width, 3, 1))
    for depth in range(len(WIDTHS) - 2, 0, -1):
        x = levels[depth] + doubled(
            layer(f"up{depth}", levels.pop(), WIDTHS[depth], 1, 1), levels[-1]
        )
        levels[depth] = x + layer(f"blend{depth}", x, WIDTHS[depth], 3, 1)
    return layer("out", layer("mix", levels[1], 64, 1, 1), 2 * DIMENSIONS, 1, 1)


@cache
def fitted(name: str) -> Mapping[str, Plane]:
    with files(__package__).joinpath(f"{name}.npz").open("rb") as file:
        return {key: array.astype(np.float32) for key, array in np.load(file).items()}


def embed(measures: Plane) -> Plane:
    weights = fitted("network")

    def layer(name: str, x: Plane, channels: int, side: int, stride: int) -> Plane:
        padded = np.pad(x, [(side // 2,) * 2] * 2 + [(0, 0)])
        windows = sliding_window_view(padded, (side, side, x.shape[2]))[::stride, ::stride, 0]
        y = np.tensordot(windows, weights[name], 3) + weights[f"{name}.bias"]
        return y if name == "out" else np.maximum(y, 0)

    def doubled(x: Plane, like: Plane) -> Plane:
        return x.repeat(2, axis=0).repeat(2, axis=1)[: like.shape[0], : like.shape[1]]

    return wire(measures, layer, doubled)
