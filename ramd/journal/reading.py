"""Runs and steps as users see them, with angles in degrees."""

import math
import sqlite3
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ramd.journal.schema import format_of
from ramd.world.errors import UserError, suggest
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


class EpisodeRow(NamedTuple):
    episode: int
    steps: int
    reward: float
    result: str
    discarded: int
    battery_volts: float | None  # At its end.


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


HOMING_COLUMNS = (
    "run",
    "episode",
    "move",
    "action",
    *StepRow._fields[5:11],
    "time",
    "battery_volts",
)


def list_runs(
    database: sqlite3.Connection, before: int | None = None, most: int = -1
) -> list[RunSummary]:
    """Oldest first. With `most`, only the last so many."""
    if format_of(database) == 0:
        return []
    rows = database.execute(
        """SELECT id, started_at, finished_at, label, agent, seed, count(episode),
            count(*) FILTER (WHERE result = 'goal'),
            coalesce(sum(steps), 0) + (
                SELECT count(*) FROM steps WHERE run = id
                AND episode > (SELECT coalesce(max(episode), 0) FROM episodes WHERE run = id)
            )
        FROM runs LEFT JOIN episodes ON run = id
        WHERE id IN (SELECT id FROM runs WHERE ?1 IS NULL OR id < ?1 ORDER BY id DESC LIMIT ?2)
        GROUP BY id ORDER BY id""",
        (before, most),
    )
    return [RunSummary(row[0], row[1], row[2] is not None, *row[3:]) for row in rows]


def find_runs(
    database: sqlite3.Connection, ids: Sequence[int] = (), labels: Sequence[str] = ()
) -> list[int]:
    """The runs with any of these ids or labels, or with neither given, all of them."""
    query = "SELECT id, coalesce(label, agent) FROM runs ORDER BY id"
    known: dict[int, str] = dict(database.execute(query)) if format_of(database) else {}
    if not known:
        raise UserError("the journal has no runs yet; start one first")
    for run in set(ids) - known.keys():
        raise UserError(f"there is no run {run}; the newest is {max(known)}. See `ramd runs`")
    for label in set(labels) - set(known.values()):
        raise UserError(f"no run has the label {label!r}; {suggest(label, set(known.values()))}")
    return [run for run in known if run in ids or known[run] in labels or not (ids or labels)]


def read_episodes(database: sqlite3.Connection, run: int) -> list[EpisodeRow]:
    rows = database.execute(
        """SELECT e.episode, steps, e.reward, result, d.episode IS NOT NULL, s.battery_volts
        FROM episodes e
        LEFT JOIN discards d ON (d.run, d.episode) = (e.run, e.episode)
        LEFT JOIN steps s ON (s.run, s.episode, s.step) = (e.run, e.episode, e.steps)
        WHERE e.run = ? ORDER BY e.episode""",
        (run,),
    )
    return list(map(EpisodeRow._make, rows))


def read_homing(database: sqlite3.Connection, run: int) -> Iterator[tuple[object, ...]]:
    """Rows of `HOMING_COLUMNS`."""
    if format_of(database) > 1:
        for row in database.execute("SELECT * FROM homing WHERE run = ? ORDER BY 2, 3", (run,)):
            yield (*row[:6], math.degrees(row[6]), *row[7:9], math.degrees(row[9]), *row[10:])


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
