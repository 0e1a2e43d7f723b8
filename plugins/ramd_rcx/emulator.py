"""An emulated RCX behind its tower. It runs the byte code that it is sent.

It keeps the traps: the tower echoes, every byte takes 4.6 ms, a repeated opcode is not obeyed, a
motor stays on until something switches it off, and setting a sensor's type clears its count.
"""

import math
import struct
from collections.abc import Callable
from dataclasses import dataclass

from ramd.plugin import Pose
from ramd.testing import EmulatedRobot, Simulation
from ramd_rcx import protocol
from ramd_rcx.protocol import HEADER, TOGGLE, Op, Source

LONGEST_FRAME = 512
FLIP, NO_MEMORY, NO_DOWNLOAD = 0x40, 1, 6


@dataclass
class Motor:
    is_on: bool = False
    direction: int = 1
    level: int = 7

    @property
    def speed(self) -> float:
        return self.is_on * self.direction * (self.level + 1) / protocol.POWER_LEVELS


@dataclass
class Task:
    code: bytes  # What is left to run.
    wakes_in: float = 0


class EmulatedRcx(EmulatedRobot):
    """Motors A and C are the wheels, or A is both in a world with `one_motor`.

    Port 1 has a rotation sensor on an idle wheel, so setting the simulation's pose rolls it there.
    """

    baud, byte_seconds, echoes = protocol.BAUD, protocol.BYTE_SECONDS, True

    def __init__(self, simulation: Simulation, metres_per_count: float = 0.001) -> None:
        super().__init__(simulation)
        self.motors = {mask: Motor() for mask in protocol.MOTORS.values()}
        self.millivolts, self.firmware, self.free_bytes = 9000, (3, 9), 6000
        self.is_in_sight = True
        self.answers_repeats = True  # Whether a real one does is not known.
        self.header = HEADER  # Of its replies, as they arrive.
        self.program = 0
        self.obeyed: list[bytes] = []
        self._metres_per_count, self._rolled, self._was_at = metres_per_count, 0.0, simulation.pose
        self._programs: dict[tuple[int, int], bytes] = {}
        self._running: dict[int, Task] = {}
        self._variables, self._sensor_types = [0] * 32, [0] * 3
        self._unread, self._last_opcode, self._last_reply = b"", 0, b""
        self._downloading: int | None = None
        self._commands: dict[int, tuple[str, Callable[..., bytes | None]]] = {
            Op.PING: ("", lambda: None),
            Op.READ: ("BB", lambda *which: struct.pack("<h", self._value(*which))),
            Op.POWER: ("BBB", self._set_power),
            Op.SET_VARIABLE: ("BBh", self._set_variable),
            Op.VERSIONS: ("5s", lambda _: struct.pack(">4H", 3, 1, *self.firmware)),
            Op.OUTPUT: ("B", self._set_output),
            Op.BEGIN_TASK: ("BHH", self._begin_task),
            Op.BATTERY: ("", lambda: struct.pack("<H", self.millivolts)),
            Op.SENSOR_TYPE: ("BB", self._set_sensor_type),
            Op.START_TASK: ("B", self._start_task),
            Op.STOP_TASK: ("B", self._stop_task),
            Op.SELECT_PROGRAM: ("B", self._select_program),
            Op.CLEAR_SENSOR: ("B", self._clear_sensor),
            Op.DIRECTION: ("B", self._set_direction),
        }

    def press_run(self) -> None:
        self._start_task(protocol.RUN_BUTTON_TASK)

    def carry_to(self, pose: Pose) -> None:
        """Through the air, so that the sensor counts nothing."""
        self.simulation.pose = self._was_at = pose

    def receive(self, data: bytes) -> None:
        for byte in data if self.is_in_sight else b"":
            self._unread = (self._unread + bytes([byte]))[-LONGEST_FRAME:]
            for start in range(len(self._unread)):
                if self._unread.startswith(HEADER, start) and self._takes(self._unread[start:]):
                    self._unread = b""
                    break

    def tick(self, seconds: float) -> tuple[float, float]:
        (x, y, heading), self._was_at = self._was_at, self.simulation.pose
        right, up = self._was_at.x - x, self._was_at.y - y
        self._rolled += right * math.cos(heading) + up * math.sin(heading)
        for number, task in list(self._running.items()):
            task.wakes_in -= seconds
            if task.wakes_in <= 0 and self._running.get(number) is task:
                self._step(number, task)
        one_motor = self.simulation.world.robot.one_motor
        return self.motors[1].speed, self.motors[1 if one_motor else 4].speed

    def _takes(self, frame: bytes) -> bool:
        """Whether this is a whole command, which it then answers."""
        payload = frame[len(HEADER) : -2 : 2]
        if not payload or len(payload) != _size(payload) or frame != protocol.frame(payload):
            return False
        opcode, is_repeat = payload[0], payload[0] == self._last_opcode
        if not is_repeat:
            data = self._obey(payload)
            self._last_opcode = 0 if opcode & ~TOGGLE == Op.PING else opcode
            self._last_reply = b"" if data is None else bytes([opcode ^ 0xFF]) + data
            self.obeyed.append(payload)
        if self._last_reply and (self.answers_repeats or not is_repeat):
            self.send(self.header + protocol.frame(self._last_reply)[len(HEADER) :])
        return True

    def _obey(self, command: bytes) -> bytes | None:
        """None for a command that makes no sense, which gets no reply."""
        if command[0] & ~TOGGLE == Op.DATA:
            return self._store(command[5:-1])
        try:
            layout, carry_out = self._commands[command[0] & ~TOGGLE]
            return carry_out(*struct.unpack("<" + layout, command[1:])) or b""
        except (LookupError, struct.error):
            return None

    def _step(self, number: int, task: Task) -> None:
        """One instruction a tick, which is about the real firmware's pace."""
        if not task.code:
            self._stop_task(number)
            return
        size = _size(task.code)
        instruction, task.code = task.code[:size], task.code[size:]
        if instruction[:2] == bytes([Op.WAIT, Source.VARIABLE]) and len(instruction) == size:
            task.wakes_in = self._variables[instruction[2] % 32] * protocol.WAIT_UNIT_SECONDS
        else:
            self._obey(instruction)

    def _value(self, source: int, index: int) -> int:
        if source == Source.SENSOR:
            is_counting = index == 0 and self._sensor_types[0] == protocol.ROTATION_SENSOR
            count = round(self._rolled / self._metres_per_count) if is_counting else 1023
            return (count + 0x8000) % 0x10000 - 0x8000
        values: dict[int, Callable[[], int]] = {
            Source.VARIABLE: lambda: self._variables[index],
            Source.CONSTANT: lambda: index,
            Source.PROGRAM: lambda: self.program,
            Source.SENSOR_TYPE: lambda: self._sensor_types[index],
        }
        return values[source]()

    def _among(self, mask: int) -> list[Motor]:
        return [motor for bit, motor in self.motors.items() if bit & mask]

    def _set_power(self, mask: int, source: int, index: int) -> None:
        if 0 <= (level := self._value(source, index)) < protocol.POWER_LEVELS:
            for motor in self._among(mask):
                motor.level = level

    def _set_output(self, code: int) -> None:
        for motor in self._among(code):
            motor.is_on = bool(code & protocol.ON)

    def _set_direction(self, code: int) -> None:
        for motor in self._among(code):
            named = 1 if code & protocol.FORWARD else -1
            motor.direction = -motor.direction if code & FLIP else named

    def _set_variable(self, variable: int, source: int, index: int) -> None:
        self._variables[variable] = self._value(source, index)

    def _set_sensor_type(self, sensor: int, kind: int) -> None:
        self._sensor_types[sensor] = kind
        self._clear_sensor(sensor)

    def _clear_sensor(self, sensor: int) -> None:
        self._rolled = 0 if sensor == 0 else self._rolled

    def _select_program(self, program: int) -> None:
        self.program = program
        self._running.clear()

    def _begin_task(self, _: int, task: int, length: int) -> bytes:
        self._running.clear()
        self._downloading = task if length <= self.free_bytes else None
        return bytes([NO_MEMORY * (self._downloading is None)])

    def _store(self, code: bytes) -> bytes:
        task, self._downloading = self._downloading, None
        if task is not None:
            self._programs[self.program, task] = code
        return bytes([NO_DOWNLOAD * (task is None)])

    def _start_task(self, number: int) -> None:
        if code := self._programs.get((self.program, number)):
            self._running[number] = Task(code)

    def _stop_task(self, number: int) -> None:
        self._running.pop(number, None)


def _size(command: bytes) -> int:
    """An opcode's low bits count its arguments, but a block of data says its own length."""
    if command[0] & ~TOGGLE == Op.DATA:
        return 6 + int.from_bytes(command[3:5], "little")
    return 1 + (command[0] & 7) % 6
