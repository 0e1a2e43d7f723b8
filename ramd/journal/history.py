"""Steps for an agent to learn: its own run's, and the moves of other runs."""

import sqlite3
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ramd.episodes import Progress
from ramd.journal.reading import find_runs
from ramd.journal.records import read_record, read_settings
from ramd.journal.schema import read_only
from ramd.world.errors import UserError
from ramd.world.pose import Pose
from ramd.world.steps import Move, Step
from ramd.world.tasks import Problem
from ramd.world.terrain import NO_MATCH, TerrainMap

BATCH = 500
MOST_RECALLED = 3000  # The latest moves of each run. Older ones add nothing that has not drifted.


class Lesson(NamedTuple):
    steps: Sequence[Step]
    terrain: Mapping[str, TerrainMap] | None = None  # Given for another run's.


def read_history(
    folder: Path, run: int, up_to: Progress, discarded: Collection[int], latest: int | None = None
) -> Iterator[list[Step]]:
    """In order, and in batches that each have their own connection.

    So a long run takes little memory, any thread may read on, and the daemon can write meanwhile.
    Given `latest`, it reads that many, and the first batch, in which most floors were tried.
    """
    last = 0, 0
    with read_only(folder) as database:
        skip_to = database.execute(
            """SELECT episode, step FROM steps WHERE run = ? AND (episode, step) <= (?, ?)
            ORDER BY episode DESC, step DESC LIMIT ? OFFSET ?""",
            (run, up_to.episode, up_to.steps, latest is not None, latest or 0),
        ).fetchone()
    while True:
        with read_only(folder) as database:
            rows = database.execute(
                """SELECT s.episode, step, action, x, y, heading, next_x, next_y, next_heading,
                    s.reward, discount, step IS e.steps
                FROM steps s LEFT JOIN episodes e ON (e.run, e.episode) = (s.run, s.episode)
                WHERE s.run = ? AND (s.episode, step) > (?, ?) AND (s.episode, step) <= (?, ?)
                ORDER BY s.episode, step LIMIT ?""",
                (run, *last, up_to.episode, up_to.steps, BATCH),
            ).fetchall()
        if not rows:
            return
        last = max(rows[-1][:2], skip_to or last)
        kept = (row for row in rows if row[0] not in discarded)
        if steps := [Step._make((*r[:3], Pose(*r[3:6]), Pose(*r[6:9]), *r[9:])) for r in kept]:
            yield steps


def recollect(folder: Path, runs: Iterable[int], problem: Problem) -> Iterator[Lesson]:
    """The single moves of these runs, driving home included, as far as they bear on `problem`."""
    for run in runs:
        with read_only(folder) as database:
            steps, old = _moves(database, run, problem), read_record(database, run).terrain
        terrain = {}
        for name, new in problem.terrain.items():
            # With one classifier on either side, its name does not matter.
            same = (
                next(iter(old.values())) if len(old) == len(problem.terrain) == 1 else old.get(name)
            )
            nothing = TerrainMap(np.full((1, 1), NO_MATCH, np.uint16), new.bounds)
            terrain[name] = same.matched_to(new) if same else nothing
        if steps:
            yield Lesson(steps, terrain)


def require_usable(folder: Path, runs: Sequence[int], problem: Problem) -> None:
    with read_only(folder) as database:
        for run in find_runs(database, runs) if runs else ():
            if not _moves(database, run, problem):
                raise UserError(f"run {run} has no moves of the actions as they are now")


def _moves(database: sqlite3.Connection, run: int, problem: Problem) -> list[Step]:
    settings = read_settings(database, run)
    then = (Move(name, **move) for name, move in settings["actions"].items())
    unchanged = {move.action for move in then if problem.actions.get(move.action) == move}
    poses = "action, x, y, heading, next_x, next_y, next_heading"
    # In the other tasks, a step is not one move.
    rows = database.execute(
        f"""SELECT episode, step, {poses} FROM steps WHERE run = ?1 AND ?2
            AND episode NOT IN (SELECT episode FROM discards WHERE run = ?1)
        UNION ALL SELECT episode, move - 1e9, {poses} FROM homing WHERE run = ?1
        ORDER BY 1 DESC, 2 DESC LIMIT ?3""",
        (run, settings["task"]["kind"] == "goal", MOST_RECALLED),
    ).fetchall()
    kept = (row for row in reversed(rows) if row[2] in unchanged)
    return [Step(r[0], n, r[2], Pose(*r[3:6]), Pose(*r[6:9]), 0) for n, r in enumerate(kept, 1)]
