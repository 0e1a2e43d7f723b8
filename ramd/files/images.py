"""Read photos, paintings and videos."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import cv2
import numpy as np
import PIL.Image
import PIL.ImageOps

from ramd.interfaces import Image
from ramd.world.errors import UserError

MOST_PIXELS = 120_000_000
LONGEST_PAINTING_SIDE = 2048


@contextmanager
def _opened(path: Path) -> Iterator[PIL.Image.Image]:
    too_large = UserError(f"{path} is over the limit of 120 megapixels; scale it down")
    try:
        with warnings.catch_warnings(action="ignore"), PIL.Image.open(path) as image:
            if image.width * image.height > MOST_PIXELS:
                raise too_large
            PIL.ImageOps.exif_transpose(image, in_place=True)
            yield image
    except PIL.Image.DecompressionBombError:
        raise too_large from None
    except (OSError, SyntaxError) as error:
        cause = getattr(error, "strerror", None) or "it is not a whole PNG, JPEG or similar image"
        raise UserError(f"cannot read {path}: {cause}") from None


def read_photo(path: Path) -> Image:
    with _opened(path) as image:
        if image.mode == "I;16":  # Pillow would clip it to 8 bits, and not scale it.
            image = PIL.Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
        return np.ascontiguousarray(np.asarray(image.convert("RGB"))[..., ::-1])


def read_painting(path: Path) -> tuple[Image, bool]:
    """Channels that tell every colour apart, and whether the format blurs colours."""
    with _opened(path) as image:
        lossy = image.format in {"JPEG", "MPO", "WEBP", "AVIF"}
        shrink = -(-max(image.size) // LONGEST_PAINTING_SIDE)
        size = -(-image.width // shrink), -(-image.height // shrink)
        small = image.resize(size, PIL.Image.Resampling.NEAREST)
        if small.mode == "I;16":
            return np.array(small)[..., None].view(np.uint8), lossy
        # Premultiplied, so that whatever was erased is one colour.
        return np.array(small.convert("RGBA").convert("RGBa")), lossy


def read_frames(path: Path) -> Iterator[Image]:
    """The frames of a video, or the one frame of a photo."""
    if not path.is_file() or path.suffix.lower() in PIL.Image.registered_extensions().keys() - {
        ".mpg",
        ".mpeg",
    }:
        yield read_photo(path)
        return
    video = cv2.VideoCapture(str(path))
    try:
        found, frame = video.read()
        if not found:
            raise UserError(f"cannot read {path}: it is neither an image nor a video")
        while found:
            yield np.asarray(frame, np.uint8)
            found, frame = video.read()
    finally:
        video.release()
