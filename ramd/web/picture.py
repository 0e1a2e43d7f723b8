"""The camera's picture, laid flat on the floor, so that the page needs to know no lens.

It is made only when a viewer asks, and all viewers share each one.
"""

import math
from functools import cached_property

import cv2
import numpy as np
import shapely
import trio
from numpy.typing import NDArray

from ramd.daemon.capture import Capture
from ramd.interfaces import Image
from ramd.links.blocking import in_thread
from ramd.vision.overhead import shrunk
from ramd.world.arena import Bounds, Floats
from ramd.world.terrain import pixel_centres
from ramd.world.view import FloorView

PIXELS, QUALITY, PICTURE_SECONDS, PATIENCE_SECONDS = 900 * 675, 72, 0.08, 1
# Towards the horizon a pixel covers ever more floor. Stop at this many times the usual area.
COARSEST = 12


def footprint(view: FloorView) -> Floats:
    """The outline of the floor that the camera sees usefully."""
    width, height = view.resolution
    pixels = np.dstack(np.meshgrid(np.linspace(0, width - 1, 33), np.linspace(0, height - 1, 25)))
    floor = view.to_floor(pixels)
    with np.errstate(invalid="ignore"):
        sides = [view.to_floor(pixels + step) - floor for step in ((1, 0), (0, 1))]
        areas = -np.linalg.det(np.stack(sides, axis=-1))  # Negative beyond the horizon.
    is_useful = (areas > 0) & (areas < COARSEST * np.median(areas[areas > 0]))
    return shapely.get_coordinates(shapely.convex_hull(shapely.multipoints(floor[is_useful])))


class Picture:
    def __init__(self, capture: Capture) -> None:
        seen = footprint(capture.view)
        self._capture, self._bounds = capture, Bounds(*seen.min(0).tolist(), *seen.max(0).tolist())
        self.placement = {"bounds": self._bounds, "outline": seen.round(4).tolist()}
        self._turn = trio.Lock()
        self._jpeg, self._made_at = b"", -math.inf

    async def next_jpeg(self) -> bytes | None:
        """One that is newer than this call, or None if the camera gives none."""
        asked_at = trio.current_time()
        with trio.move_on_after(PATIENCE_SECONDS):
            async with self._turn:
                if self._made_at < asked_at:
                    await trio.sleep_until(self._made_at + PICTURE_SECONDS)
                    frame = await self._capture.wait_frame(asked_at - PICTURE_SECONDS)
                    self._jpeg = await in_thread(self._encode, frame.image)
                    self._made_at = trio.current_time()
                return self._jpeg
        return None

    def _encode(self, image: Image) -> bytes:
        small, _ = shrunk(image)
        flat = cv2.remap(small, self._sources, None, cv2.INTER_LINEAR, borderValue=(28, 21, 16))
        return cv2.imencode(".jpg", flat, [cv2.IMWRITE_JPEG_QUALITY, QUALITY])[1].tobytes()

    @cached_property
    def _sources(self) -> NDArray[np.float32]:
        """For each pixel of the flat picture, where it lies in the shrunk one."""
        view, bounds = self._capture.view, self._bounds
        _, scale = shrunk(np.zeros(view.resolution[::-1], np.uint8))
        per_metre = math.sqrt(PIXELS / (bounds.width * bounds.height))
        shape = math.ceil(bounds.height * per_metre), math.ceil(bounds.width * per_metre)
        source = view.to_pixels(np.dstack(pixel_centres(bounds, shape)))
        return np.nan_to_num((source + 0.5) * scale - 0.5).clip(-1, 1e4).astype(np.float32)
