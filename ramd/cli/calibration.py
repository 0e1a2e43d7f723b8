"""`ramd calibrate`: its options, and what it prints."""

import json
import logging
import re
import sys
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from ramd.cli.options import AsJson, OptionalConfigFile
from ramd.world.errors import UserError, blaming

_NUMBER = r"\s*(-?(?:\d{1,6}\.?\d*|\.\d+))\s*"


class Keep(StrEnum):
    LENS = "lens"
    FLOOR = "floor"


def _numbers(pattern: str, text: str, remedy: str) -> list[float]:
    if not (found := re.fullmatch(pattern.replace("N", _NUMBER), text)):
        raise UserError(remedy)
    return [float(number) for number in found.groups() if number]


def calibrate(
    photos: Annotated[
        list[Path] | None,
        typer.Argument(help="Photos of a board, or their folder. [default: use the camera]"),
    ] = None,
    config: OptionalConfigFile = None,
    spacing: Annotated[
        str | None,
        typer.Option(
            help="Metres between the floor markers' centres: 1.5 from A to B, or 1.5x1 if they "
            "form a rectangle. [default: judge by their printed size]"
        ),
    ] = None,
    move: Annotated[
        bool,
        typer.Option(
            "--move",
            help="Drive forth and back and spin, to measure the camera's latency and the marker's "
            "offset and rotation.",
        ),
    ] = False,
    keep: Annotated[
        Keep | None, typer.Option(help="Keep the last calibration, up to and with this part.")
    ] = None,
    board: Annotated[
        str | None,
        typer.Option(help="Such as chessboard:9x6:0.025. [default: ramd's, or any chessboard]"),
    ] = None,
    floor: Annotated[
        Path | None, typer.Option(help="A photo of the arena. [default: use the camera]")
    ] = None,
    point: Annotated[
        list[str] | None,
        typer.Option(help="U,V=X,Y: a pixel and its place. Four or more replace the markers."),
    ] = None,
    out: Annotated[
        Path | None, typer.Option(help="The file to write. [default: camera.calibration]")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Measure the lens, the floor and the robot's marker. Without --move, nothing moves."""
    from ramd.app.calibrating import Job, Progress, run_job
    from ramd.app.logs import configure_logs
    from ramd.config.loading import load_config
    from ramd.vision.calibration.boards import parse_board

    loaded = load_config(config) if config else None
    with blaming(f"{config}: "):
        usual = loaded.camera_table.calibration if loaded else Path("calibration.toml")
    with blaming("--board: "):
        boards = (parse_board(board),) if board else None
    remedy = "--spacing: write metres, as 1.5 or 1.5x1"
    metres = _numbers("N(?:[xX\N{MULTIPLICATION SIGN}]N)?", spacing, remedy) if spacing else []
    if min(metres, default=1) <= 0:
        raise UserError(remedy)
    points = [_numbers("N,N=N,N", each, "--point: write it as 78,528=0,0") for each in point or ()]
    if not (photos or loaded or keep):
        raise UserError("give photos of a board, or --config to use the camera")
    if photos and keep:
        raise UserError("--keep: the photos would not be used; leave out one or the other")
    if keep is Keep.FLOOR and (floor or points or metres or not move):
        raise UserError("--keep floor: it goes with --move, and nothing about the floor")
    if points and metres:
        raise UserError("--spacing: it is for floor markers, which --point replaces")
    if (points or metres) and not (floor or loaded):
        raise UserError("give the arena's picture with --floor, or --config to use the camera")
    if move and not loaded:
        raise UserError("--move: it needs the robot's --config")

    configure_logs(logging.WARNING)
    progress = Progress(lambda line: print(line, file=sys.stderr if as_json else None, flush=True))
    job = Job(out or usual, loaded, photos or [], boards, floor, points, metres, keep, move)
    run_job(job, progress)
    if as_json:
        print(json.dumps(progress.figures))
