"""The infrared tower: one exchange at a time, shared by the robot and its rotation sensor."""

import os
import threading
import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager

from ramd.plugin import DeviceError, Host, SerialPort
from ramd_rcx import protocol
from ramd_rcx.protocol import Op, Source

ATTEMPTS = 4
REPLY_SECONDS = 0.2  # Beyond the time that the bytes take.
QUIET_SECONDS = 0.03  # The brick is deaf for a moment after it has replied.


class Tower:
    """Hold `turn` around `ask`. Light cannot go both ways at once, so even a stop must wait."""

    def __init__(self, path: str) -> None:
        self.tasks: dict[int, bytes] = {}  # The brick is given these on connecting.
        self.retries = 0
        self._port = SerialPort(path, protocol.BAUD, parity="O")
        self._told: dict[object, bytes] = {}
        self._users: set[object] = set()
        self._is_prepared = False
        self._last_opcode, self._quiet_until = 0, 0.0
        self._queue, self._stops = deque[object](), set[object]()
        self._changed = threading.Condition()

    @staticmethod
    def on(path: str, host: Host) -> "Tower":
        return host.shared((__name__, os.path.realpath(path)), lambda: Tower(path))

    @contextmanager
    def turn(self, is_a_stop: bool = False) -> Iterator[None]:
        """First come, first served; but a stop goes next, and cuts the present turn short."""
        ticket = object()
        with self._changed:
            self._queue.insert(1 if is_a_stop else len(self._queue), ticket)
            if is_a_stop:
                self._stops.add(ticket)
            self._changed.wait_for(lambda: self._queue[0] is ticket)
        try:
            yield
        finally:
            with self._changed:
                self._stops.discard(self._queue.popleft())
                self._changed.notify_all()

    def open(self, user: object) -> None:
        with self.turn():
            self._users.add(user)
            if not self._port.is_open:
                self._is_prepared = False
                self._port.open()
            if not self._is_prepared:
                self._prepare()

    def close(self, user: object) -> None:
        with self.turn():
            self._users.discard(user)
            if not self._users:
                self._port.close()

    def ask(self, command: bytes) -> bytes:
        """The reply's data. A retry is the very same frame, so the brick obeys it only once."""
        if command[0] == self._last_opcode:
            command = bytes([command[0] ^ protocol.TOGGLE]) + command[1:]
        self._last_opcode = command[0]
        for _ in range(ATTEMPTS):
            heard = self._attempt(command)
            if (reply := protocol.reply_in(heard, command)) is not None:
                return reply
            self.retries += 1
            self._told.clear()  # It may have been switched off and on.
            if self._stops and self._queue[0] not in self._stops:
                break
        self._is_prepared = False
        if protocol.frame(command)[len(protocol.HEADER) :] in heard:
            raise DeviceError("the RCX does not answer; switch it on, and turn it to the tower")
        raise DeviceError(
            f"no tower echoes on {self._port.path}; check its 9 V battery, and that it is the "
            "serial tower, not the USB one"
        )

    def tell(self, setting: object, command: bytes) -> None:
        """Each command takes a tenth of a second, so skip one that would change nothing."""
        if self._told.get(setting) != command:
            self.ask(command)
            self._told[setting] = command

    def read(self, source: Source, index: int = 0) -> int:
        return int.from_bytes(self.ask(bytes([Op.READ, source, index])), "little", signed=True)

    def require_our_program(self) -> None:
        """In any other, the same task numbers would be someone else's code, or nothing."""
        if self.read(Source.PROGRAM) != protocol.PROGRAM:
            self._is_prepared = False
            raise DeviceError("the RCX was switched to another program")

    def _attempt(self, command: bytes) -> bytes:
        time.sleep(max(self._quiet_until - time.monotonic(), 0))
        self._port.discard_input()
        self._port.write(frame := protocol.frame(command))
        longest = len(frame) + protocol.frame_size(1 + protocol.reply_size(command))
        heard = self._port.read_until(
            lambda heard: protocol.reply_in(heard, command) is not None,
            longest * protocol.BYTE_SECONDS + REPLY_SECONDS,
        )
        self._quiet_until = time.monotonic() + QUIET_SECONDS
        return heard

    def _prepare(self) -> None:
        self._told.clear()
        self.ask(bytes([Op.PING]))  # Whatever opcode the brick heard last, it now forgets.
        if not any(self.ask(bytes([Op.VERSIONS]) + protocol.VERSIONS_KEY)[4:]):
            raise DeviceError("the RCX has no firmware; load LEGO's, with `nqc -firmware`")
        # What follows ends every task, also the one that was going to switch the motors off.
        self.ask(protocol.ALL_OFF)
        self.ask(bytes([Op.SELECT_PROGRAM, protocol.PROGRAM]))
        for task, code in self.tasks.items():
            for command in protocol.download(task, code):
                if any(self.ask(command)):
                    raise DeviceError("the RCX has no room for ramd's tasks; delete a program")
        self._is_prepared = True
