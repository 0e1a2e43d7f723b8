"""What is asked of the robot, what it reports, and the experience that results."""

from enum import StrEnum
from typing import NamedTuple

from ramd.world.pose import Outcome, Pose


class Move(NamedTuple):
    """Wheel speeds from -1 to 1, held for a bounded time, on behalf of the named action.

    A robot may acknowledge a `rolling` move as soon as it has begun, and let the next move take
    over without braking. If none comes, it still stops by itself when the time is up.
    """

    action: str
    left: float
    right: float
    seconds: float
    rolling: bool = False


class Senses(NamedTuple):
    """What a robot knows about itself. It leaves out whatever it cannot measure."""

    battery_volts: float | None = None
    battery_low: bool = False
    proximity: tuple[float, ...] = ()  # From 0 for nothing in range to 1 for touching.
    odometry: Pose | None = None
    battery_percent: int | None = None


class Observation(NamedTuple):
    """The robot as it was seen at the start of a step, or after one of the step's moves."""

    pose: Pose
    senses: Senses = Senses()
    time: float = 0.0
    move: Move | None = None


class Result(StrEnum):
    """How an episode ended. `TIMEOUT` only cuts it short: the last pose is not terminal."""

    GOAL = "goal"
    OUT_OF_BOUNDS = "out_of_bounds"
    TIMEOUT = "timeout"


class Step(NamedTuple):
    """One action from one seen pose to another. `episode` and `number` count from 1."""

    episode: int
    number: int
    action: str
    before: Pose
    after: Pose
    reward: float
    # What the task leaves of later rewards, before the agent's own discount: 0 when terminal.
    discount: float = 1.0
    is_last: bool = False  # Of its episode.

    @property
    def outcome(self) -> Outcome:
        return Outcome.between(self.before, self.after)

    @property
    def episodes_done(self) -> int:
        return self.episode - 1 + self.is_last


class Episode(NamedTuple):
    number: int
    steps: int
    reward: float
    result: Result
