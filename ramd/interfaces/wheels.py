"""What drivers of wheeled robots share."""

from collections import Counter
from typing import Literal

from pydantic import field_validator

from ramd.interfaces.devices import JamError
from ramd.interfaces.settings import Settings
from ramd.world.steps import Move

# A robot that bumps into a wall stalls too, and its reflex must get the chance to back away.
STALLS_IN_A_JAM = 3
STALLED_SHARE = 0.1
# In encoder counts. A shorter move could be lost in the gears' play.
SHORTEST_TELLING_MOVE = 30


class WheelSettings(Settings):
    reversed: bool | Literal["left", "right"] = False  # The motors that face backwards.

    @field_validator("reversed", mode="before")
    @classmethod
    def _names_motors(cls, value: object) -> object:
        if value not in (True, False, "left", "right"):
            raise ValueError('should be "left", "right", true for both motors, or false')
        return value

    def speeds(self, move: Move) -> tuple[float, float]:
        """For the left and the right motor."""
        left = -move.left if self.reversed in (True, "left") else move.left
        return left, -move.right if self.reversed in (True, "right") else move.right


class JamWatch:
    """Tells a jammed wheel from a bump, by its encoder."""

    def __init__(self) -> None:
        self._stalls = Counter[str]()

    def note(self, motor: str, asked: float, turned: float) -> None:
        """Call it for each motor after each move, with both in encoder counts."""
        if abs(asked) >= SHORTEST_TELLING_MOVE:
            has_stalled = abs(turned) < STALLED_SHARE * abs(asked)
            self._stalls[motor] = self._stalls[motor] + 1 if has_stalled else 0
            if self._stalls[motor] >= STALLS_IN_A_JAM:
                raise JamError(f"{motor} does not turn; free its wheel, or plug it in")
