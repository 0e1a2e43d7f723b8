"""Hold a speed along a line without stopping (thesis chapter 4). x is the distance."""

from collections.abc import Sequence
from dataclasses import dataclass

from ramd.world.arena import Arena
from ramd.world.pose import Pose
from ramd.world.steps import Move, Observation, Result
from ramd.world.tasks import Moment, Task, Verdict

# A robot that takes this many times too long has stalled, and gets to choose again.
SLOWEST = 5


@dataclass(frozen=True, kw_only=True)
class TrackTask(Task):
    """A step lasts from one location to the next, and an episode is a traversal."""

    kind = "track"
    rolls = True
    locations: int
    spacing: float
    goal_seconds: float  # For one location.
    tick_seconds: float = 0.1

    @property
    def highest_value(self) -> float:
        return 0

    def location(self, pose: Pose) -> int:
        """Counted from 0. It is `locations` once the robot is past the end."""
        return min(max(int((pose.x - self.start.x) / self.spacing), 0), self.locations)

    def middle_of(self, location: int) -> Pose:
        return self.start._replace(x=self.start.x + (location + 0.5) * self.spacing)

    def next_move(self, arena: Arena, action: Move, seen: Sequence[Observation]) -> Move | None:
        first, last = seen[0], seen[-1]
        has_passed = self.location(last.pose) > self.location(first.pose)
        has_stalled = last.time - first.time >= SLOWEST * self.goal_seconds
        if has_passed or has_stalled or self.ending_at(arena, last.pose):
            return None
        return action._replace(rolling=True)

    def ending_at(self, arena: Arena, pose: Pose) -> Result | None:
        is_past = self.location(pose) == self.locations
        return Result.GOAL if is_past else super().ending_at(arena, pose)

    def judge(self, arena: Arena, seen: Sequence[Observation], moment: Moment) -> Verdict:
        """Equation 4.1. No pose falls exactly on a mark, so the time is scaled to the spacing."""
        first, last = seen[0], seen[-1]
        if len(seen) > 2 and seen[1].time - first.time > self.tick_seconds:
            first = seen[1]  # Over a slow link, the action had not taken effect before then.
        result = self.ending_at(arena, last.pose)
        seconds = SLOWEST * self.goal_seconds
        if last.pose.x > first.pose.x and result is not Result.OUT_OF_BOUNDS:
            covered = (last.pose.x - first.pose.x) / self.spacing
            seconds = min((last.time - first.time) / covered, seconds)
        error = round(seconds / self.tick_seconds) - round(self.goal_seconds / self.tick_seconds)
        out_of_time = Result.TIMEOUT if moment.number >= self.max_steps else None
        return Verdict(float(-(error**2)), 0.0 if result else 1.0, result or out_of_time)
