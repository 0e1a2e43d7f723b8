"""The `ramd` command. Each command imports what it needs when it runs, so that all start fast."""

import sys
from typing import Annotated

import typer

from ramd import __version__
from ramd.cli import (
    calibration,
    control,
    demo,
    doctor,
    experiments,
    init,
    records,
    service,
    terrain,
    vision,
)
from ramd.world.errors import UserError

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in (
    demo.demo,
    init.init,
    service.run,
    control.ctl,
    service.check,
    doctor.doctor,
    service.plugins,
    control.asyncapi,
    records.runs,
    records.export,
    records.plot,
    experiments.experiment,
    experiments.replicate,
    terrain.segment,
    terrain.terrain,
    vision.marker,
    calibration.calibrate,
    vision.locate,
):
    app.command()(command)


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"ramd {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
) -> None:
    """A small robot under a camera learns how it moves on each floor, and drives to a goal."""


def main() -> None:
    try:
        app(prog_name="ramd")
    except UserError as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2)
