"""Whether a camera's frames show that a move is over. They may be later than anyone knows."""

import math
from collections.abc import Sequence

from ramd.interfaces import Sighting
from ramd.world.pose import Pose, Tolerance, wrap

NOISE = Tolerance(0.001, math.radians(1.5))
UNMOVED = Tolerance(3 * NOISE.metres, 2 * NOISE.radians)
# A robot that is still going covers WINDOW of its way in WINDOW of its time, which is over DRIFT.
WINDOW, DRIFT = 0.15, 0.05
# A robot that seems not to have set off is believed only after this long.
PATIENCE_SECONDS = 1.5


def has_come_to_rest(
    before: Pose, seen: Sequence[Sighting], move_seconds: float, waited: float
) -> bool:
    """`seen` runs from the newest back. `waited` is how long the robot should have been still."""
    newest = seen[0]
    if UNMOVED.matches(before, newest.pose) and waited < PATIENCE_SECONDS:
        return False
    tolerance = Tolerance(
        max(NOISE.metres, DRIFT * before.distance_to(newest.pose)),
        max(NOISE.radians, DRIFT * abs(wrap(newest.pose.heading - before.heading))),
    )
    for back, oldest in enumerate(seen):
        if back >= 2 and newest.captured_at - oldest.captured_at >= WINDOW * move_seconds:
            # Not every frame: among many, noise would always find one that disagrees.
            return all(tolerance.matches(seen[n].pose, newest.pose) for n in (back // 2, back))
    return False
