"""Touch and ultrasonic sensors, as nearness from 0 to 1.

nxt-python's sensor classes sleep and retry for most of a second, so this uses the brick's calls.
"""

import time

from nxt.brick import Brick
from nxt.error import DirectProtocolError, I2CPendingError
from nxt.sensor import Mode, Port, Type

from ramd.plugin import DeviceError
from ramd_nxt.protocol import NO_ECHO, READ_DISTANCE

# A sensor needs a moment after it has been set up, and the ultrasonic one for every reading.
POLLS, POLL_SECONDS = 8, 0.02
POWER_UP_SECONDS = 0.1


def set_up(brick: Brick, touch_ports: list[int], ultrasonic_ports: list[int]) -> None:
    for port in touch_ports:
        brick.set_input_mode(Port(port - 1), Type.SWITCH, Mode.BOOL)
    for port in ultrasonic_ports:
        brick.set_input_mode(Port(port - 1), Type.LOW_SPEED_9V, Mode.RAW)
    time.sleep(POWER_UP_SECONDS if ultrasonic_ports else 0)


def read_touch(brick: Brick, port: int) -> float:
    for _ in range(POLLS):
        _, is_valid, *_, is_pressed, _ = brick.get_input_values(Port(port - 1))
        if is_valid:
            return float(bool(is_pressed))
        time.sleep(POLL_SECONDS)
    raise DeviceError(f"the touch sensor on port {port} gives no reading; restart the brick")


def read_ultrasonic(brick: Brick, port: int, range_metres: float) -> float:
    socket = Port(port - 1)
    try:
        brick.ls_write(socket, READ_DISTANCE, 1)
        for _ in range(POLLS):
            if _is_ready(brick, socket):
                [centimetres] = brick.ls_read(socket)
                return 0 if centimetres == NO_ECHO else max(1 - centimetres / 100 / range_metres, 0)
            time.sleep(POLL_SECONDS)
    except DirectProtocolError:
        pass
    raise DeviceError(f"no ultrasonic sensor answers on port {port}; check robot.ultrasonic_ports")


def _is_ready(brick: Brick, socket: Port) -> bool:
    try:
        return bool(brick.ls_get_status(socket))
    except I2CPendingError:
        return False
