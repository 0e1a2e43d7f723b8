"""Two motors of an NXT as a differential drive.

The host ends each move at its time. In case the host dies, each wheel also gets a tacho limit a
little further on. The brick adds every limit to a stored target, so the part that the last move
left unused is cleared before the next: otherwise the backstop would recede with every move.
"""

import struct
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated, Literal, Self

from nxt.brick import Brick
from nxt.error import DirectProtocolError, ProtocolError
from nxt.motor import Mode, Port, RegulationMode, RunState
from nxt.telegram import Opcode, Telegram
from pydantic import Field, field_validator, model_validator

from ramd.plugin import (
    BlockingRobot,
    DeviceError,
    Host,
    JamWatch,
    Move,
    Senses,
    WheelSettings,
    explained,
    in_thread,
)
from ramd_nxt import protocol, sensors
from ramd_nxt.transports import BLUETOOTH_ADDRESS, find_on_usb, open_brick

_REGULATED = Mode.ON | Mode.BRAKE | Mode.REGULATED
_BRAKE = protocol.WheelCommand(0, 0)
_SensorPort = Annotated[int, Field(ge=1, le=4, strict=True)]


class NxtSettings(WheelSettings):
    link: str = "usb"
    left_motor: Literal["A", "B", "C"] = "B"
    right_motor: Literal["A", "B", "C"] = "C"
    touch_ports: list[_SensorPort] = Field([])
    ultrasonic_ports: list[_SensorPort] = Field([])
    ultrasonic_metres: float = Field(0.5, gt=0, le=2.5)  # Where nearness falls to 0.
    low_battery_volts: float = Field(6.5, ge=0)

    @field_validator("link")
    @classmethod
    def _is_a_link(cls, link: str) -> str:
        if not (link == "usb" or link.startswith("/") or BLUETOOTH_ADDRESS.fullmatch(link)):
            raise ValueError('should be "usb", a device such as "/dev/rfcomm0", or an address')
        return link

    @model_validator(mode="after")
    def _uses_each_port_once(self) -> Self:
        if self.left_motor == self.right_motor:
            raise ValueError("left_motor and right_motor should differ")
        if len(set(ports := self.touch_ports + self.ultrasonic_ports)) < len(ports):
            raise ValueError("touch_ports and ultrasonic_ports should name each port once at most")
        return self


class NxtRobot(BlockingRobot):
    settings_type = NxtSettings
    motion_keys = "left_motor", "right_motor", "reversed"

    def __init__(self, settings: NxtSettings, host: Host) -> None:
        self._settings = settings
        self._ports = Port[settings.left_motor], Port[settings.right_motor]
        # A Brick holds its lock while it waits for a reply. Commands that need none go through a
        # second one on the same link, so that a silent brick cannot hold up a stop.
        self._bricks: tuple[Brick, Brick] | None = None
        self._knows_reset = True
        self._jams = JamWatch()

    @classmethod
    async def discover(cls) -> list[str]:
        return ['an NXT: link = "usb"'] if await in_thread(find_on_usb) else []

    def longest_seconds(self, move: Move) -> float:
        return move.seconds * protocol.BACKSTOP + protocol.COAST_SECONDS

    def connect(self) -> None:
        with self._explaining_faults():
            brick = open_brick(self._settings.link)
            self._bricks = brick, Brick(brick._sock)
        with self._brick(expects_reply=True) as brick:
            try:
                brick._cmd(_reset_count(self._ports[0], reply=True))
                self._knows_reset = True
            except DirectProtocolError:
                self._knows_reset = False
            sensors.set_up(brick, self._settings.touch_ports, self._settings.ultrasonic_ports)

    def disconnect(self) -> None:
        bricks, self._bricks = self._bricks, None
        if bricks:
            bricks[0].close()

    def start(self, move: Move) -> None:
        for port in self._ports:
            self._clear_limit(port)
        if not self.stopped.is_set():
            self._command(*self._wheels(move))

    def brake(self) -> None:
        self._command(_BRAKE, _BRAKE)

    def confirm(self, move: Move) -> None:
        with self._brick(expects_reply=True) as brick:
            states = [brick.get_output_state(port) for port in self._ports]
        for wheel, (port, power, *_, degrees, _, _) in zip(self._wheels(move), states, strict=True):
            if power != 0:
                raise DeviceError(f"motor {port.name} did not take the command to brake")
            self._jams.note(f"motor {port.name}", wheel.limit_degrees / protocol.BACKSTOP, degrees)

    def read_senses(self) -> Senses:
        settings = self._settings
        with self._brick(expects_reply=True) as brick:
            # Other commands do not restart the sleep timer.
            brick._cmd_noreply(Telegram(Opcode.DIRECT_KEEP_ALIVE, reply_req=False))
            volts = brick.get_battery_level() / 1000
            near = [sensors.read_touch(brick, port) for port in settings.touch_ports]
            for port in settings.ultrasonic_ports:
                near.append(sensors.read_ultrasonic(brick, port, settings.ultrasonic_metres))
        return Senses(volts, volts < settings.low_battery_volts, tuple(near))

    def _wheels(self, move: Move) -> list[protocol.WheelCommand]:
        return [protocol.wheel_command(each, move.seconds) for each in self._settings.speeds(move)]

    def _clear_limit(self, port: Port) -> None:
        with self._brick(expects_reply=not self._knows_reset) as brick:
            if self._knows_reset:
                brick._cmd_noreply(_reset_count(port, reply=False))
            else:
                offset, flag = protocol.flags_offset(port.value), bytes([protocol.RESET_COUNT_FLAG])
                brick.write_io_map(protocol.OUTPUT_MODULE, offset, flag)

    def _command(self, *wheels: protocol.WheelCommand) -> None:
        with self._brick(expects_reply=False) as brick:
            for port, (power, limit) in zip(self._ports, wheels, strict=True):
                brick.set_output_state(
                    port, power, _REGULATED, RegulationMode.SPEED, 0, RunState.RUNNING, limit
                )

    @contextmanager
    def _brick(self, expects_reply: bool) -> Iterator[Brick]:
        if (bricks := self._bricks) is None:
            raise DeviceError("the brick is not connected")
        with self._explaining_faults():
            yield bricks[0] if expects_reply else bricks[1]

    @contextmanager
    def _explaining_faults(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise explained(self._settings.link, error) from None
        except (ProtocolError, struct.error, ValueError) as error:
            raise DeviceError(f"the brick's reply is garbled, or a refusal: {error}") from None


def _reset_count(port: Port, reply: bool) -> Telegram:
    """nxt-python knows this opcode, but has no method for it."""
    telegram = Telegram(Opcode.DIRECT_UPDATE_RESET_COUNT, reply_req=reply)
    telegram.add_u8(port.value)
    return telegram
