"""From a journal's runs to a folder of tables and plots."""

import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain, groupby
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ramd.config.tables import ArenaTable
from ramd.config.tasks import MoveTable, task_table
from ramd.experiments.results import Group, episode_table, summary_table
from ramd.experiments.statistics import cumulative_band
from ramd.interfaces.agents import planned
from ramd.interfaces.insight import Explained, Values
from ramd.journal.export import write_csv
from ramd.journal.history import read_history, recollect
from ramd.journal.records import discarded_episodes, read_record, read_settings
from ramd.journal.schema import read_only
from ramd.plots.arena import draw_paths, draw_values
from ramd.plots.learning import draw_tree, plot_fans, plot_rewards
from ramd.plots.sheets import panels
from ramd.registry import AGENTS, make_agent
from ramd.world.arena import Floats
from ramd.world.errors import UserError
from ramd.world.steps import Step
from ramd.world.tasks import Problem, aiming_at
from ramd.world.terrain import TerrainMap

MOST_CURVES, MOST_PORTRAITS, MOST_STEPS = 20, 12, 20_000


class Portrait(NamedTuple):
    """One run, and what a fresh agent makes of it."""

    problem: Problem
    terrain: TerrainMap
    steps: list[Step]
    values: Values | None = None
    tree: Floats | None = None


def write_report(folder: Path, groups: Sequence[Group], out: Path, suffix: str) -> list[Path]:
    """`folder` holds the journal. Returns the files that were written."""
    out.mkdir(parents=True, exist_ok=True)
    written = []
    for name, tabulate in ("episodes", episode_table), ("summary", summary_table):
        written.append(out / f"{name}.csv")
        with written[-1].open("w", encoding="utf-8", newline="") as file:
            write_csv(*tabulate(groups), file)
    for world, members in groupby(groups, lambda group: group.world):
        written += _plot_world(folder, list(members), out / f"{_slug(world)}.{suffix}")
    return written


def _plot_world(folder: Path, groups: Sequence[Group], base: Path) -> Iterator[Path]:
    def file(kind: str) -> Path:
        return base.with_stem(f"{base.stem}-{kind}")

    rewards = {g.label: [[e.reward for e in run.scored] for run in g.runs] for g in groups}
    bands = {label: cumulative_band(runs) for label, runs in rewards.items() if any(runs)}
    if bands:
        plot_rewards(file("reward"), groups[0].world, dict(list(bands.items())[:MOST_CURVES]))
        yield file("reward")

    portraits = _portraits(folder, groups[:MOST_PORTRAITS])
    if not portraits:
        return
    bounds = next(iter(portraits.values())).problem.arena.bounds
    aspect = bounds.height / bounds.width
    with panels(file("paths"), list(portraits), aspect) as grid:
        for axes, each in zip(grid, portraits.values(), strict=True):
            draw_paths(axes, each.problem, each.terrain, each.steps)
    yield file("paths")
    if valued := {n: (p.problem, p.values) for n, p in portraits.items() if p.values is not None}:
        with panels(file("values"), list(valued), aspect) as grid:
            for axes, (problem, values) in zip(grid, valued.values(), strict=True):
                draw_values(axes, problem, values)
        yield file("values")
    if trees := {title: p.tree for title, p in portraits.items() if p.tree is not None}:
        with panels(file("clusters"), list(trees), 0.7) as grid:
            for axes, tree in zip(grid, trees.values(), strict=True):
                draw_tree(axes, tree)
        yield file("clusters")
    for title, each in portraits.items():
        if not each.problem.task.rolls:
            plot_fans(path := file(f"outcomes-{_slug(title)}"), title, each.terrain, each.steps)
            yield path


def _portraits(folder: Path, groups: Sequence[Group]) -> Mapping[str, Portrait]:
    """Each group's first run that has any steps."""
    portraits = {}
    for group in groups:
        for run in group.runs:
            if (portrait := _portrait(folder, run.id)).steps:
                portraits[f"{group.label} (run {run.id})"] = portrait
                break
    return portraits


def _portrait(folder: Path, run: int) -> Portrait:
    with read_only(folder) as database:
        record, settings = read_record(database, run), read_settings(database, run)
        discarded = discarded_episodes(database, run)
    arena = ArenaTable(**settings["arena"]).build(settings["robot"]["max_move_metres"])
    task = task_table(settings["task"])
    actions = task.open_actions({n: MoveTable(**move) for n, move in settings["actions"].items()})
    problem = Problem(task.build(), arena, record.terrain, actions)
    problem = aiming_at(record.goal, problem)
    used = record.agent_settings.get("classifiers") or record.terrain
    terrain = TerrainMap.combined([m for n, m in record.terrain.items() if n in used], arena.bounds)
    history = read_history(folder, run, record.progress, discarded, MOST_STEPS)
    steps = list(chain.from_iterable(history))
    try:
        choice = AGENTS.choose(record.agent, record.agent_settings, "agent")
        agent = make_agent(choice, problem, record.seed)
    except UserError:  # Its plugin is not on this computer, which costs only its own pictures.
        return Portrait(problem, terrain, steps)
    for earlier, maps in recollect(folder, record.from_runs, problem):
        agent.recall(earlier, maps or {})
    agent.learn(steps)
    policy = planned(agent, problem)
    values = policy.value_table() if isinstance(policy, Explained) else None
    tree = agent.report().facts.get("tree")
    return Portrait(problem, terrain, steps, values, np.array(tree) if tree else None)


def _slug(text: str) -> str:
    """Fit for a file's name. A title keeps its end, where its run's number makes it unique."""
    slug = re.sub(r"\W+", "-", text).strip("-")
    return slug if len(slug) <= 40 else f"{slug[:28]}-{slug[-11:]}"
