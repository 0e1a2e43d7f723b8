"""Turn a camera's picture into a view from straight above."""

import math

import cv2
import numpy as np

from ramd.interfaces import Image
from ramd.vision.measures import STANDARD_PIXELS
from ramd.world.arena import Bounds, Mask
from ramd.world.terrain import pixel_centres
from ramd.world.view import FloorView


def shrunk(picture: Image) -> tuple[Image, float]:
    """A large picture averaged down, and its scale. Sampling it would alias fine textures."""
    scale = min(1.0, math.sqrt(2 * STANDARD_PIXELS / math.prod(picture.shape[:2])))
    small = cv2.resize(picture, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    return np.asarray(small, np.uint8), scale


def from_above(picture: Image, view: FloorView, bounds: Bounds) -> tuple[Image, Mask]:
    """An image that spans `bounds`, and which of its pixels the camera could see."""
    view.require_size(picture.shape)
    small, shrink = shrunk(picture)
    per_metre = math.sqrt(STANDARD_PIXELS / (bounds.width * bounds.height))
    shape = math.ceil(bounds.height * per_metre), math.ceil(bounds.width * per_metre)
    source = view.to_pixels(np.dstack(pixel_centres(bounds, shape)))
    seen = ((source >= 0) & (source <= np.subtract(view.resolution, 1))).all(axis=2)
    u, v = ((source + 0.5) * shrink - 0.5).astype(np.float32).transpose(2, 0, 1)
    image = cv2.remap(small, u, v, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    return np.asarray(image, np.uint8), np.asarray(seen)
