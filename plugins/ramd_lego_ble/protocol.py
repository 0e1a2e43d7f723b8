"""The messages of LEGO Wireless Protocol 3 that a pair of motors needs, as pure functions."""

import struct
from enum import IntEnum, IntFlag
from typing import NamedTuple

SERVICE = "00001623-1212-efde-1623-785feabcd123"
CHARACTERISTIC = "00001624-1212-efde-1623-785feabcd123"
LEGO = 0x0397
HUBS = {0x40: "Boost", 0x41: "City", 0x80: "Technic"}

PORTS = {"A": 0, "B": 1, "C": 2, "D": 3}
EARLY_BOOST_PORTS = {"A": 0x37, "B": 0x38, "C": 1, "D": 2}
BOOST_MOTOR = 0x27
ENCODER_MOTORS = {0x26, BOOST_MOTOR, 0x2E, 0x2F, 0x30, 0x31, 0x41, 0x4B, 0x4C}

BATTERY, REQUEST, UPDATE = 0x06, 0x05, 0x06
SWITCHING_OFF, DISCONNECTING = 0x30, 0x31
NOW_WITH_FEEDBACK, TIMED_PAIR, RAW_POWER = 0x11, 0x0A, 0x51
BRAKE, BOTH_PROFILES = 0x7F, 0x03
DEGREES_MODE = 2
ERRORS = {
    0x03: "its buffer is full",
    0x04: "it timed out",
    0x05: "it does not know the command",
    0x06: "the command is invalid",
    0x07: "a motor draws too much current",
    0x08: "it has an internal error",
}


class Kind(IntEnum):
    PROPERTY = 0x01
    ACTION = 0x02
    ATTACHMENT = 0x04
    ERROR = 0x05
    POLL = 0x21
    SELECT_MODE = 0x41
    VALUE = 0x45
    MODE_SELECTED = 0x47
    PAIR = 0x61
    OUTPUT = 0x81
    FEEDBACK = 0x82


class Progress(IntFlag):
    RUNNING = 0x01
    COMPLETED = 0x02
    DISCARDED = 0x04
    IDLE = 0x08


class Message(NamedTuple):
    kind: int
    body: bytes


def encode(kind: Kind, *body: int) -> bytes:
    """Negative numbers become signed bytes. No message that is sent needs a second length byte."""
    return bytes([3 + len(body), 0, kind, *(byte % 256 for byte in body)])


def split(data: bytes) -> tuple[list[Message], bytes]:
    """The whole messages, and the beginning of the next. What has no proper header is dropped."""
    messages: list[Message] = []
    while len(data) >= (header := 4 if data and data[0] & 0x80 else 3):
        length = data[0] if header == 3 else data[0] & 0x7F | data[1] << 7
        if length < header or data[header - 2] != 0:
            return messages, b""
        if len(data) < length:
            break
        messages.append(Message(data[header - 1], data[header:length]))
        data = data[length:]
    return messages, data


def timed_move(pair: int, seconds: float, first: float, second: float) -> bytes:
    """The hub brakes when the time is up. The speeds, from -1 to 1, are in the pair's order."""
    time = struct.pack("<h", max(round(seconds * 1000), 1))
    how = round(first * 100), round(second * 100), 100, BRAKE, BOTH_PROFILES
    return encode(Kind.OUTPUT, pair, NOW_WITH_FEEDBACK, TIMED_PAIR, *time, *how)


def brake(port: int) -> bytes:
    return encode(Kind.OUTPUT, port, NOW_WITH_FEEDBACK, RAW_POWER, 0, BRAKE)


def pair_up(first: int, second: int) -> bytes:
    return encode(Kind.PAIR, 1, first, second)


def ask_battery() -> bytes:
    return encode(Kind.PROPERTY, BATTERY, REQUEST)


def select_degrees(port: int) -> bytes:
    """To be polled, with no notifications."""
    return encode(Kind.SELECT_MODE, port, DEGREES_MODE, 1, 0, 0, 0, 0)


def ask_value(port: int) -> bytes:
    return encode(Kind.POLL, port, 0)
