"""The papers' experiments, by name."""

from collections.abc import Iterable, Sequence
from importlib import import_module
from pathlib import Path

from ramd.experiments.claims import Claim, Replication, Runs
from ramd.experiments.design import parse_experiment
from ramd.experiments.simulated import Played, Trial, list_trials
from ramd.world.errors import UserError, suggest

NAMES = ("sandbag", "rocky-road", "two-slope", "artificial-dynamics", "real-dynamics", "khepera")
SEEDS_APART = 1000  # So that no two replications share a run.


def load_replication(name: str) -> Replication:
    if name not in NAMES:
        raise UserError(f"there is no replication {name[:60]!r}; {suggest(name, NAMES)}")
    module = import_module(f"ramd.experiments.papers.{name.replace('-', '_')}")
    return Replication(module.SOURCE, module.experiment, module.claims)


def trials_of(replication: Replication, seed: int) -> list[Trial]:
    file = replication.experiment(seed * SEEDS_APART) | {"first_seed": seed * SEEDS_APART}
    return list_trials(parse_experiment(file, Path()))


def judge(
    replication: Replication, trials: Sequence[Trial], played: Iterable[Played]
) -> list[Claim]:
    by_label: dict[str, list[Played]] = {}
    for trial, run in zip(trials, played, strict=True):
        by_label.setdefault(trial.entrant.label, []).append(run)
    return replication.claims({label: Runs(runs) for label, runs in by_label.items()})
