"""The Khepera's lines of text, and the numbers of a move, as pure functions."""

import math
import re
from typing import Literal, NamedTuple

from ramd.plugin import DeviceError

PULSE_METRES = 0.001 / 12
SPEED_UNIT = 100  # Pulses a second.
ACCELERATION_UNIT = 37.5  # Pulses a second, each second.
NEAREST = 1023
Baud = Literal[9600, 19200, 38400, 57600, 115200]

VERSIONS = re.compile(rb"b,[0-9.]+,[0-9.]+\r?\n")
_BANNER = re.compile(r"ROM of minirobot|Serial Communication Protocol")
_REFUSAL = re.compile(r"Command not found|^z\b")
_VALUES = {"h": 2, "k": 6, "n": 8}  # In each reply that has any.
_NUMBER = r",-?[0-9]{1,10}"


class Travel(NamedTuple):
    """One wheel's part in a position move, in the robot's units."""

    pulses: int
    speed: int
    acceleration: int

    @property
    def seconds(self) -> float:
        """At most: cruising all the way, and the time that is lost in the two ramps."""
        speed = self.speed * SPEED_UNIT
        return abs(self.pulses) / speed + speed / (self.acceleration * ACCELERATION_UNIT)


def travels(
    speeds: tuple[float, float], seconds: float, top: int, acceleration: int
) -> list[Travel]:
    """As far as those speeds would go in that time. Both wheels ramp together, to keep the arc."""
    tops = [max(math.ceil(abs(speed) * top), 1) for speed in speeds]
    return [
        Travel(
            round(speed * top * SPEED_UNIT * seconds),
            own,
            math.ceil(acceleration * own / max(tops)),
        )
        for speed, own in zip(speeds, tops, strict=True)
    ]


def command(letter: str, *values: int) -> bytes:
    return ",".join([letter, *map(str, values)]).encode() + b"\n"


def reply_to(letter: str, line: str) -> list[int] | None:
    """The values in this line, or None if it answers some other command."""
    if _BANNER.search(line):
        raise DeviceError("the Khepera has restarted; if that repeats, charge its battery")
    if _REFUSAL.search(line):
        raise DeviceError(f"the Khepera refused a command: {line[:40]!r}")
    letter = letter.lower()
    if not line.startswith(letter):
        return None
    if not re.fullmatch(f"{letter}(?:{_NUMBER}){{{_VALUES.get(letter, 0)}}}", line):
        raise DeviceError(f"the Khepera's reply is garbled: {line[:40]!r}")
    return [int(value) for value in line.split(",")[1:]]
