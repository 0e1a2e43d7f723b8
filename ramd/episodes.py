"""The rules of a run, with no clock: counting steps, ending episodes, doubting measurements."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from ramd.world.pose import Pose, Tolerance
from ramd.world.steps import Episode, Observation, Result, Step
from ramd.world.tasks import Moment, Problem

STUCK_AFTER_MOVES = 20
MOST_JUMPS_IN_A_ROW = 10
# Twice the noise of the thesis's camera. It is measured from where the robot first stopped making
# progress, so that small true moves add up and are not mistaken for none.
NO_CHANGE = Tolerance(0.01, math.radians(3))


class Advance(NamedTuple):
    """What happened, to be journalled as one, and where that leaves the run."""

    progress: "Progress"
    step: Step | None
    episode: Episode | None
    battery_volts: float | None = None


class Progress(NamedTuple):
    """`steps` and `reward` belong to `episode`, the one that is under way or comes next."""

    last_episode: int | None = None  # None goes on until stopped.
    episode: int = 1
    steps: int = 0
    reward: float = 0.0
    arrived_at: int | None = None

    @property
    def is_complete(self) -> bool:
        return self.last_episode is not None and self.episode > self.last_episode

    def take(
        self, problem: Problem, action: str, seen: Sequence[Observation], is_exploring: bool = True
    ) -> Advance:
        number, before, after = self.steps + 1, seen[0].pose, seen[-1].pose
        moment = Moment(number, self.arrived_at, is_exploring)
        reward, discount, result, has_arrived = problem.task.judge(problem.arena, seen, moment)
        step = Step(self.episode, number, action, before, after, reward, discount, bool(result))
        arrived_at = self.arrived_at or (number if has_arrived else None)
        progress = self._replace(steps=number, reward=self.reward + reward, arrived_at=arrived_at)
        advance = progress.end(result) if result else Advance(progress, None, None)
        return advance._replace(step=step, battery_volts=seen[-1].senses.battery_volts)

    def end(self, result: Result) -> Advance:
        episode = Episode(self.episode, self.steps, round(self.reward, 9), result)
        return Advance(Progress(self.last_episode, self.episode + 1), None, episode)


@dataclass
class MotionCheck:
    """Watches moves for signs that the robot, or the view of it, is not what it seems."""

    max_move_metres: float
    _anchor: Pose | None = None
    _moves_in_place: int = 0
    _jumps: int = 0

    def believes(self, before: Pose, after: Pose) -> bool:
        """False for a jump: the robot was carried, pushed or mistaken for something else."""
        if before.distance_to(after) > self.max_move_metres:
            self._jumps += 1
            return False
        self._jumps = 0
        return True

    def count(self, before: Pose, after: Pose) -> None:
        self._anchor = self._anchor or before
        self._moves_in_place += 1
        if not NO_CHANGE.matches(self._anchor, after):
            self._anchor, self._moves_in_place = after, 0

    def complaint(self) -> str | None:
        """Why the run cannot usefully go on, if so."""
        if self._moves_in_place >= STUCK_AFTER_MOVES:
            return f"stuck: {STUCK_AFTER_MOVES} moves changed nothing; free the robot and resume"
        if self._jumps >= MOST_JUMPS_IN_A_ROW:
            return (
                f"jumping: {MOST_JUMPS_IN_A_ROW} moves in a row were longer than "
                "robot.max_move_metres; check that setting and the tracker"
            )
        return None
