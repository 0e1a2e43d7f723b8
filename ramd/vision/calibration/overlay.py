"""A metre grid drawn on the camera's picture, to check a calibration by eye."""

import math
from collections.abc import Sequence

import cv2
import numpy as np

from ramd.interfaces import Image
from ramd.vision.captions import LEAST_WIDTH, YELLOW, label
from ramd.world.arena import Floats, Polygon
from ramd.world.view import FloorView

FARTHEST_METRES = 20  # A low camera may see the horizon.
THIN, METRE, ARENA = (235, 235, 235), YELLOW, (255, 120, 255)


def with_grid(picture: Image, view: FloorView, outlines: Sequence[Polygon] = ()) -> Image:
    """Lines every metre, thin ones every 10 cm, and these polygons."""
    zoom = math.ceil(LEAST_WIDTH / view.resolution[0])
    canvas = cv2.resize(picture, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_CUBIC)
    weight = max(1, round(canvas.shape[1] / LEAST_WIDTH))

    def seen(floor: Floats) -> Floats:
        return ((view.to_pixels(floor) + 0.5) * zoom - 0.5).clip(-30_000, 30_000)

    def line(on: Image, start: Floats, end: Floats, colour: tuple[int, ...], width: int) -> None:
        points = np.rint(seen(np.linspace(start, end, 60)) * 16).astype(np.int32)
        cv2.polylines(on, [points], False, colour, width * weight, cv2.LINE_AA, shift=4)

    rim = np.dstack(np.meshgrid(*(np.linspace(0, side - 1, 3) for side in view.resolution)))
    middle = view.to_floor(rim[1, 1])
    floor = view.to_floor(rim.reshape(-1, 2)).clip(
        middle - FARTHEST_METRES, middle + FARTHEST_METRES
    )
    low, high = floor.min(axis=0), floor.max(axis=0)
    for spacing, colour, width, opacity in (0.1, THIN, 1, 0.4), (1, METRE, 2, 1):
        layer = np.array(canvas, np.uint8)
        for axis in np.eye(2, dtype=bool):
            for at in (
                np.arange(math.ceil(low[axis][0] / spacing), high[axis][0] / spacing) * spacing
            ):
                line(layer, np.where(axis, at, low), np.where(axis, at, high), colour, width)
        canvas = cv2.addWeighted(layer, opacity, canvas, 1 - opacity, 0)
    image = np.asarray(canvas, np.uint8)
    for polygon in map(np.array, outlines):
        for start, end in zip(polygon, np.roll(polygon, 1, axis=0), strict=True):
            line(image, start, end, ARENA, 2)
    for x in range(math.ceil(low[0]), math.ceil(high[0])):
        for y in range(math.ceil(low[1]), math.ceil(high[1])):
            label(image, f"{x}, {y} m", seen(np.array([x, y])) + 8 * weight * np.array([1, -1]))
    return image
