"""A marker as a linear model of the pixels that show it (inverse compositional alignment).

Near the right warp, the pixels are a sum of known images: the pattern, the light, the pattern's
curvatures, which is what blur adds, and its change with each entry of the warp. One product with
the model's pseudo-inverse gives all their weights. Symmetric blur then shifts nothing.
"""

from functools import cache
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from ramd.vision.tracking.patterns import Marker, places_across
from ramd.vision.tracking.sampling import Float32s

DETAIL = 16  # Points across a cell, from which the samples are taken.


# A plain tuple, which numba takes in far more quickly than a named one.
Template = tuple[
    float,  # A cell's size, in widths of the marker.
    Float32s,  # [2, sample]: the places.
    Float32s,  # [image, sample]: the model. First the pattern, its other looks, then the warp.
    Float32s,  # Its pseudo-inverse, of the same shape.
    int,  # How many of the images are looks.
    NDArray[np.uint64],  # [sample]: its cell.
    Float32s,  # [sample]: its vote, positive if light. Their sizes sum to at most 1 in a cell.
]


class Templates(NamedTuple):
    rough: Template  # Blurred, so that it finds its way from a cell or so off.
    fine: Template


@cache
def templates_of(marker: Marker) -> Templates:
    return Templates(
        _template(marker, per_cell=2, blur=0.5, freedoms=6),
        fine_template(marker, blur=0.22),
    )


def fine_template(marker: Marker, blur: float) -> Template:
    """`blur` is in cells."""
    return _template(marker, per_cell=4, blur=blur, freedoms=8 if marker.shows_perspective else 6)


def _template(marker: Marker, per_cell: int, blur: float, freedoms: int) -> Template:
    across = marker.cells + 2
    places = places_across(across * DETAIL, marker.reach)
    sharp = marker.paint(places).max(axis=2) / 255
    pattern = cv2.GaussianBlur(sharp, (0, 0), blur * DETAIL, borderType=cv2.BORDER_REPLICATE)
    spacing, u, v = 1 / (marker.cells * DETAIL), places.real, places.imag
    by_v, by_u = np.gradient(pattern, spacing)
    by_vv, by_uv = np.gradient(by_v, spacing)
    outwards = u * by_u + v * by_v
    bloom = np.hypot(by_u, by_v)  # White spreads into black, which would pass for another size.
    looks = [pattern, np.ones_like(u), u, v, np.gradient(by_u, spacing)[1], by_uv, by_vv, bloom]
    moves = [slope * lever for slope in (by_u, by_v, -outwards) for lever in (u, v, 1)]

    count = across * per_cell
    sampled = places_across(count, marker.reach)
    is_covered = marker.covers(sampled)
    model = np.array(
        [
            cv2.resize(image, (count, count), interpolation=cv2.INTER_LINEAR)[is_covered]
            for image in looks + moves[:freedoms]
        ]
    )
    rows, columns = np.nonzero(is_covered)
    _, cell_of = np.unique(rows // per_cell * across + columns // per_cell, return_inverse=True)
    votes = (2 * model[0] - 1) ** 3  # Edges say little about which side is which.
    votes /= np.maximum(np.bincount(cell_of, abs(votes)), per_cell / 2)[cell_of]
    return (
        1 / marker.cells,
        np.array([sampled[is_covered].real, sampled[is_covered].imag], np.float32),
        model.astype(np.float32),
        np.ascontiguousarray(np.linalg.pinv(model).T, np.float32),
        len(looks),
        cell_of.astype(np.uint64),
        votes.astype(np.float32),
    )
