"""Read the journal. These commands work beside a running daemon."""

import json
import sys
from datetime import datetime
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from ramd.cli.options import AsJson, OptionalConfigFile, PictureFormat, Pictures
from ramd.cli.terminal import printable
from ramd.world.errors import UserError


class Format(StrEnum):
    CSV = "csv"
    MCAP = "mcap"


class Table(StrEnum):
    STEPS = "steps"
    EPISODES = "episodes"
    SUMMARY = "summary"
    HOMING = "homing"


Results = Annotated[Path | None, typer.Option(help="An experiment's folder, instead of --config.")]
RunIds = Annotated[list[int] | None, typer.Option("--run", help="A run's id. May be repeated.")]
Labels = Annotated[list[str] | None, typer.Option("--label", help="May be repeated.")]


def runs(
    config: OptionalConfigFile = None, results: Results = None, as_json: AsJson = False
) -> None:
    """List the runs in the journal."""
    from ramd.journal.reading import list_runs
    from ramd.journal.schema import read_only

    with read_only(_folder(config, results)) as database:
        summaries = list_runs(database)
    if as_json:
        print(json.dumps([summary._asdict() for summary in summaries]))
        return
    row = "{:>4}  {:16}  {:10}  {:>8}  {:>6}  {:>7}  {:12}  {}".format
    print(row("run", "started", "state", "episodes", "goals", "steps", "agent", "label"))
    for each in summaries:
        started = f"{datetime.fromtimestamp(each.started_at):%Y-%m-%d %H:%M}"
        state = "finished" if each.finished else "unfinished"
        label = printable(each.label or "")
        print(
            row(each.run, started, state, each.episodes, each.goals, each.steps, each.agent, label)
        )


def export(
    config: OptionalConfigFile = None,
    results: Results = None,
    run: RunIds = None,
    label: Labels = None,
    every: Annotated[bool, typer.Option("--all", help="Every run, not only the newest.")] = False,
    table: Annotated[Table, typer.Option(help="What a row is.")] = Table.STEPS,
    file_format: Annotated[Format, typer.Option("--format")] = Format.CSV,
) -> None:
    """Write the newest run, or the chosen ones, to standard output."""
    from ramd.journal.export import write_csv, write_mcap
    from ramd.journal.reading import HOMING_COLUMNS, StepRow, find_runs, read_homing, read_steps
    from ramd.journal.schema import read_only

    if file_format is Format.MCAP and table is not Table.STEPS:
        raise UserError(f"MCAP holds steps only; export the {table} as CSV")
    if file_format is Format.MCAP and sys.stdout.isatty():
        raise UserError("MCAP is binary; send it to a file with > run.mcap")
    with read_only(_folder(config, results)) as database:
        ids = find_runs(database, run or (), label or ())
        ids = ids if run or label or every else ids[-1:]
        steps = (step for each in ids for step in read_steps(database, each))
        if file_format is Format.MCAP:
            write_mcap(steps, sys.stdout.buffer)
        elif table is Table.STEPS:
            write_csv(StepRow._fields, steps, sys.stdout)
        elif table is Table.HOMING:
            moves = (move for each in ids for move in read_homing(database, each))
            write_csv(HOMING_COLUMNS, moves, sys.stdout)
        else:
            from ramd.experiments.results import episode_table, read_groups, summary_table

            tabulate = episode_table if table is Table.EPISODES else summary_table
            write_csv(*tabulate(read_groups(database, ids)), sys.stdout)


def plot(
    config: OptionalConfigFile = None,
    results: Results = None,
    run: RunIds = None,
    label: Labels = None,
    out: Annotated[Path, typer.Option(help="The folder to write to.")] = Path("ramd-plots"),
    pictures: Pictures = PictureFormat.PNG,
) -> None:
    """Draw and compare all runs, or the chosen ones, grouped by label."""
    from ramd.cli.experiments import report
    from ramd.journal.reading import find_runs
    from ramd.journal.schema import read_only

    with read_only(folder := _folder(config, results)) as database:
        ids = find_runs(database, run or (), label or ())
    report(folder, ids, out, pictures)


def _folder(config: Path | None, results: Path | None) -> Path:
    from ramd.config.identity import load_identity

    if results:
        return results.absolute()
    if config is None:
        raise UserError("give --config FILE for a robot's runs, or --results FOLDER")
    return load_identity(config, "state_dir").state_folder
