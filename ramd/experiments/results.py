"""A journal's runs, grouped by label, as tidy tables."""

import json
import sqlite3
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np

from ramd.experiments.statistics import holm, mean_of, p_value
from ramd.journal.reading import EpisodeRow, read_episodes
from ramd.journal.records import read_run_row
from ramd.world.arena import Floats
from ramd.world.steps import Result

Table = tuple[Sequence[str], list[Sequence[Any]]]

# Each is averaged over a run's episodes, so that runs of different lengths can be compared.
MEASURES: dict[str, Callable[[EpisodeRow], float]] = {
    "reward": lambda episode: episode.reward,
    "success": lambda episode: episode.result == Result.GOAL,
    "steps": lambda episode: episode.steps,
}


class RunResult(NamedTuple):
    id: int
    agent: str
    settings: Mapping[str, Any]
    seed: int
    episodes: Sequence[EpisodeRow]

    @property
    def scored(self) -> list[EpisodeRow]:
        return [episode for episode in self.episodes if not episode.discarded]


class Group(NamedTuple):
    world: str
    label: str
    runs: list[RunResult]

    def each_run(self, measure: str) -> Floats:
        runs = (run.scored for run in self.runs)
        return np.array([np.mean([MEASURES[measure](e) for e in run]) for run in runs if run])


class SummaryRow(NamedTuple):
    world: str
    label: str
    runs: int
    measure: str
    mean: float
    low: float | None
    high: float | None
    baseline: str | None
    p_value: float | None


def read_groups(database: sqlite3.Connection, ids: Iterable[int]) -> list[Group]:
    """By world, in order of appearance. Trials of an edited experiment are never mixed."""
    groups: dict[str, dict[tuple[str, str], Group]] = {}
    versions = Counter[tuple[str, str]]()
    for id_ in ids:
        row = read_run_row(database, id_)
        world, label = json.loads(row["settings"])["name"], row["label"] or row["agent"]
        key = label, (row.get("trial") or "").rpartition(":")[0]
        if key not in groups.setdefault(world, {}):
            versions[world, label] += 1
            suffix = f" #{version}" if (version := versions[world, label]) > 1 else ""
            groups[world][key] = Group(world, label + suffix, [])
        own = row["agent"], json.loads(row["agent_settings"]), row["seed"]
        groups[world][key].runs.append(RunResult(id_, *own, read_episodes(database, id_)))
    return [group for world in groups.values() for group in world.values()]


def episode_table(groups: Sequence[Group]) -> Table:
    """A row for each episode, with a column for each setting that differs within an agent."""
    values: dict[tuple[str, str], set[str]] = {}
    for run in (run for group in groups for run in group.runs):
        for key, value in run.settings.items():
            values.setdefault((run.agent, key), set()).add(json.dumps(value))
    varied = sorted({key for (_, key), seen in values.items() if len(seen) > 1})
    columns = ["world", "label", "agent", "seed", "run", *EpisodeRow._fields]
    return [*columns, *(f"agent.{key}" for key in varied)], [
        (world, label, run.agent, run.seed, run.id, *episode, *_cells(run.settings, varied))
        for world, label, runs in groups
        for run in runs
        for episode in run.episodes
    ]


def summary_table(groups: Sequence[Group]) -> Table:
    return SummaryRow._fields, list(summarize(groups))


def summarize(groups: Sequence[Group]) -> list[SummaryRow]:
    """In each world, every group is tested against the first. One run gives neither figure."""
    rows = []
    scored = (group for group in groups if any(run.scored for run in group.runs))
    for world, members in groupby(scored, lambda group: group.world):
        first, *others = in_world = list(members)
        for measure in MEASURES:
            base, *rest = values = [group.each_run(measure) for group in in_world]
            tested = {
                group.label: p_value(each, base)
                for group, each in zip(others, rest, strict=True)
                if min(len(each), len(base)) > 1
            }
            tested = dict(zip(tested, holm(list(tested.values())), strict=True))
            for (_, label, _), each in zip(in_world, values, strict=True):
                mean, low, high = (round(end, 6) for end in mean_of(each))
                ends = (low, high) if len(each) > 1 else (None, None)
                test = (first.label, round(tested[label], 6)) if label in tested else (None, None)
                rows.append(SummaryRow(world, label, len(each), measure, mean, *ends, *test))
    return rows


def _cells(settings: Mapping[str, Any], keys: Sequence[str]) -> list[object]:
    values = (settings.get(key) for key in keys)
    return [json.dumps(each) if isinstance(each, list | dict | bool) else each for each in values]
