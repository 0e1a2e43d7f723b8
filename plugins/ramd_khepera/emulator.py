"""An emulated Khepera.

It keeps the robot's traps: a speed runs for ever, a target is absolute and outlasts a change of
the counters, every move ramps, and a restart prints a banner.
"""

import math
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from ramd.testing import EmulatedRobot, Simulation
from ramd_khepera.protocol import ACCELERATION_UNIT, NEAREST, PULSE_METRES, SPEED_UNIT

BANNER = b"ROM of minirobot KHEPERA\r\nSerial Communication Protocol\r\n"
BITS_A_BYTE = 11
LONGEST_LINE = 200


@dataclass
class Wheel:
    count: float = 0
    speed: float = 0  # Pulses a second.
    target: int | None = None  # None under speed control.
    top_speed: int = 20
    acceleration: int = 64
    jammed: bool = False

    @property
    def is_on_target(self) -> bool:
        return self.target == self.count

    def advance(self, seconds: float) -> float:
        """Returns its speed."""
        if self.jammed:
            return 0
        if self.target is not None:
            ahead, rate = self.target - self.count, abs(self.acceleration) * ACCELERATION_UNIT
            limits = abs(self.top_speed) * SPEED_UNIT, math.sqrt(2 * rate * abs(ahead))
            self.speed = math.copysign(min(abs(self.speed) + rate * seconds, *limits), ahead)
            if abs(self.speed) * seconds >= abs(ahead):
                self.count, self.speed = self.target, 0
                return ahead / seconds
        self.count += self.speed * seconds
        return self.speed


class EmulatedKhepera(EmulatedRobot):
    """Its proximity sensors are the world's first eight."""

    def __init__(self, simulation: Simulation, baud: int = 9600) -> None:
        super().__init__(simulation)
        self.baud, self.byte_seconds = baud, BITS_A_BYTE / baud
        self._commands: dict[str, tuple[int, Callable[..., Iterable[object] | None]]] = {
            "B": (0, lambda: ["5.02", "5.01"]),
            "C": (2, lambda *targets: self._set(target=targets)),
            "D": (2, self._set_speeds),
            "E": (0, lambda: [round(wheel.speed / SPEED_UNIT) for wheel in self.wheels]),
            "G": (2, lambda *counts: self._set(count=counts)),
            "H": (0, lambda: [round(wheel.count) for wheel in self.wheels]),
            "J": (4, lambda *both: self._set(top_speed=both[::2], acceleration=both[1::2])),
            "K": (0, self._status),
            "N": (0, self._proximity),
        }
        self.restart()

    def restart(self) -> None:
        self.wheels, self._unread = (Wheel(), Wheel()), b""
        self.send(BANNER)

    def receive(self, data: bytes) -> None:
        *lines, rest = re.split(rb"[\r\n]", self._unread + data)
        self._unread = rest[-LONGEST_LINE:]
        for line in filter(None, lines):
            self.send(self._answer(line.decode("ascii", "replace")).encode() + b"\r\n")

    def tick(self, seconds: float) -> tuple[float, float]:
        scale = PULSE_METRES / self.simulation.world.robot.top_speed
        return self.wheels[0].advance(seconds) * scale, self.wheels[1].advance(seconds) * scale

    def _answer(self, line: str) -> str:
        letter, *words = line.split(",")
        if letter not in self._commands:
            return "Command not found"
        count, obey = self._commands[letter]
        if len(words) != count or not all(re.fullmatch(r"-?[0-9]{1,9}", word) for word in words):
            return "z,Protocol error"
        return ",".join([letter.lower(), *map(str, obey(*map(int, words)) or ())])

    def _set(self, **pairs: Iterable[int | None]) -> None:
        for name, pair in pairs.items():
            for wheel, value in zip(self.wheels, pair, strict=True):
                setattr(wheel, name, value)

    def _set_speeds(self, left: int, right: int) -> None:
        self._set(target=(None, None), speed=(left * SPEED_UNIT, right * SPEED_UNIT))

    def _status(self) -> list[int]:
        return [int(n) for w in self.wheels for n in (w.is_on_target, w.target is None, 0)]

    def _proximity(self) -> list[int]:
        return [round(near * NEAREST) for near in (*self.simulation.senses().proximity, *[0] * 8)][
            :8
        ]
