"""Write runs, and read them back to resume. Calls block, and must not overlap."""

import io
import json
import sqlite3
import time
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ramd import __version__
from ramd.episodes import Advance, Progress
from ramd.journal.schema import open_for_writing
from ramd.world.arena import Bounds
from ramd.world.tasks import Goal
from ramd.world.terrain import TerrainMap


class RunRecord(NamedTuple):
    """All that is needed, besides its steps, to take up a run again."""

    agent: str
    agent_settings: Mapping[str, Any]
    seed: int
    goal: Goal
    terrain: Mapping[str, TerrainMap]
    # The settings that give the steps their meaning, by key.
    meaning: Mapping[str, Any]
    progress: Progress


class Journal:
    def __init__(self, folder: Path) -> None:
        self._database = open_for_writing(folder)

    def close(self) -> None:
        # In WAL mode, a reader who may not write to the folder could not open the closed file.
        with suppress(sqlite3.OperationalError):
            self._database.execute("PRAGMA busy_timeout = 0")
            self._database.execute("PRAGMA journal_mode = DELETE")
        self._database.close()

    def begin(self, record: RunRecord, label: str | None, settings: Mapping[str, Any]) -> int:
        row = (
            *(time.time(), label, __version__, record.agent, json.dumps(record.agent_settings)),
            *(record.seed, record.progress.last_episode),
            *map(json.dumps, (record.goal, settings, record.meaning)),
        )
        with self._database:
            # Only after a `stop` that could not be written is there one left to finish.
            self._finish()
            [(run,)] = self._database.execute(
                "INSERT INTO runs VALUES (NULL, ?, NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?) RETURNING id",
                row,
            )
            self._add_terrain(run, record.terrain)
        return int(run)

    def record(self, run: int, advance: Advance, battery_volts: float | None) -> None:
        """A step, the episode that it ends and the run that it ends: all, or none."""
        with self._database:
            if step := advance.step:
                self._database.execute(
                    "INSERT INTO steps VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                    (
                        *(run, step.episode, step.number, step.action, *step.before, *step.after),
                        *(step.reward, step.discount, time.time(), battery_volts),
                    ),
                )
            if episode := advance.episode:
                self._database.execute(
                    "INSERT INTO episodes VALUES (?, ?, ?, ?, ?)", (run, *episode)
                )
            if advance.progress.is_complete:
                self._finish()

    def finish(self) -> None:
        with self._database:
            self._finish()

    def set_goal(self, run: int, goal: Goal) -> None:
        with self._database:
            self._database.execute("UPDATE runs SET goal = ? WHERE id = ?", (json.dumps(goal), run))

    def set_terrain(self, run: int, terrain: Mapping[str, TerrainMap]) -> None:
        with self._database:
            self._add_terrain(run, terrain)

    def discard(self, run: int, episode: int) -> None:
        with self._database:
            self._database.execute("INSERT OR IGNORE INTO discards VALUES (?, ?)", (run, episode))

    def discarded(self, run: int) -> set[int]:
        rows = self._database.execute("SELECT episode FROM discards WHERE run = ?", (run,))
        return {episode for (episode,) in rows}

    def unfinished(self) -> tuple[int, RunRecord] | None:
        row = self._database.execute(
            "SELECT id, agent, agent_settings, seed, goal, meaning, last_episode FROM runs"
            " WHERE finished_at IS NULL"
        ).fetchone()
        if row is None:
            return None
        run, agent, settings, seed, goal, meaning, last_episode = row
        return run, RunRecord(
            agent,
            json.loads(settings),
            seed,
            Goal(*json.loads(goal)),
            self._terrain(run),
            json.loads(meaning),
            self._progress(run, last_episode),
        )

    def _finish(self) -> None:
        query = "UPDATE runs SET finished_at = ? WHERE finished_at IS NULL"
        self._database.execute(query, (time.time(),))

    def _progress(self, run: int, last_episode: int | None) -> Progress:
        query = "SELECT coalesce(max(episode), 0) + 1 FROM episodes WHERE run = ?"
        [(episode,)] = self._database.execute(query, (run,))
        query = "SELECT count(*), total(reward) FROM steps WHERE run = ? AND episode = ?"
        [(steps, reward)] = self._database.execute(query, (run, episode))
        return Progress(last_episode, episode, steps, reward)

    def _last_survey(self, run: int) -> int:
        query = "SELECT coalesce(max(survey), 0) FROM terrain WHERE run = ?"
        return int(self._database.execute(query, (run,)).fetchone()[0])

    def _add_terrain(self, run: int, terrain: Mapping[str, TerrainMap]) -> None:
        survey = self._last_survey(run) + 1
        for name, each in terrain.items():
            np.savez_compressed(labels := io.BytesIO(), labels=each.labels)
            row = run, survey, name, json.dumps(each.bounds), labels.getvalue()
            self._database.execute("INSERT INTO terrain VALUES (?, ?, ?, ?, ?)", row)

    def _terrain(self, run: int) -> dict[str, TerrainMap]:
        rows = self._database.execute(
            "SELECT name, bounds, labels FROM terrain WHERE run = ? AND survey = ? ORDER BY rowid",
            (run, self._last_survey(run)),
        )
        return {
            name: TerrainMap(np.load(io.BytesIO(labels))["labels"], Bounds(*json.loads(bounds)))
            for name, bounds, labels in rows
        }
