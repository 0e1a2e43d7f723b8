"""The numbers and bytes of an NXT move, as pure functions."""

import math
from typing import NamedTuple

# The firmware's speed regulation aims for this, for each unit of power.
DEGREES_A_SECOND = 10
# How far past the host's own stop the brick's limit lies, so that it does not cut a move short.
BACKSTOP = 1.25
COAST_SECONDS = 0.1  # At its limit a motor coasts, even in brake mode.
LONGEST_TELEGRAM = 64

# The ultrasonic sensor's address on its bus, and its register of centimetres.
READ_DISTANCE = bytes([0x02, 0x42])
NO_ECHO = 255

# Firmware 1.05 has no command to reset a motor's count, but its memory map has a flag for it.
OUTPUT_MODULE = 0x00020001
RESET_COUNT_FLAG = 0x08


class WheelCommand(NamedTuple):
    power: int
    limit_degrees: int


def wheel_command(speed: float, seconds: float) -> WheelCommand:
    """To the brick a limit of 0 means for ever, so only a wheel without power gets it."""
    power = round(speed * 100)
    return WheelCommand(power, math.ceil(abs(power) * DEGREES_A_SECOND * seconds * BACKSTOP))


def flags_offset(port: int) -> int:
    return 32 * port + 18


def with_length(telegram: bytes) -> bytes:
    """A telegram as Bluetooth carries it."""
    return len(telegram).to_bytes(2, "little") + telegram
