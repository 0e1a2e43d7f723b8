"""An RCX's motors as a robot, and its rotation sensor as a pose source.

No direct command times a motor. So the brick is given small tasks that switch motors on, wait and
switch them off, and a move starts one. Starting it again before it ends rolls on without braking.
"""

import math
import time
from typing import Literal

import trio
from pydantic import Field, field_validator

from ramd.plugin import (
    BlockingRobot,
    Host,
    Move,
    Pose,
    PoseSource,
    Senses,
    Settings,
    Sighting,
    WheelSettings,
    in_thread,
)
from ramd_rcx import protocol
from ramd_rcx.protocol import Op, Source
from ramd_rcx.tower import Tower

USUAL_PORT = "/dev/ttyUSB0"
# Waiting for the tower, and then five commands before the wheels turn.
LONGEST_START_SECONDS = 0.9
LOSSY = "the infrared link loses replies; shade it, or bring the tower nearer"


class RcxSettings(WheelSettings):
    port: str = USUAL_PORT
    left_motor: Literal["A", "B", "C"] = "A"
    right_motor: Literal["A", "B", "C"] = "C"  # The same as the left, for a car with one motor.
    low_battery_volts: float = Field(6.7, ge=0)


class RcxRobot(BlockingRobot):
    settings_type = RcxSettings
    motion_keys = "left_motor", "right_motor", "reversed"
    rolls = True

    def __init__(self, settings: RcxSettings, host: Host) -> None:
        self._settings, self._tower = settings, Tower.on(settings.port, host)
        left, right = protocol.MOTORS[settings.left_motor], protocol.MOTORS[settings.right_motor]
        self._motors = left, right
        # A task for each set of motors, numbered as that set. Task 0 is the Run button's.
        tasks = sorted({left, right, left | right})
        for task in tasks:
            self._tower.tasks[task] = protocol.timed_task(task, [t for t in tasks if t != task])
        self._senses, self._rolls_until = Senses(), -math.inf

    def longest_seconds(self, move: Move) -> float:
        return move.seconds + LONGEST_START_SECONDS

    def connect(self) -> None:
        self._tower.open(self)

    def disconnect(self) -> None:
        self._tower.close(self)

    def start(self, move: Move) -> None:
        left, right = self._settings.speeds(move)
        speeds = dict(zip(self._motors, (left, right), strict=True))
        if len(speeds) == 1:
            speeds = {self._motors[0]: (left + right) / 2}
        speeds = {motor: speed for motor, speed in speeds.items() if speed}
        wanted: dict[object, bytes] = {Op.SET_VARIABLE: protocol.set_duration(move.seconds)}
        for motor, speed in speeds.items():
            power = [Op.POWER, motor, Source.CONSTANT, protocol.power_level(speed)]
            wanted[Op.POWER, motor] = bytes(power)
            wanted[Op.DIRECTION, motor] = bytes(
                [Op.DIRECTION, motor | protocol.FORWARD * (speed > 0)]
            )
        with self._tower.turn():
            for key, command in wanted.items():
                if not self.stopped.is_set():
                    self._tower.tell(key, command)
            if not self.stopped.is_set():
                self._tower.ask(bytes([Op.START_TASK, sum(speeds)]) if speeds else protocol.ALL_OFF)
                self._rolls_until = time.monotonic() + move.seconds

    def brake(self) -> None:
        with self._tower.turn(is_a_stop=True):
            self._rolls_until = -math.inf
            self._tower.ask(protocol.ALL_OFF)

    def read_senses(self) -> Senses:
        """While it rolls, the line is left to the renewals and the rotation sensor."""
        if time.monotonic() > self._rolls_until:
            with self._tower.turn():
                self._tower.require_our_program()
                volts = int.from_bytes(self._tower.ask(bytes([Op.BATTERY])), "little") / 1000
            self._senses = Senses(volts, volts < self._settings.low_battery_volts)
        return self._senses


class RcxPoseSettings(Settings):
    port: str = USUAL_PORT
    sensor: int = Field(1, ge=1, le=3)
    metres_per_count: float  # Negative if it counts down as the robot goes ahead.

    @field_validator("metres_per_count")
    @classmethod
    def _is_a_length(cls, metres: float) -> float:
        if not 0 < abs(metres) < 0.1:
            raise ValueError("should be how far the car rolls in 1/16 turn, such as 0.00087")
        return metres


class RcxPose(PoseSource):
    """x is the distance rolled since the Run button was pressed."""

    settings_type = RcxPoseSettings
    motion_keys = ("metres_per_count",)

    def __init__(self, settings: RcxPoseSettings, host: Host) -> None:
        self._tower, self._sensor = Tower.on(settings.port, host), settings.sensor - 1
        self._metres_per_count = settings.metres_per_count
        self._tower.tasks[protocol.RUN_BUTTON_TASK] = bytes([Op.CLEAR_SENSOR, self._sensor])

    async def open(self) -> None:
        await in_thread(self._set_up)

    async def close(self) -> None:
        await in_thread(self._tower.close, self)

    async def read(self) -> Sighting | None:
        count = await in_thread(self._read)
        self.why_unseen = LOSSY if count is None else None
        if count is None:
            return None
        on_its_way = protocol.frame_size(3) * protocol.BYTE_SECONDS
        return Sighting(
            Pose(count * self._metres_per_count, 0, 0), trio.current_time() - on_its_way
        )

    def _set_up(self) -> None:
        self._tower.open(self)
        with self._tower.turn():
            # Setting the type clears the count, which a reconnection in mid-track must not do.
            if self._tower.read(Source.SENSOR_TYPE, self._sensor) != protocol.ROTATION_SENSOR:
                self._tower.ask(bytes([Op.SENSOR_TYPE, self._sensor, protocol.ROTATION_SENSOR]))

    def _read(self) -> int | None:
        """None after a retry, whose answer may be a repeat of a reading of unknown age."""
        with self._tower.turn():
            retries = self._tower.retries
            count = self._tower.read(Source.SENSOR, self._sensor)
            return count if self._tower.retries == retries else None
