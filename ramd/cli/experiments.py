"""Compare agents, in simulation or on the robot, and repeat the papers' experiments."""

import json
import os
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ramd.cli.options import AsJson, OptionalConfigFile, PictureFormat, Pictures
from ramd.cli.terminal import INTERRUPTED, NO_ANSWER, REFUSED
from ramd.world.errors import UserError, blaming

if TYPE_CHECKING:
    from ramd.experiments.design import Experiment
    from ramd.experiments.simulated import Played, Trial

Workers = Annotated[int | None, typer.Option(min=1, max=1024, help="[default: one for each core]")]


def experiment(
    file: Annotated[Path, typer.Argument(help="The experiment, in TOML.")],
    out: Annotated[Path | None, typer.Option(help="[default: FILE's name, with -results]")] = None,
    workers: Workers = None,
    dask: Annotated[str | None, typer.Option(help="A Dask scheduler's address.")] = None,
    robot: Annotated[bool, typer.Option("--robot", help="Use the daemon of --config.")] = False,
    config: OptionalConfigFile = None,
    pictures: Pictures = PictureFormat.PNG,
) -> None:
    """Run agents x worlds x parameters x seeds. If interrupted, run it again to go on."""
    from ramd.experiments.design import load_experiment
    from ramd.experiments.simulated import list_trials

    design = load_experiment(file)
    out = out or file.with_name(f"{file.stem}-{'robot-' * robot}results")
    if robot:
        if config is None or dask:
            raise UserError("--robot needs --config FILE, and cannot be used with --dask")
        return _on_robot(design, config, out, pictures)
    with blaming(f"{file}: "):
        trials = list_trials(design)
    ids = _simulate(trials, out.absolute(), workers, dask)
    return report(out.absolute(), ids, out, pictures)


def replicate(
    name: Annotated[
        str,
        typer.Argument(
            help="sandbag, rocky-road, two-slope, artificial-dynamics, real-dynamics or khepera."
        ),
    ],
    seed: Annotated[int, typer.Option(min=0, max=2**32)] = 0,
    out: Annotated[Path | None, typer.Option(help="A folder for its tables and plots.")] = None,
    workers: Workers = None,
    pictures: Pictures = PictureFormat.PNG,
    as_json: AsJson = False,
) -> None:
    """Repeat one of the papers' experiments in simulation, and judge each published claim."""
    from ramd.cli.tables import print_claims
    from ramd.experiments.replication import judge, load_replication, trials_of

    replication, played = load_replication(name), list["Played"]()
    trials = trials_of(replication, seed)
    with tempfile.TemporaryDirectory(prefix="ramd-replicate-") as folder:
        ids = _simulate(trials, Path(folder), workers, None, played)
        if out:
            report(Path(folder), ids, out, pictures)
    claims = judge(replication, trials, played)
    print_claims(f"{name}: {replication.source}", claims)
    if as_json:
        rows = [claim._asdict() | {"interval": claim.interval._asdict()} for claim in claims]
        print(json.dumps({"claims": rows}))


def report(folder: Path, ids: Sequence[int], out: Path, pictures: PictureFormat) -> None:
    from ramd.cli.tables import print_summary
    from ramd.experiments.report import write_report
    from ramd.experiments.results import read_groups, summarize
    from ramd.journal.schema import read_only

    with read_only(folder) as database:
        groups = read_groups(database, ids)
    print_summary(summarize(groups))
    try:
        written = write_report(folder, groups, out, pictures)
    except OSError as error:
        raise UserError(f"--out: cannot write to {out}: {error.strerror}") from None
    print(f"{out} has episodes.csv, summary.csv and {len(written) - 2} plots.")


def _simulate(
    trials: Sequence["Trial"],
    folder: Path,
    workers: int | None,
    dask: str | None,
    keep: "list[Played] | None" = None,
) -> list[int]:
    """Run those that the folder's journal lacks, and return the ids of all."""
    from ramd.cli.tables import progress_bar
    from ramd.experiments.simulated import play_all
    from ramd.experiments.workers import dask_workers, local_workers
    from ramd.journal.folder import claim

    with claim(folder, "--out") as state, _resumable("run it again to go on"):
        done = state.journal.completed_trials()
        if state.journal.unfinished():
            raise UserError(f"--out: {folder} holds a robot's run; choose another folder")
        wanted = [trial for trial in trials if trial.name not in done]
        count = min(workers or len(os.sched_getaffinity(0)), len(wanted))
        pool = dask_workers(dask) if dask else local_workers(count)
        with pool as map_, progress_bar(len(trials)) as show:
            show(finished := len(trials) - len(wanted), "runs")
            for count, played in enumerate(play_all(wanted, map_, state.journal), finished + 1):
                show(count, "runs")
                if keep is not None:
                    keep.append(played)
        done = state.journal.completed_trials()
    return [done[trial.name] for trial in trials]


def _on_robot(design: "Experiment", config: Path, out: Path, pictures: PictureFormat) -> None:
    from ramd.cli.tables import progress_bar
    from ramd.experiments.on_robot import RobotExperiment
    from ramd.mqtt.client import NoAnswerError

    session = RobotExperiment(design, config)
    try:
        session.begin()
    except NoAnswerError as error:
        print(f"error: {error}", file=sys.stderr)
        raise typer.Exit(NO_ANSWER) from None
    advice = "the robot goes on: run this again to watch, or end it with `ramd ctl stop`"
    with _resumable(advice), progress_bar(len(session.runs)) as show:
        for done, doing in session.watch():
            show(done, doing)
    if ids := session.completed():
        report(session.folder, ids, out, pictures)
    if len(ids) < len(session.runs):
        counts = f"{len(ids)} of {len(session.runs)} runs"
        print(f"It was stopped after {counts}; run this again to go on.", file=sys.stderr)
        raise typer.Exit(REFUSED)


@contextmanager
def _resumable(advice: str) -> Iterator[None]:
    try:
        yield
    except KeyboardInterrupt:
        print(f"Interrupted; {advice}.", file=sys.stderr)
        raise typer.Exit(INTERRUPTED) from None
