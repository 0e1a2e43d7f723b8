"""An emulated brick: telegrams in, replies out, and two motors that drive a simulation.

It has no clock and does no I/O. It keeps the firmware's traps: limits add up, a limit of 0 means
for ever, and a motor that reaches its limit coasts.
"""

import math
import struct
from collections.abc import Callable
from dataclasses import dataclass

from ramd.sim.physics import Simulation
from ramd_nxt import protocol

OK, UNKNOWN_OPCODE, MALFORMED, OUT_OF_RANGE = 0x00, 0xBE, 0xBF, 0xC0
NO_REPLY, ALL_PORTS, MOTOR_ON, RUNNING = 0x80, 0xFF, 0x01, 0x20
TICK_SECONDS = 0.001
COAST_POWER_A_SECOND = 1000
_OUTPUT = struct.Struct("<BbBBbBI")  # port, power, mode, regulation, turn, run state, limit


@dataclass
class Motor:
    settings: tuple[int, ...] = (0, 0, 0, 0, 0, 0)
    speed: float = 0  # As a power.
    running: bool = False
    forever: bool = True
    count: float = 0
    target: float = 0
    rotation: float = 0

    def set(self, *settings: int) -> None:
        power, mode, _regulation, _turn, state, limit = self.settings = settings
        self.running = bool(mode & MOTOR_ON) and state == RUNNING
        self.speed = power if self.running else self.speed
        self.forever = limit == 0
        self.target += limit if power > 0 else -limit

    def reset(self) -> None:
        self.count, self.target, self.forever = 0, 0, False

    def advance(self, seconds: float) -> None:
        turned = self.speed * protocol.DEGREES_A_SECOND * seconds
        self.count += turned
        self.rotation += turned
        if not self.running:
            slower = max(abs(self.speed) - COAST_POWER_A_SECOND * seconds, 0)
            self.speed = math.copysign(slower, self.speed)
        elif self.speed and self.forever:
            self.target = self.count
        elif self.speed and (self.count - self.target) * self.speed >= 0:
            self.running = False


class Firmware:
    """Motor B is the left wheel, and motor C the right."""

    def __init__(self, simulation: Simulation, version: tuple[int, int] = (1, 29)) -> None:
        self.simulation, self.version = simulation, version
        self.motors = [Motor(), Motor(), Motor()]
        self.millivolts = 8100
        self._commands: dict[int, Callable[[bytes], bytes]] = {
            0x04: self._set_output,
            0x06: self._get_output,
            0x0B: lambda _: struct.pack("<H", self.millivolts),
            0x0D: lambda _: struct.pack("<I", 600_000),
            0x88: lambda _: bytes([124, 1, version[1], version[0]]),
            0x95: self._write_io_map,
        }
        if version >= (1, 28):
            self._commands[0x21] = self._reset_count

    @property
    def is_moving(self) -> bool:
        return any(motor.speed for motor in self.motors)

    def handle(self, telegram: bytes) -> bytes | None:
        if len(telegram) < 2:
            return None
        kind, opcode, status, payload = telegram[0], telegram[1], OK, b""
        try:
            payload = self._commands[opcode](telegram[2:])
        except KeyError:
            status = UNKNOWN_OPCODE
        except IndexError:
            status = OUT_OF_RANGE
        except struct.error:
            status = MALFORMED
        return None if kind & NO_REPLY else bytes([0x02, opcode, status]) + payload

    def advance(self, seconds: float) -> None:
        while seconds > 0:
            self.simulation.set_wheels(self.motors[1].speed / 100, self.motors[2].speed / 100)
            if not self.is_moving:
                return
            tick = min(seconds, TICK_SECONDS)
            self.simulation.advance(tick)
            for motor in self.motors:
                motor.advance(tick)
            seconds -= tick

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
