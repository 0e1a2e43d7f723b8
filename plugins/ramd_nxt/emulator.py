"""An emulated brick, as Bluetooth shows it.

It keeps the firmware's traps: limits add up, a limit of 0 means for ever, a motor that reaches its
limit coasts, a jammed one stays powered, and only a keep-alive holds off sleep.
"""

import math
import struct
from collections.abc import Callable, Mapping
from dataclasses import dataclass

from ramd.testing import EmulatedRobot, Simulation
from ramd_nxt import protocol

OK, PENDING, UNKNOWN_OPCODE, MALFORMED, OUT_OF_RANGE = 0x00, 0x20, 0xBE, 0xBF, 0xC0
BUS_ERROR, NOT_CONFIGURED = 0xDD, 0xE0
NO_REPLY, ALL_PORTS, MOTOR_ON, RUNNING = 0x80, 0xFF, 0x01, 0x20
TOUCH, ULTRASONIC = 0x01, 0x0B
COAST_POWER_A_SECOND = 1000
SENSOR_SECONDS = 0.015  # To settle in a new mode, or to answer on the bus.
BUMPER_METRES = 0.01
_OUTPUT = struct.Struct("<BbBBbBI")  # port, power, mode, regulation, turn, run state, limit


class _StatusError(Exception):
    """A reply with this status, and no payload."""


@dataclass
class Motor:
    settings: tuple[int, ...] = (0, 0, 0, 0, 0, 0)
    speed: float = 0  # As a power.
    running: bool = False
    forever: bool = True
    count: float = 0
    target: float = 0
    rotation: float = 0
    jammed: bool = False

    @property
    def turning(self) -> float:
        return 0 if self.jammed else self.speed

    def set(self, *settings: int) -> None:
        power, mode, _regulation, _turn, state, limit = self.settings = settings
        self.running = bool(mode & MOTOR_ON) and state == RUNNING
        self.speed = power if self.running else self.speed
        self.forever = limit == 0
        self.target += limit if power > 0 else -limit

    def reset(self) -> None:
        self.count, self.target, self.forever = 0, 0, False

    def advance(self, seconds: float) -> None:
        turned = self.turning * protocol.DEGREES_A_SECOND * seconds
        self.count += turned
        self.rotation += turned
        if not self.running:
            slower = max(abs(self.speed) - COAST_POWER_A_SECOND * seconds, 0)
            self.speed = math.copysign(slower, self.speed)
        elif self.speed and self.forever:
            self.target = self.count
        elif self.speed and (self.count - self.target) * self.speed >= 0:
            self.running = False


@dataclass
class Socket:
    kind: int = 0
    ready_at: float = 0
    has_request: bool = False


class EmulatedNxt(EmulatedRobot):
    """Motor B is the left wheel, and motor C the right.

    `sensors` says which of the world's proximity sensors, from 0, is on which port, from 1.
    """

    def __init__(
        self,
        simulation: Simulation,
        version: tuple[int, int] = (1, 29),
        sensors: Mapping[int, int] | None = None,
    ) -> None:
        super().__init__(simulation)
        self.motors = [Motor(), Motor(), Motor()]
        self.millivolts = 8100
        self.sleep_seconds = 600.0
        self.telegrams: list[bytes] = []  # All that it has received.
        self._sensors, self._sockets = sensors or {}, [Socket() for _ in range(4)]
        self._unread, self._now, self._kept_alive_at = b"", 0.0, 0.0
        self._commands: dict[int, Callable[[bytes], bytes]] = {
            0x04: self._set_output,
            0x05: self._set_input_mode,
            0x06: self._get_output,
            0x07: self._get_input,
            0x0B: lambda _: struct.pack("<H", self.millivolts),
            0x0D: self._keep_alive,
            0x0E: self._bus_status,
            0x0F: self._bus_write,
            0x10: self._bus_read,
            0x88: lambda _: bytes([124, 1, version[1], version[0]]),
            0x95: self._write_io_map,
        }
        if version >= (1, 28):
            self._commands[0x21] = self._reset_count

    @property
    def is_asleep(self) -> bool:
        return self._now - self._kept_alive_at > self.sleep_seconds

    def receive(self, data: bytes) -> None:
        self._unread += data
        while len(self._unread) >= (end := 2 + int.from_bytes(self._unread[:2], "little")):
            telegram, self._unread = self._unread[2:end], self._unread[end:]
            if reply := self.handle(telegram):
                self.send(protocol.with_length(reply))

    def handle(self, telegram: bytes) -> bytes | None:
        """A bare telegram, as USB carries it."""
        if len(telegram) < 2 or self.is_asleep:
            return None
        kind, opcode, status, payload = telegram[0], telegram[1], OK, b""
        try:
            payload = self._commands[opcode](telegram[2:])
        except _StatusError as refusal:
            [status] = refusal.args
        except KeyError:
            status = UNKNOWN_OPCODE
        except IndexError:
            status = OUT_OF_RANGE
        except struct.error:
            status = MALFORMED
        self.telegrams.append(telegram)
        return None if kind & NO_REPLY else bytes([0x02, opcode, status]) + payload

    def tick(self, seconds: float) -> tuple[float, float]:
        self._now += seconds
        speeds = self.motors[1].turning / 100, self.motors[2].turning / 100
        for motor in self.motors:
            motor.running &= not self.is_asleep
            motor.advance(seconds)
        return speeds

    def _keep_alive(self, _: bytes) -> bytes:
        self._kept_alive_at = self._now
        return struct.pack("<I", round(self.sleep_seconds * 1000))

    def _set_output(self, arguments: bytes) -> bytes:
        port, *settings = _OUTPUT.unpack(arguments)
        for motor in self.motors if port == ALL_PORTS else [self.motors[port]]:
            motor.set(*settings)
        return b""

    def _get_output(self, arguments: bytes) -> bytes:
        motor = self.motors[arguments[0]]
        *settings, _, limit = motor.settings
        state = _OUTPUT.pack(arguments[0], *settings, RUNNING * motor.running, limit)
        return state + struct.pack("<3i", int(motor.count), *[int(motor.rotation)] * 2)

    def _reset_count(self, arguments: bytes) -> bytes:
        self.motors[arguments[0]].reset()
        return b""

    def _write_io_map(self, arguments: bytes) -> bytes:
        module, offset, size, flags = struct.unpack("<IHHB", arguments)
        for port, motor in enumerate(self.motors):
            is_its_flags = (module, offset) == (protocol.OUTPUT_MODULE, protocol.flags_offset(port))
            if is_its_flags and flags & protocol.RESET_COUNT_FLAG:
                motor.reset()
        return struct.pack("<IH", module, size)

    def _set_input_mode(self, arguments: bytes) -> bytes:
        self._sockets[arguments[0]] = Socket(arguments[1], self._now + SENSOR_SECONDS)
        return b""

    def _get_input(self, arguments: bytes) -> bytes:
        socket = self._sockets[port := arguments[0]]
        is_valid = self._now >= socket.ready_at
        pressed = is_valid and socket.kind == TOUCH and self._gap(port) <= BUMPER_METRES
        raw = 183 if pressed else 1023
        return struct.pack("<5B2H2h", port, is_valid, 0, socket.kind, 0x20, raw, raw, pressed, 0)

    def _bus_write(self, arguments: bytes) -> bytes:
        socket = self._sockets[arguments[0]]
        if socket.kind != ULTRASONIC or self._now < socket.ready_at:
            raise _StatusError(NOT_CONFIGURED)
        socket.has_request = arguments[1:] == bytes([2, 1]) + protocol.READ_DISTANCE
        socket.ready_at = self._now + SENSOR_SECONDS
        return b""

    def _bus_status(self, arguments: bytes) -> bytes:
        socket = self._sockets[port := arguments[0]]
        if self._now < socket.ready_at:
            raise _StatusError(PENDING)
        if port + 1 not in self._sensors:
            raise _StatusError(BUS_ERROR)
        return bytes([socket.has_request])

    def _bus_read(self, arguments: bytes) -> bytes:
        count = self._bus_status(arguments)
        self._sockets[arguments[0]].has_request = False
        centimetres = round(min(100 * self._gap(arguments[0]), protocol.NO_ECHO))
        return count + bytes([centimetres]).ljust(16, b"\0")

    def _gap(self, port: int) -> float:
        """In metres, from the sensor on a port that is counted from 0."""
        sensor = self._sensors.get(port + 1)
        near = 0 if sensor is None else self.simulation.senses().proximity[sensor]
        return (1 - near) * self.simulation.world.robot.proximity_metres if near else math.inf
