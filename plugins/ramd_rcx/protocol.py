"""The RCX's infrared frames, commands and byte code, as pure functions."""

import struct
from enum import IntEnum

BAUD = 2400
BYTE_SECONDS = 11 / BAUD
HEADER = bytes([0x55, 0xFF, 0x00])
TOGGLE = 0x08  # The brick ignores an opcode that repeats the last, so this bit tells them apart.

MOTORS = {"A": 1, "B": 2, "C": 4}
ALL_MOTORS, FORWARD, ON, OFF = 7, 0x80, 0x80, 0x40
POWER_LEVELS = 8
ROTATION_SENSOR = 4
WAIT_UNIT_SECONDS = 0.01
VERSIONS_KEY = bytes([1, 3, 5, 7, 11])

PROGRAM = 4  # Shown as 5.
RUN_BUTTON_TASK = 0
DURATION_VARIABLE = 0


class Op(IntEnum):
    PING = 0x10
    READ = 0x12
    POWER = 0x13
    SET_VARIABLE = 0x14
    VERSIONS = 0x15
    OUTPUT = 0x21
    BEGIN_TASK = 0x25
    BATTERY = 0x30
    SENSOR_TYPE = 0x32
    WAIT = 0x43
    DATA = 0x45
    START_TASK = 0x71
    STOP_TASK = 0x81
    SELECT_PROGRAM = 0x91
    CLEAR_SENSOR = 0xD1
    DIRECTION = 0xE1


class Source(IntEnum):
    VARIABLE = 0
    CONSTANT = 2
    PROGRAM = 8
    SENSOR = 9
    SENSOR_TYPE = 10


_REPLY_SIZES = {Op.READ: 2, Op.VERSIONS: 8, Op.BEGIN_TASK: 1, Op.BATTERY: 2, Op.DATA: 1}
ALL_OFF = bytes([Op.OUTPUT, OFF | ALL_MOTORS])


def frame(payload: bytes) -> bytes:
    checked = [*payload, sum(payload) % 256]
    return HEADER + bytes(each for byte in checked for each in (byte, byte ^ 0xFF))


def frame_size(payload_size: int) -> int:
    return len(HEADER) + 2 * payload_size + 2


def reply_size(request: bytes) -> int:
    return _REPLY_SIZES.get(Op(request[0] & ~TOGGLE), 0)


def reply_in(heard: bytes, request: bytes) -> bytes | None:
    """The data of the reply that `heard` ends with, after the request's echo.

    A tower that is waking up loses the first bytes, so the header is not required.
    """
    size = 1 + reply_size(request)
    body = heard[frame_size(len(request)) :][-(2 * size + 2) :]
    payload = body[:-2:2]
    is_sound = len(payload) == size and frame(payload) == HEADER + body
    return payload[1:] if is_sound and (payload[0] ^ request[0]) | TOGGLE == 0xFF else None


def power_level(speed: float) -> int:
    """The nearest eighth of full power. Level 0 is one eighth, and not off."""
    return max(round(abs(speed) * POWER_LEVELS), 1) - 1


def timed_task(motors: int, rivals: list[int]) -> bytes:
    """Run these motors for the time in the variable. The rivals' times must not end it early."""
    stops = [byte for task in rivals for byte in (Op.STOP_TASK, task)]
    outputs = [Op.OUTPUT, OFF | (ALL_MOTORS ^ motors), Op.OUTPUT, ON | motors]
    return bytes([*stops, *outputs, Op.WAIT, Source.VARIABLE, DURATION_VARIABLE, 0]) + ALL_OFF


def set_duration(seconds: float) -> bytes:
    units = max(round(seconds / WAIT_UNIT_SECONDS), 1)
    return struct.pack("<BBBh", Op.SET_VARIABLE, DURATION_VARIABLE, Source.CONSTANT, units)


def download(task: int, code: bytes) -> list[bytes]:
    """Two commands. The one block has the number 0, which marks the last."""
    return [
        struct.pack("<BBHH", Op.BEGIN_TASK, 0, task, len(code)),
        struct.pack("<BHH", Op.DATA, 0, len(code)) + code + bytes([sum(code) % 256]),
    ]
