"""Summaries of a run that stay small and quick, however long it is."""

import math
import sqlite3
from typing import Any

from ramd.journal.reading import find_runs
from ramd.journal.records import read_record, read_settings

MOST_POINTS, MOST_POSES = 400, 2000


def summarize_run(database: sqlite3.Connection, run: int) -> dict[str, Any]:
    """Its set-up and rewards. In a long run, each point is the mean of `per_point` episodes."""
    find_runs(database, [run])
    record, settings = read_record(database, run), read_settings(database, run)
    ended = record.progress.episode - 1
    per_point = max(-(-ended // MOST_POINTS), 1)
    points = database.execute(
        """SELECT max(episode), round(avg(reward), 4), round(avg(steps), 1),
            iif(min(result) = max(result), min(result), NULL)
        FROM episodes WHERE run = ? GROUP BY (episode - 1) / ? ORDER BY 1""",
        (run, per_point),
    )
    names = "episode", "reward", "steps", "result"
    return {
        "run": run,
        "arena": settings["arena"],
        "task": settings["task"] | ({"goal": record.goal._asdict()} if record.goal else {}),
        "radius": settings["robot"]["radius"],
        "episodes": ended + (record.progress.steps > 0),
        "per_point": per_point,
        "points": [dict(zip(names, row, strict=True)) for row in points],
    }


def trace_episode(database: sqlite3.Connection, run: int, episode: int) -> dict[str, Any]:
    """Where the robot began, and where each step took it: of a long episode, every so many."""
    find_runs(database, [run])
    key = run, episode
    [(steps, reward, result, discarded)] = database.execute(
        """SELECT count(*), total(reward),
            (SELECT result FROM episodes WHERE (run, episode) = (?1, ?2)),
            EXISTS (SELECT 1 FROM discards WHERE (run, episode) = (?1, ?2))
        FROM steps WHERE (run, episode) = (?1, ?2)""",
        key,
    )
    rows = database.execute(
        """SELECT 0, x, y, heading, NULL FROM steps WHERE (run, episode, step) = (?1, ?2, 1)
        UNION ALL SELECT step, next_x, next_y, next_heading, action FROM steps
            WHERE (run, episode) = (?1, ?2) AND (step % ?3 = 0 OR step = ?4)
        ORDER BY 1""",
        (*key, max(-(-steps // MOST_POSES), 1), steps),
    )
    poses = [[n, round(x, 4), round(y, 4), round(math.degrees(h), 1), a] for n, x, y, h, a in rows]
    return {"reward": reward, "result": result, "discarded": bool(discarded), "poses": poses}
