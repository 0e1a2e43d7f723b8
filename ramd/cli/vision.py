"""Try the daemon's vision on files."""

import json
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from ramd.cli.options import OptionalConfigFile
from ramd.world.errors import UserError, blaming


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


def locate(
    image_or_video: Path,
    marker: Annotated[
        str | None, typer.Option(help="Such as aruco:DICT_6X6_250:23. [default: pose.marker]")
    ] = None,
    config: OptionalConfigFile = None,
) -> None:
    """Find the robot's marker, and print a line of JSON for each frame.

    With --config, each line also has the pose on the floor.
    """
    from ramd.config.loading import load_config
    from ramd.files.images import read_frames
    from ramd.messages.events import PoseEvent
    from ramd.vision.markers import Marker, MarkerFinder

    view = None
    if config:
        loaded = load_config(config)
        if loaded.tables.camera is None:
            raise UserError(f"{config}: camera: missing; a pose needs its floor_points")
        view = loaded.tables.camera.view
        marker = marker or getattr(loaded.pose.settings, "marker", None)
    if marker is None:
        raise UserError("say which marker to find, as in --marker aruco:DICT_6X6_250:23")
    with blaming("--marker: "):
        finder = MarkerFinder(Marker.parse(marker))

    for number, image in enumerate(read_frames(image_or_video)):
        copies = finder.find_all(image)
        found = copies[0] if len(copies) == 1 else None
        line: dict[str, object] = {"frame": number, "found": found is not None}
        line["pixel"] = found and found.centre.round(2).tolist()
        if len(copies) > 1:
            line["reason"] = f"{len(copies)} copies of the marker are in view"
        if view:
            with blaming(f"{image_or_video}: "):
                view.require_size(image.shape)
            line["pose"] = found and PoseEvent.of(found.pose(view)).model_dump()
        print(json.dumps(line))
