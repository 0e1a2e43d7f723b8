"""A run's steps, for an agent to learn."""

from collections.abc import Collection, Iterator
from pathlib import Path

from ramd.episodes import Progress
from ramd.journal.schema import read_only
from ramd.world.pose import Pose
from ramd.world.steps import Step

BATCH = 2000


def read_history(
    folder: Path, run: int, up_to: Progress, discarded: Collection[int]
) -> Iterator[list[Step]]:
    """In order, and in batches that each have their own connection.

    So a long run takes little memory, any thread may read on, and the daemon can write meanwhile.
    """
    last = 0, 0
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
        last = rows[-1][:2]
        kept = (row for row in rows if row[0] not in discarded)
        if steps := [Step._make((*r[:3], Pose(*r[3:6]), Pose(*r[6:9]), *r[9:])) for r in kept]:
            yield steps
