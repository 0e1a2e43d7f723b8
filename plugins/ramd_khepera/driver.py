"""A Khepera as a differential drive.

Its speed command runs for ever, and it has no watchdog. Only a position move ends by itself, so
each move is sent as the distance that each wheel would cover in its time.
"""

import threading
import time
from contextlib import closing
from typing import get_args

from pydantic import Field

from ramd.plugin import (
    BlockingRobot,
    DeviceError,
    Host,
    JamWatch,
    Move,
    Senses,
    SerialPort,
    Settings,
)
from ramd_khepera import protocol

REPLY_SECONDS = 0.5
MOST_STRAY_LINES = 1000  # Each stop leaves one.
POLL_SECONDS = 0.02
SETTLING_SECONDS = 0.15  # For the position controller, after its profile has ended.


class KheperaSettings(Settings):
    port: str = "/dev/ttyUSB0"
    baud: protocol.Baud = 9600
    top_speed: int = Field(10, ge=1, le=127)  # In units of 8.3 mm/s.
    acceleration: int = Field(64, ge=1, le=255)  # In units of 3.1 mm/s each second.


class KheperaRobot(BlockingRobot):
    settings_type = KheperaSettings
    motion_keys = "top_speed", "acceleration"

    def __init__(self, settings: KheperaSettings, host: Host) -> None:
        self._settings = settings
        self._port = SerialPort(settings.port, settings.baud, stop_bits=2)
        self._asking = threading.Lock()
        self._jams = JamWatch()

    def longest_seconds(self, move: Move) -> float:
        return max(travel.seconds for travel in self._travels(move)) + SETTLING_SECONDS

    def connect(self) -> None:
        self._port.open()
        if _answers(self._port):
            return
        self._port.close()
        others = (baud for baud in get_args(protocol.Baud) if baud != self._port.baud)
        if baud := next(filter(self._answers_at, others), None):
            raise DeviceError(f"the Khepera answers at {baud} baud; set robot.baud = {baud}")
        raise DeviceError(
            f"no Khepera answers on {self._port.path} at any baud rate; switch it on, in one of "
            "its serial modes, and check the cable"
        )

    def disconnect(self) -> None:
        self._port.close()

    def start(self, move: Move) -> None:
        left, right = self._travels(move)
        # Under position control, zeroing the counters would send it off to the last target again.
        self._ask("D", 0, 0)
        # Replies have no checksum, so a target is never worked out from a counter that was read.
        self._ask("G", 0, 0)
        self._ask("J", left.speed, left.acceleration, right.speed, right.acceleration)
        if not self.stopped.is_set():
            self._ask("C", left.pulses, right.pulses)

    def wait(self, move: Move) -> None:
        """A wheel that is held up never arrives, so the time is limited too."""
        deadline = time.monotonic() + self.longest_seconds(move)
        self.stopped.wait(move.seconds)
        while not self.stopped.is_set() and time.monotonic() < deadline:
            left_is_there, _, _, right_is_there, _, _ = self._ask("K")
            if left_is_there and right_is_there:
                return
            self.stopped.wait(POLL_SECONDS)

    def brake(self) -> None:
        """Its reply is left for the next `_ask` to pass over, so that this waits for nothing."""
        self._port.write(protocol.command("D", 0, 0))

    def confirm(self, move: Move) -> None:
        wheels = zip(("left", "right"), self._travels(move), self._ask("H"), strict=True)
        for side, travel, pulses in wheels:
            self._jams.note(f"the {side} motor", travel.pulses, pulses)

    def read_senses(self) -> Senses:
        near = (min(max(value / protocol.NEAREST, 0), 1) for value in self._ask("N"))
        return Senses(proximity=tuple(near))

    def _travels(self, move: Move) -> list[protocol.Travel]:
        top, acceleration = self._settings.top_speed, self._settings.acceleration
        return protocol.travels((move.left, move.right), move.seconds, top, acceleration)

    def _ask(self, letter: str, *values: int) -> list[int]:
        with self._asking:
            self._port.write(protocol.command(letter, *values))
            deadline = time.monotonic() + REPLY_SECONDS
            for _ in range(MOST_STRAY_LINES):
                reply = protocol.reply_to(letter, self._port.read_line(deadline - time.monotonic()))
                if reply is not None:
                    return reply
        raise DeviceError(f"{self._port.path} sends lines that no Khepera would")

    def _answers_at(self, baud: int) -> bool:
        with closing(SerialPort(self._port.path, baud, stop_bits=2)) as port:
            port.open()
            return _answers(port)


def _answers(port: SerialPort) -> bool:
    """Its versions may follow a banner. Noise, or half a dead host's command, spoils one try."""
    for _ in range(2):
        port.write(protocol.command("B"))
        if protocol.VERSIONS.search(port.read_until(protocol.VERSIONS.search, REPLY_SECONDS)):
            return True
    return False
