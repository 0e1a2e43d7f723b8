"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

_CONFIG = typer.Option("--config", "-c", envvar="RAMD_CONFIG", help="The configuration file.")
ConfigFile = Annotated[Path, _CONFIG]
OptionalConfigFile = Annotated[Path | None, _CONFIG]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]
