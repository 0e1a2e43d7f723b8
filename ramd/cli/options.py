"""Options that several commands share."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

_CONFIG = typer.Option("--config", "-c", envvar="RAMD_CONFIG", help="The configuration file.")
ConfigFile = Annotated[Path, _CONFIG]
OptionalConfigFile = Annotated[Path | None, _CONFIG]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]


class PictureFormat(StrEnum):
    PNG = "png"
    SVG = "svg"
    PDF = "pdf"


Pictures = Annotated[PictureFormat, typer.Option("--format", help="The format of the plots.")]
