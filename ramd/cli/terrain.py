"""Terrain maps from the command line."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from ramd.world.errors import UserError


class By(StrEnum):
    APPEARANCE = "appearance"
    COLOR = "color"
    TEXTURE = "texture"


def segment(
    photo: Annotated[Path, typer.Argument(help="A photo of the empty arena.")],
    out: Annotated[Path, typer.Option(help="The PNG file to write.")],
    by: Annotated[By, typer.Option(help="What tells floors apart.")] = By.APPEARANCE,
    min_segment_pixels: Annotated[
        int | None,
        typer.Option(min=0, help="The robot's area in the photo. [default: 1.3% of the photo]"),
    ] = None,
    min_class_share: Annotated[
        float, typer.Option(min=0, max=0.5, help="Rarer classes join their neighbours.")
    ] = 0.1,
) -> None:
    """Split a photo into terrain classes, one grey level each."""
    import cv2
    import numpy as np

    from ramd.files.images import read_photo
    from ramd.vision import segmentation

    if out.suffix.lower() != ".png" or out.resolve() == photo.resolve():
        raise UserError(f"--out: {out} should be a .png file, and not the photo itself")
    image = read_photo(photo)
    share = segmentation.ROBOT_SHARE
    if min_segment_pixels is not None:
        share = min_segment_pixels / image[..., 0].size
    labels = segmentation.segment(image, by.value, None, share, min_class_share)
    count = int(labels.max()) + 1
    greys = np.linspace(0, 255, count).astype(np.uint8)
    try:
        out.write_bytes(cv2.imencode(".png", greys[labels])[1].tobytes())
    except OSError as error:
        raise UserError(f"--out: cannot write {out}: {error.strerror}") from None
    print(f"{out}: {count} {'class' if count == 1 else 'classes'}")


COMMANDS = (segment,)
