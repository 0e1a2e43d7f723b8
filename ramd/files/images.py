"""Read photos, paintings and videos, and write pictures."""

import math
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import cv2
import numpy as np
import PIL.Image
import PIL.ImageOps
from numpy.typing import NDArray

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
        if path.suffix.lower() in {".heic", ".heif"} and path.is_file():
            cause = "it is in the HEIC format of phones; export it as a JPEG"
        raise UserError(f"cannot read {path}: {cause}") from None


def read_photo(path: Path) -> Image:
    """Upright, in 8 bits of blue, green and red."""
    with _opened(path) as image:
        if image.mode.startswith(("I", "F")):  # Pillow would clip these, and not scale them.
            return np.asarray(cv2.cvtColor(_in_8_bits(np.asarray(image)), cv2.COLOR_GRAY2BGR))
        colours = image if image.mode == "RGB" else image.convert("RGB")
        photo = np.asarray(cv2.cvtColor(np.asarray(colours), cv2.COLOR_RGB2BGR), np.uint8)
        # Of 16-bit colour Pillow keeps the top 8, and a 12-bit camera fills only four of those.
        if image.format in {"PNG", "TIFF"} and photo.max() < 64:
            deep = cv2.imread(str(path), cv2.IMREAD_COLOR | cv2.IMREAD_ANYDEPTH)
            if deep is not None and deep.dtype == np.uint16:
                return _in_8_bits(deep)
        return photo


def _in_8_bits(levels: NDArray[np.number]) -> Image:
    """White is the next power of two, since a file does not say how many bits the camera had."""
    levels = np.nan_to_num(levels.astype(np.float32), copy=False, posinf=0, neginf=0)
    white = 2 ** math.ceil(math.log2(max(levels.max(), 1)))
    return np.asarray((levels * (256 / white)).clip(0, 255), np.uint8)


def write_photo(path: Path, image: Image) -> None:
    """Blue, green and red, in the format that the name ends in."""
    try:
        PIL.Image.fromarray(image[..., ::-1]).save(path)
    except (OSError, ValueError) as error:
        raise UserError(f"cannot write {path}: {getattr(error, 'strerror', 0) or error}") from None


def write_png(path: Path, pixels: Image) -> None:
    """Grey, or red, green, blue and opacity."""
    ordered = pixels if pixels.ndim == 2 else cv2.cvtColor(pixels, cv2.COLOR_RGBA2BGRA)
    try:
        path.write_bytes(cv2.imencode(".png", ordered)[1].tobytes())
    except OSError as error:
        raise UserError(f"cannot write {path}: {error.strerror}") from None


def read_painting(path: Path) -> tuple[Image, bool]:
    """Channels that tell every colour apart, and whether the format blurs colours."""
    with _opened(path) as image:
        lossy = image.format in {"JPEG", "MPO", "WEBP", "AVIF"}
        shrink = -(-max(image.size) // LONGEST_PAINTING_SIDE)
        size = -(-image.width // shrink), -(-image.height // shrink)
        small = image.resize(size, PIL.Image.Resampling.NEAREST)
        if small.mode.startswith(("I", "F")):
            levels = np.asarray(small)
            deep = levels.astype("<u2")[..., None].view(np.uint8)
            return _in_8_bits(levels)[..., None] if small.mode == "F" else deep, lossy
        # Premultiplied, so that whatever was erased is one colour.
        return np.array(small.convert("RGBA").convert("RGBa")), lossy


def read_frames(path: Path) -> Iterator[Image]:
    """The frames of a video, or the one frame of a photo."""
    photo_suffixes = PIL.Image.registered_extensions().keys() - {".mpg", ".mpeg"}
    if not path.is_file() or path.suffix.lower() in photo_suffixes:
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
