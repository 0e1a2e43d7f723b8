"""Read back what a run was, to resume it or to draw it."""

import io
import json
import sqlite3
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from ramd.episodes import Progress
from ramd.world.arena import Bounds
from ramd.world.tasks import Goal
from ramd.world.terrain import TerrainMap


class RunRecord(NamedTuple):
    """All that is needed, besides its steps, to take up a run again."""

    agent: str
    agent_settings: Mapping[str, Any]
    seed: int
    goal: Goal | None
    terrain: Mapping[str, TerrainMap]
    # The settings that give the steps their meaning, by key.
    meaning: Mapping[str, Any]
    progress: Progress
    label: str | None = None
    trial: str | None = None  # Its name within an experiment.
    from_runs: tuple[int, ...] = ()  # Whose experience it started with.


def read_run_row(database: sqlite3.Connection, run: int) -> dict[str, Any]:
    return _whole_row(database, "SELECT * FROM runs WHERE id = ?", run)


def read_record(database: sqlite3.Connection, run: int) -> RunRecord:
    row = read_run_row(database, run)
    goal = json.loads(row["goal"])
    return RunRecord(
        row["agent"],
        json.loads(row["agent_settings"]),
        row["seed"],
        goal and Goal(*goal),
        _terrain(database, run),
        json.loads(row["meaning"]),
        _progress(database, run, row["last_episode"]),
        row["label"],
        row.get("trial"),
        tuple(json.loads(row.get("from_runs") or "[]")),
    )


def read_settings(database: sqlite3.Connection, run: int) -> dict[str, Any]:
    return dict(json.loads(read_run_row(database, run)["settings"]))


def completed_trials(database: sqlite3.Connection) -> dict[str, int]:
    """The newest run of each trial that went on to its last episode."""
    return dict(
        database.execute(
            "SELECT trial, id FROM runs JOIN episodes ON (run, episode) = (id, last_episode)"
            " WHERE trial IS NOT NULL ORDER BY id"
        )
    )


def discarded_episodes(database: sqlite3.Connection, run: int) -> set[int]:
    return {
        each for (each,) in database.execute("SELECT episode FROM discards WHERE run = ?", (run,))
    }


def last_survey(database: sqlite3.Connection, run: int) -> int:
    query = "SELECT coalesce(max(survey), 0) FROM terrain WHERE run = ?"
    return int(database.execute(query, (run,)).fetchone()[0])


def _whole_row(database: sqlite3.Connection, query: str, *values: object) -> dict[str, Any]:
    """By name, since a reader cannot migrate a journal, and an older one lacks some columns."""
    cursor = database.execute(query, values)
    return dict(
        zip((column[0] for column in cursor.description), cursor.fetchone() or (), strict=False)
    )


def _progress(database: sqlite3.Connection, run: int, last_episode: int | None) -> Progress:
    query = "SELECT coalesce(max(episode), 0) + 1 FROM episodes WHERE run = ?"
    [(episode,)] = database.execute(query, (run,))
    steps = "FROM steps WHERE run = ? AND episode = ?"
    [(count, reward)] = database.execute(f"SELECT count(*), total(reward) {steps}", (run, episode))
    last = _whole_row(database, f"SELECT * {steps} ORDER BY step DESC LIMIT 1", run, episode)
    return Progress(last_episode, episode, count, reward, last.get("arrived_at"))


def _terrain(database: sqlite3.Connection, run: int) -> dict[str, TerrainMap]:
    rows = database.execute(
        "SELECT name, bounds, labels FROM terrain WHERE run = ? AND survey = ? ORDER BY rowid",
        (run, last_survey(database, run)),
    )
    maps = {}
    for name, bounds, packed in rows:
        arrays = dict(np.load(io.BytesIO(packed)))
        unknown = int(arrays["unknown"]) if "unknown" in arrays else None
        where = arrays["labels"], Bounds(*json.loads(bounds))
        maps[name] = TerrainMap(*where, unknown=unknown, looks=arrays.get("looks"))
    return maps
