"""An emulated hub. `ramd_lego_ble.bluez` puts it on the air.

A Boost hub announces its pair and refuses to make it again, and a Technic hub must be asked.
Feedback names no command, and a lost link does not stop the motors.
"""

import struct
from dataclasses import dataclass
from typing import Literal

from ramd.testing import EmulatedRobot, Simulation
from ramd_lego_ble import protocol
from ramd_lego_ble.hub import ATTACHED, PAIRED
from ramd_lego_ble.protocol import Kind, Progress, encode

DEGREES_A_SECOND = 1000
UNKNOWN_COMMAND, INVALID_USE = 0x05, 0x06
XL_MOTOR, LIGHT, LIGHT_PORT = 0x2F, 0x17, 0x32
VERSIONS = bytes([0, 0x10, 0, 0] * 2)

Model = Literal["boost", "early-boost", "technic"]


@dataclass
class Motor:
    kind: int
    speed: float = 0
    degrees: float = 0
    reports_degrees: bool = False


class EmulatedHub(EmulatedRobot):
    """Motor A is the left wheel, and motor B the right."""

    def __init__(self, simulation: Simulation, model: Model = "technic") -> None:
        super().__init__(simulation)
        self.is_boost, is_early = model != "technic", model == "early-boost"
        ports = protocol.EARLY_BOOST_PORTS if is_early else protocol.PORTS
        kind = protocol.BOOST_MOTOR if self.is_boost else XL_MOTOR
        self.wheels = Motor(kind), Motor(kind)
        self.motors = dict(zip((ports["A"], ports["B"]), self.wheels, strict=True))
        self.battery_percent = 80
        self.is_on = self.gives_feedback = self.obeys_moves = True
        self.received: list[bytes] = []
        self._pair = 0x39 if is_early else 0x10
        self._members = list(self.motors) if self.is_boost else []
        self._unread, self._seconds_left = b"", 0.0

    def greet(self) -> None:
        """What it says once notifications are enabled."""
        for port, motor in self.motors.items():
            self.send(encode(Kind.ATTACHMENT, port, ATTACHED, motor.kind, 0, *VERSIONS))
        self.send(encode(Kind.ATTACHMENT, LIGHT_PORT, ATTACHED, LIGHT, 0, *VERSIONS))
        self._announce_pair()

    def switch_off(self) -> None:
        self.send(encode(Kind.ACTION, protocol.SWITCHING_OFF))
        self.is_on = False

    def receive(self, data: bytes) -> None:
        messages, self._unread = protocol.split(self._unread + data)
        for kind, body in messages if self.is_on else ():
            self.received.append(bytes([kind]) + body)
            if code := self._obey(kind, body):
                self.send(encode(Kind.ERROR, kind, code))

    def tick(self, seconds: float) -> tuple[float, float]:
        if self._seconds_left > 0 and (self._seconds_left <= seconds or not self.is_on):
            self._end(Progress.COMPLETED)
        self._seconds_left -= seconds
        for wheel in self.wheels:
            wheel.degrees += wheel.speed * DEGREES_A_SECOND * seconds
        return self.wheels[0].speed, self.wheels[1].speed

    def _obey(self, kind: int, body: bytes) -> int | None:
        """Returns the code of any error."""
        match kind, list(body):
            case Kind.PROPERTY, [protocol.BATTERY, protocol.REQUEST]:
                self.send(
                    encode(Kind.PROPERTY, protocol.BATTERY, protocol.UPDATE, self.battery_percent)
                )
            case Kind.SELECT_MODE, [port, mode, _, _, _, _, _] if port in self.motors:
                self.motors[port].reports_degrees = mode == protocol.DEGREES_MODE
                self.send(encode(Kind.MODE_SELECTED, *body))
            case Kind.POLL, [port, 0] if port in self.motors:
                motor = self.motors[port]
                value = struct.pack("<i", round(motor.degrees)) if motor.reports_degrees else b"\0"
                self.send(encode(Kind.VALUE, port, *value))
            case Kind.PAIR, [1, first, second] if not self.is_boost:
                kinds = [self.motors[port].kind for port in {first, second} & self.motors.keys()]
                if self._members or len(kinds) != 2 or kinds[0] != kinds[1]:
                    return INVALID_USE
                self._members = [first, second]
                self._announce_pair()
            case Kind.OUTPUT, [self._pair, _, protocol.TIMED_PAIR, _, _, _, _, _, _, _] if (
                self._members
            ):
                self._start(*struct.unpack_from("<hbb", body, 3))
            case Kind.OUTPUT, [port, _, protocol.RAW_POWER, 0, protocol.BRAKE] if (
                port in self.motors
            ):
                self._end(Progress.DISCARDED)
                self._report(port, Progress.COMPLETED | Progress.IDLE)
            case Kind.OUTPUT | Kind.POLL | Kind.SELECT_MODE, _:
                return INVALID_USE
            case _:
                return UNKNOWN_COMMAND
        return None

    def _announce_pair(self) -> None:
        if self._members:
            kind = self.motors[self._members[0]].kind
            self.send(encode(Kind.ATTACHMENT, self._pair, PAIRED, kind, 0, *self._members))

    def _start(self, milliseconds: int, *speeds: int) -> None:
        if self.obeys_moves and milliseconds > 0:
            replaced = Progress.DISCARDED if self._seconds_left > 0 else Progress(0)
            self._report(self._pair, Progress.RUNNING | replaced)
            self._seconds_left = milliseconds / 1000
            for port, speed in zip(self._members, speeds, strict=True):
                self.motors[port].speed = speed / 100

    def _end(self, how: Progress) -> None:
        if self._seconds_left > 0:
            self._report(self._pair, how | Progress.IDLE)
        self._seconds_left = self.wheels[0].speed = self.wheels[1].speed = 0

    def _report(self, port: int, progress: Progress) -> None:
        if self.gives_feedback and self.is_on:
            self.send(encode(Kind.FEEDBACK, port, progress))
