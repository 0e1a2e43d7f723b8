"""Print markers, and find them in files."""

import json
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ramd.cli.options import OptionalConfigFile
from ramd.world.errors import UserError, blaming

if TYPE_CHECKING:
    from ramd.config.loading import Config
    from ramd.devices.camera_pose import CameraPoseSettings

USUAL_MARKER = "aruco:DICT_4X4_50:7"
MarkerOption = Annotated[
    str | None,
    typer.Option(
        "--marker",
        help="aruco:DICT_6X6_250:23, apriltag:36h11:0, robocup:blue:3 or disc. "
        "[default: pose.marker]",
    ),
]
FRAME_SECONDS = 1 / 30


class Paper(StrEnum):
    A4 = "a4"
    LETTER = "letter"


def _marker_settings(config: "Config | None", name: str | None) -> "CameraPoseSettings":
    from ramd.devices.camera_pose import CameraPoseSettings
    from ramd.vision.tracking.patterns import parse_marker

    given = config and config.pose.settings
    keys = given.model_dump() if isinstance(given, CameraPoseSettings) else {}
    if name:
        with blaming("--marker: "):
            keys["marker"] = str(parse_marker(name))
    if not keys:
        raise UserError("say which marker, as in --marker aruco:DICT_6X6_250:23")
    return CameraPoseSettings(**keys)


def marker(
    out: Annotated[Path, typer.Option(help="The PDF file to write.")] = Path("sheets.pdf"),
    name: MarkerOption = None,
    metres: Annotated[
        float | None,
        typer.Option(min=0.005, max=2, help="The marker's width. [default: pose.marker_metres]"),
    ] = None,
    paper: Paper = Paper.A4,
    config: OptionalConfigFile = None,
) -> None:
    """Write sheets to print: the robot's marker, four floor markers and a board."""
    from ramd.config.loading import load_config
    from ramd.plots.printing import PAPERS, print_sheets

    if out.suffix.lower() != ".pdf":
        raise UserError(f"--out: {out} should be a .pdf file, which keeps its true size")
    settings = _marker_settings(
        load_config(config) if config else None, name if config or name else USUAL_MARKER
    )
    pattern = settings.pattern
    metres = metres or settings.marker_metres or pattern.usual_metres
    try:
        page = print_sheets(out, pattern, metres, paper)
    except OSError as error:
        raise UserError(f"--out: cannot write {out}: {error.strerror}") from None
    print(f"{out}: {pattern} at {metres * 1000:g} mm, four floor markers and a board")
    if page != PAPERS[paper]:
        print(f"The first page needs larger paper: {page[0]:.0f} x {page[1]:.0f} mm.")
    print("Print it at 100%, not fitted to the page. Then run `ramd calibrate`.")


def locate(
    image_or_video: Path,
    name: MarkerOption = None,
    config: OptionalConfigFile = None,
    picture: Annotated[
        Path | None, typer.Option(help="Save the first frame without the marker here, with why.")
    ] = None,
) -> None:
    """Find the robot's marker, and print a line of JSON for each frame.

    With --config, each line also has the pose on the floor.
    """
    from ramd.config.loading import load_config
    from ramd.files.images import read_frames, write_photo
    from ramd.messages.events import PoseEvent
    from ramd.vision.tracking.diagnosis import diagnose
    from ramd.vision.tracking.follower import Follower

    if picture and picture.resolve() == image_or_video.resolve():
        raise UserError("--picture: that would overwrite the input")
    loaded = load_config(config) if config else None
    settings, locator = _marker_settings(loaded, name), None
    # Nobody waits on a file's frames, so each one is searched for copies.
    if loaded:
        with blaming(f"{config}: "):
            locator = settings.locator(loaded.camera_table.calibrated, search_seconds=0)
    follower = locator.follower if locator else Follower(settings.pattern, search_seconds=0)

    reason, explained_copies = None, 0
    for number, image in enumerate(read_frames(image_or_video)):
        if locator:
            with blaming(f"{image_or_video}: "):
                locator.view.require_size(image.shape)
        warp = follower.follow(image, number * FRAME_SECONDS)
        line: dict[str, object] = {"frame": number, "found": warp is not None}
        line["pixel"] = None if warp is None else warp[:2, 2].round(2).tolist()
        if locator:
            line["pose"] = (
                None if warp is None else PoseEvent.of(locator.pose_at(warp)).model_dump()
            )
        if warp is not None:
            reason = None
        elif reason is None or explained_copies != len(follower.copies):
            diagnosis, explained_copies = diagnose(image, follower), len(follower.copies)
            reason = diagnosis.sentence
            if picture:
                write_photo(picture, diagnosis.drawn_on(image))
                picture = None
        print(json.dumps(line | ({"reason": reason} if reason else {})))
