"""Progress and results, on the terminal."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from rich import box, progress
from rich.console import Console
from rich.table import Table

from ramd.cli.terminal import printable
from ramd.experiments.claims import Claim
from ramd.experiments.results import MEASURES, SummaryRow


def _console(stderr: bool = False) -> Console:
    console = Console(stderr=stderr, markup=False, highlight=False, emoji=False)
    if not console.is_terminal:
        console.width = 140
    return console


def _short(number: float) -> str:
    return f"{number:.0f}" if abs(number) >= 100 else f"{number:.3g}"


@contextmanager
def progress_bar(total: int) -> Iterator[Callable[[int | None, str], None]]:
    """Gives a function that takes how many are done, if known, and what is happening."""
    console = _console(stderr=True)
    columns = progress.BarColumn(), progress.MofNCompleteColumn(), progress.TimeRemainingColumn()
    text = progress.TextColumn("{task.description}", markup=False)
    with progress.Progress(*columns, text, console=console, transient=True) as bar:
        task = bar.add_task("starting", total=total)

        def show(done: int | None, doing: str) -> None:
            if not console.is_terminal and bar.tasks[task].description != printable(doing):
                console.print(f"{done or 0}/{total} {printable(doing)}")
            bar.update(task, completed=done, description=printable(doing))

        yield show


def print_summary(rows: Sequence[SummaryRow]) -> None:
    table = Table("world", "label", "runs", *MEASURES, "p", box=box.SIMPLE_HEAD)
    table.caption = (
        "Means for an episode, with 95% intervals. p: the reward against the first row's."
    )
    groups: dict[tuple[str, str], list[SummaryRow]] = {}
    for row in rows:
        groups.setdefault((row.world, row.label), []).append(row)
    for names, measures in groups.items():
        cells = [
            _short(each.mean)
            + ("" if each.low is None else f" ({_short(each.low)} to {_short(each.high or 0)})")
            for each in measures
        ]
        runs, p = measures[0].runs, measures[0].p_value
        table.add_row(*map(printable, names), str(runs), *cells, "" if p is None else f"{p:.2g}")
    _console().print(table)


def print_claims(title: str, claims: Sequence[Claim]) -> None:
    headers = "claim", "published", "measured (95% interval)", "reproduced"
    table, causes = Table(*headers, title=title, box=box.SIMPLE_HEAD), dict[str, int]()
    for claim in claims:
        verdict = "yes"
        if claim.cause:
            verdict = f"no [{causes.setdefault(claim.cause, len(causes) + 1)}]"
        table.add_row(claim.claim, claim.published, claim.measured, verdict)
    console = _console()
    console.print(table)
    for cause, number in causes.items():
        console.print(f"[{number}] {cause[0].upper()}{cause[1:]}.")
