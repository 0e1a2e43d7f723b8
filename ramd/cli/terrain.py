"""Terrain maps from the command line."""

import sys
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer

from ramd.cli.options import OptionalConfigFile
from ramd.cli.terminal import NO_ANSWER
from ramd.world.errors import UserError, blaming, suggest

_Maps = dict[str, tuple[Any, int | None]]  # Each one's labels, and its class for unseen floor.


class By(StrEnum):
    APPEARANCE = "appearance"
    COLOR = "color"
    TEXTURE = "texture"


def segment(
    photo: Annotated[Path, typer.Argument(help="A photo of the arena, from above.")],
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
    import numpy as np

    from ramd.files.images import read_photo, write_png
    from ramd.vision import segmentation

    if out.suffix.lower() != ".png" or out.resolve() == photo.resolve():
        raise UserError(f"--out: {out} should be a .png file, and not the photo itself")
    image = read_photo(photo)
    share = segmentation.ROBOT_SHARE
    if min_segment_pixels is not None:
        share = min_segment_pixels / image[..., 0].size
    labels = segmentation.segment(image, by.value, None, share, min_class_share)
    count = int(labels.max()) + 1
    with blaming("--out: "):
        write_png(out, labels.astype(np.uint8) * np.uint8(255 // max(count - 1, 1)))
    _announce(out, count)


def terrain(
    out: Annotated[Path, typer.Option(help="The PNG file to write.")],
    name: Annotated[
        str | None, typer.Argument(help="Which [terrain.NAME] table, if there are several.")
    ] = None,
    config: OptionalConfigFile = None,
    run: Annotated[
        int | None, typer.Option(help="Take this run's map from the journal, with no daemon.")
    ] = None,
    force: Annotated[bool, typer.Option("--force", help="Replace the file if it exists.")] = False,
) -> None:
    """Save the daemon's terrain map, to repaint and load with method = "labels"."""
    import numpy as np

    from ramd.files.images import write_png
    from ramd.vision.painted import as_painting

    if out.suffix.lower() != ".png":
        raise UserError(f"--out: {out} should be a .png file")
    if out.exists() and not force:
        raise UserError(f"--out: {out} exists, and may be painted; choose another, or add --force")
    maps = _maps_in_use(config) if run is None else _maps_of_run(config, run)
    if not maps:
        raise UserError("there is no map; add a [terrain.NAME] table, or send `ramd ctl survey`")
    if name is None and len(maps) > 1:
        raise UserError(f"say which map: {', '.join(maps)}")
    if name is not None and name not in maps:
        raise UserError(f"there is no map {name!r}; {suggest(name, maps)}")
    labels, unknown = maps[name or next(iter(maps))]
    painting = as_painting(labels, unknown)
    with blaming("--out: "):
        write_png(out, painting)
    _announce(out, len(np.unique(labels)))


def _maps_in_use(config: Path | None) -> _Maps:
    import asyncio

    import numpy as np

    from ramd.config.identity import Identity, load_identity
    from ramd.mqtt.client import NoAnswerError, send_request

    daemon = load_identity(config, "mqtt") if config else Identity()
    try:
        response = asyncio.run(send_request(daemon.mqtt, daemon.name, "terrain", {}, seconds=20))
    except NoAnswerError as error:
        print(f"error: {error} For an earlier run's map, give --run.", file=sys.stderr)
        raise typer.Exit(NO_ANSWER) from None
    if response["status"] != "ok":
        raise UserError(response["error"])
    maps = {}
    for name, each in response["data"]["terrain"].items():
        labels = np.repeat(each["spans"][::2], each["spans"][1::2])
        maps[name] = labels.reshape(each["rows"], each["columns"]), each["unknown"]
    return maps


def _maps_of_run(config: Path | None, run: int) -> _Maps:
    from ramd.config.identity import load_identity
    from ramd.journal.reading import find_runs
    from ramd.journal.records import read_record
    from ramd.journal.schema import read_only

    if config is None:
        raise UserError("--run: give --config FILE too, to say where the journal is")
    with read_only(load_identity(config, "state_dir").state_folder) as database:
        maps = read_record(database, *find_runs(database, [run])).terrain
    return {name: (each.labels, each.unknown) for name, each in maps.items()}


def _announce(out: Path, count: int) -> None:
    print(f"{out}: {count} {'class' if count == 1 else 'classes'}")
