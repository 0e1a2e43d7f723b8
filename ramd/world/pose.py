"""Where the robot is, and what a move did to it."""

import math
from typing import NamedTuple, Self


def wrap(angle: float) -> float:
    """The same angle, between -pi and pi."""
    return math.remainder(angle, math.tau)


class Pose(NamedTuple):
    x: float
    y: float
    heading: float

    def distance_to(self, other: "Pose") -> float:
        return math.hypot(other.x - self.x, other.y - self.y)

    def after(self, outcome: "Outcome") -> "Pose":
        """The thesis's next-state function: the outcome, relocated to this pose."""
        bearing = self.heading + outcome.direction
        return Pose(
            self.x + outcome.magnitude * math.cos(bearing),
            self.y + outcome.magnitude * math.sin(bearing),
            wrap(self.heading + outcome.turn),
        )


class Outcome(NamedTuple):
    """A displacement in the frame of the robot that made it (thesis section 3.2.2)."""

    magnitude: float
    direction: float
    turn: float

    @classmethod
    def between(cls, before: Pose, after: Pose) -> Self:
        bearing = math.atan2(after.y - before.y, after.x - before.x)
        return cls(
            before.distance_to(after),
            wrap(bearing - before.heading),
            wrap(after.heading - before.heading),
        )

    @property
    def offset(self) -> tuple[float, float, float]:
        """Metres ahead, metres to the left, and the turn: the form in which outcomes average."""
        magnitude, direction, turn = self
        return magnitude * math.cos(direction), magnitude * math.sin(direction), turn


class Tolerance(NamedTuple):
    """How far apart two poses may be and still count as the same."""

    metres: float
    radians: float

    def matches(self, one: Pose, other: Pose) -> bool:
        turn = abs(wrap(other.heading - one.heading))
        return one.distance_to(other) <= self.metres and turn <= self.radians
