"""Read the journal. These commands work beside a running daemon."""

import json
import sys
from datetime import datetime
from enum import StrEnum
from typing import Annotated

import typer

from ramd.cli.options import AsJson, ConfigFile
from ramd.world.errors import UserError


class Format(StrEnum):
    CSV = "csv"
    MCAP = "mcap"


def runs(config: ConfigFile, as_json: AsJson = False) -> None:
    """List the runs in the journal."""
    from ramd.config.identity import load_identity
    from ramd.journal.reading import list_runs
    from ramd.journal.schema import read_only

    with read_only(load_identity(config, "state_dir").state_folder) as database:
        summaries = list_runs(database)
    if as_json:
        print(json.dumps([summary._asdict() for summary in summaries]))
        return
    row = "{:>4}  {:16}  {:10}  {:>8}  {:>6}  {:>7}  {:12}  {}".format
    print(row("run", "started", "state", "episodes", "goals", "steps", "agent", "label"))
    for each in summaries:
        started = f"{datetime.fromtimestamp(each.started_at):%Y-%m-%d %H:%M}"
        state = "finished" if each.finished else "unfinished"
        label = repr(each.label or "")[1:-1]  # Escaped, so that it cannot steer the terminal.
        print(
            row(each.run, started, state, each.episodes, each.goals, each.steps, each.agent, label)
        )


def export(
    config: ConfigFile,
    run: Annotated[int | None, typer.Option(help="The run's id. [default: the newest]")] = None,
    file_format: Annotated[Format, typer.Option("--format")] = Format.CSV,
) -> None:
    """Write a run's steps to standard output."""
    from ramd.config.identity import load_identity
    from ramd.journal.export import write_csv, write_mcap
    from ramd.journal.reading import find_run, read_steps
    from ramd.journal.schema import read_only

    if file_format is Format.MCAP and sys.stdout.isatty():
        raise UserError("MCAP is binary; send it to a file with > run.mcap")
    with read_only(load_identity(config, "state_dir").state_folder) as database:
        steps = read_steps(database, find_run(database, run))
        if file_format is Format.MCAP:
            write_mcap(steps, sys.stdout.buffer)
        else:
            write_csv(steps, sys.stdout)
