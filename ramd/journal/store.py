"""Write runs. Calls block, and must not overlap."""

import io
import json
import sqlite3
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from ramd import __version__
from ramd.episodes import Advance, Progress
from ramd.journal.records import (
    RunRecord,
    completed_trials,
    discarded_episodes,
    last_survey,
    read_record,
    read_settings,
)
from ramd.journal.schema import open_for_writing
from ramd.world.steps import Step
from ramd.world.tasks import Goal
from ramd.world.terrain import TerrainMap


class Journal:
    def __init__(self, folder: Path) -> None:
        self._database = open_for_writing(folder)

    def close(self) -> None:
        # In WAL mode, a reader who may not write to the folder could not open the closed file.
        with suppress(sqlite3.OperationalError):
            self._database.execute("PRAGMA busy_timeout = 0")
            self._database.execute("PRAGMA journal_mode = DELETE")
        self._database.close()

    def begin(
        self, record: RunRecord, settings: Mapping[str, Any], later: Sequence[RunRecord] = ()
    ) -> int:
        """Begin a run. The `later` ones wait in the queue, and will take over its goal and maps."""
        with self._transaction():
            # Only after a `stop` that could not be written is there one left to finish.
            self._finish()
            self._database.execute("DELETE FROM queue")
            self._database.executemany(
                "INSERT INTO queue VALUES (NULL, ?, ?, ?, ?, ?, ?)", map(_own_columns, later)
            )
            return self._add_run(record, json.dumps(settings))

    def record(self, run: int, advance: Advance) -> tuple[int, RunRecord] | None:
        """A step, the episode and run that it ends, and the next run's start: all, or none.

        Returns that next run, if one came off the queue.
        """
        if not advance.episode:
            # A lone statement is its own transaction, and needs no GIL until it is on disk.
            self._add_advance(run, advance)
            return None
        with self._transaction():
            self._add_advance(run, advance)
            return self._move_on(run) if advance.progress.is_complete else None

    def record_homing(self, run: int, step: Step, battery_volts: float | None) -> None:
        """A move on the way to `step.episode`. It is numbered on from those before a restart."""
        with self._transaction():
            self._database.execute(
                "INSERT INTO homing SELECT ?1, ?2, count(*) + 1, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10,"
                " ?11 FROM homing WHERE (run, episode) = (?1, ?2)",
                (
                    run,
                    step.episode,
                    step.action,
                    *step.before,
                    *step.after,
                    time.time(),
                    battery_volts,
                ),
            )

    def add_whole(
        self, record: RunRecord, settings: Mapping[str, Any], advances: Iterable[Advance]
    ) -> None:
        """A run that was made elsewhere, in one transaction."""
        with self._transaction():
            run = self._add_run(record, json.dumps(settings))
            for advance in advances:
                self._add_advance(run, advance)
            self._finish()

    def finish(self) -> None:
        """End the run, and drop those that were to follow it."""
        with self._transaction():
            self._finish()
            self._database.execute("DELETE FROM queue")

    def queued(self) -> int:
        return int(self._database.execute("SELECT count(*) FROM queue").fetchone()[0])

    def completed_trials(self) -> dict[str, int]:
        return completed_trials(self._database)

    def set_goal(self, run: int, goal: Goal) -> None:
        with self._transaction():
            self._database.execute("UPDATE runs SET goal = ? WHERE id = ?", (json.dumps(goal), run))

    def set_terrain(self, run: int, terrain: Mapping[str, TerrainMap]) -> None:
        with self._transaction():
            self._add_terrain(run, terrain)

    def discard(self, run: int, episode: int) -> None:
        with self._transaction():
            self._database.execute("INSERT OR IGNORE INTO discards VALUES (?, ?)", (run, episode))

    def discarded(self, run: int) -> set[int]:
        return discarded_episodes(self._database, run)

    def unfinished(self) -> tuple[int, RunRecord] | None:
        row = self._database.execute("SELECT id FROM runs WHERE finished_at IS NULL").fetchone()
        return (row[0], read_record(self._database, row[0])) if row else None

    @contextmanager
    def _transaction(self) -> Iterator[None]:
        with self._database:
            self._database.execute("BEGIN")
            yield

    def _move_on(self, run: int) -> tuple[int, RunRecord] | None:
        self._finish()
        rows = self._database.execute(
            "DELETE FROM queue WHERE place = (SELECT min(place) FROM queue)"
            " RETURNING agent, agent_settings, seed, last_episode, label, trial"
        ).fetchall()
        if not rows:
            return None
        agent, own, seed, episodes, label, trial = rows[0]
        last = read_record(self._database, run)
        shared = last.goal, last.terrain, last.meaning
        record = RunRecord(agent, json.loads(own), seed, *shared, Progress(episodes), label, trial)
        return self._add_run(record, json.dumps(read_settings(self._database, run))), record

    def _add_run(self, record: RunRecord, settings: str) -> int:
        [(run,)] = self._database.execute(
            """INSERT INTO runs (started_at, version, goal, settings, meaning, from_runs,
                agent, agent_settings, seed, last_episode, label, trial)
            VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?) RETURNING id""",
            (
                *(time.time(), __version__, json.dumps(record.goal), settings),
                *(json.dumps(record.meaning), json.dumps(record.from_runs), *_own_columns(record)),
            ),
        )
        self._add_terrain(run, record.terrain)
        return int(run)

    def _add_advance(self, run: int, advance: Advance) -> None:
        if step := advance.step:
            self._database.execute(
                "INSERT INTO steps VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                (
                    *(run, step.episode, step.number, step.action, *step.before, *step.after),
                    *(step.reward, step.discount, time.time(), advance.battery_volts),
                    advance.progress.arrived_at,
                ),
            )
        if episode := advance.episode:
            self._database.execute("INSERT INTO episodes VALUES (?, ?, ?, ?, ?)", (run, *episode))

    def _finish(self) -> None:
        query = "UPDATE runs SET finished_at = ? WHERE finished_at IS NULL"
        self._database.execute(query, (time.time(),))

    def _add_terrain(self, run: int, terrain: Mapping[str, TerrainMap]) -> None:
        survey = last_survey(self._database, run) + 1
        for name, each in terrain.items():
            row = run, survey, name, json.dumps(each.bounds), _packed(each)
            self._database.execute("INSERT INTO terrain VALUES (?, ?, ?, ?, ?)", row)


@lru_cache(maxsize=32)  # The runs of an experiment share their maps.
def _packed(terrain: TerrainMap) -> bytes:
    parts = {"labels": terrain.labels, "unknown": terrain.unknown, "looks": terrain.looks}
    arrays: dict[str, Any] = {name: part for name, part in parts.items() if part is not None}
    np.savez_compressed(file := io.BytesIO(), **arrays)
    return file.getvalue()


def _own_columns(record: RunRecord) -> tuple[object, ...]:
    settings, episodes = json.dumps(record.agent_settings), record.progress.last_episode
    return record.agent, settings, record.seed, episodes, record.label, record.trial
