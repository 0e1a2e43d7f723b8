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
                "SELECT * FROM steps WHERE run = ? AND (episode, step) > (?, ?)"
                " AND (episode, step) <= (?, ?) ORDER BY episode, step LIMIT ?",
                (run, *last, up_to.episode, up_to.steps, BATCH),
            ).fetchall()
        if not rows:
            return
        last = rows[-1][1:3]
        kept = (row for row in rows if row[1] not in discarded)
        if steps := [Step._make((*r[1:4], Pose(*r[4:7]), Pose(*r[7:10]), *r[10:12])) for r in kept]:
            yield steps
