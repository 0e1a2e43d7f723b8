"""Two motors of an NXT as a differential drive.

The host ends each move at its time. In case the host dies, each wheel also gets a tacho limit a
little further on. The brick adds every limit to a stored target, so the part that the last move
left unused is cleared before the next: otherwise the backstop would recede with every move.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Literal, Self

from nxt.brick import Brick
from nxt.error import DirectProtocolError, ProtocolError
from nxt.motor import Mode, Port, RegulationMode, RunState
from nxt.telegram import Opcode, Telegram
from pydantic import Field, field_validator, model_validator

from ramd.interfaces import DeviceError, Host, Settings
from ramd.links.blocking import BlockingRobot
from ramd.world.steps import Move, Senses
from ramd_nxt import protocol
from ramd_nxt.transports import BLUETOOTH_ADDRESS, open_brick

_REGULATED = Mode.ON | Mode.BRAKE | Mode.REGULATED
_BRAKE = protocol.WheelCommand(0, 0)


class NxtSettings(Settings):
    link: str = "usb"
    left_motor: Literal["A", "B", "C"] = "B"
    right_motor: Literal["A", "B", "C"] = "C"
    reversed: bool = False  # For motors that are mounted facing backwards.
    low_battery_volts: float = Field(6.5, ge=0)

    @field_validator("link")
    @classmethod
    def _is_a_link(cls, link: str) -> str:
        if not (link == "usb" or link.startswith("/") or BLUETOOTH_ADDRESS.fullmatch(link)):
            raise ValueError('should be "usb", a device such as "/dev/rfcomm0", or an address')
        return link

    @model_validator(mode="after")
    def _has_two_motors(self) -> Self:
        if self.left_motor == self.right_motor:
            raise ValueError("left_motor and right_motor should differ")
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

    def disconnect(self) -> None:
        bricks, self._bricks = self._bricks, None
        if bricks:
            bricks[0].close()

    def start(self, move: Move) -> None:
        sign = -1 if self._settings.reversed else 1
        for port in self._ports:
            self._clear_limit(port)
        self._command(
            *(protocol.wheel_command(sign * s, move.seconds) for s in (move.left, move.right))
        )

    def brake(self) -> None:
        self._command(_BRAKE, _BRAKE)

    def confirm(self) -> None:
        with self._brick(expects_reply=True) as brick:
            for port in self._ports:
                _, power, *_ = brick.get_output_state(port)
                if power != 0:
                    raise DeviceError(f"motor {port.name} did not take the command to brake")

    def read_senses(self) -> Senses:
        with self._brick(expects_reply=True) as brick:
            volts = brick.get_battery_level() / 1000
        return Senses(volts, battery_low=volts < self._settings.low_battery_volts)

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
        except (OSError, ProtocolError) as error:
            raise DeviceError(f"NXT on {self._settings.link}: {error}") from None


def _reset_count(port: Port, reply: bool) -> Telegram:
    """nxt-python knows this opcode, but has no method for it."""
    telegram = Telegram(Opcode.DIRECT_UPDATE_RESET_COUNT, reply_req=reply)
    telegram.add_u8(port.value)
    return telegram
