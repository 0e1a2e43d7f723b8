"""Runs and steps as users see them, with angles in degrees."""

import math
import sqlite3
from collections.abc import Iterator
from typing import NamedTuple

from ramd.journal.schema import format_of
from ramd.world.errors import UserError
from ramd.world.pose import Outcome, Pose


class RunSummary(NamedTuple):
    run: int
    started_at: float
    finished: bool
    label: str | None
    agent: str
    seed: int
    episodes: int
    goals: int
    steps: int


class StepRow(NamedTuple):
    run: int
    episode: int
    step: int
    action: str
    reward: float
    x: float
    y: float
    heading_deg: float
    next_x: float
    next_y: float
    next_heading_deg: float
    magnitude: float
    direction_deg: float
    turn_deg: float
    result: str | None  # On an episode's last step.
    discarded: int
    time: float
    battery_volts: float | None
    agent: str
    label: str | None


def list_runs(database: sqlite3.Connection) -> list[RunSummary]:
    if format_of(database) == 0:
        return []
    rows = database.execute(
        """SELECT id, started_at, finished_at, label, agent, seed,
            (SELECT count(*) FROM episodes WHERE run = id),
            (SELECT count(*) FROM episodes WHERE run = id AND result = 'goal'),
            (SELECT count(*) FROM steps WHERE run = id)
        FROM runs ORDER BY id"""
    )
    return [RunSummary(row[0], row[1], row[2] is not None, *row[3:]) for row in rows]


def find_run(database: sqlite3.Connection, run: int | None) -> int:
    """The run's id if it exists, or for None the newest."""
    known = (
        [id_ for (id_,) in database.execute("SELECT id FROM runs")] if format_of(database) else []
    )
    if not known:
        raise UserError("the journal has no runs yet; start one first")
    if run is not None and run not in known:
        raise UserError(f"there is no run {run}; the newest is {max(known)}. See `ramd runs`")
    return int(max(known) if run is None else run)


def read_steps(database: sqlite3.Connection, run: int) -> Iterator[StepRow]:
    rows = database.execute(
        """SELECT s.run, s.episode, step, action, s.reward, x, y, heading, next_x, next_y,
            next_heading, iif(step = e.steps, result, NULL), d.episode IS NOT NULL, time,
            battery_volts, agent, label
        FROM steps s JOIN runs ON id = s.run
        LEFT JOIN episodes e ON (e.run, e.episode) = (s.run, s.episode)
        LEFT JOIN discards d ON (d.run, d.episode) = (s.run, s.episode)
        WHERE s.run = ? ORDER BY s.episode, step""",
        (run,),
    )
    degrees = math.degrees
    for row in rows:
        before, after = Pose(*row[5:8]), Pose(*row[8:11])
        magnitude, direction, turn = Outcome.between(before, after)
        yield StepRow._make(
            (
                *(*row[:7], degrees(before.heading), after.x, after.y, degrees(after.heading)),
                *(magnitude, degrees(direction), degrees(turn), *row[11:]),
            )
        )
