"""Try the daemon's vision on files."""

import json
from pathlib import Path
from typing import Annotated

import typer

from ramd.cli.options import OptionalConfigFile
from ramd.world.errors import UserError, blaming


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


COMMANDS = (locate,)
