"""Two motors of a hub as a differential drive.

The two are paired, so that one command starts both, and the hub itself times the move.
"""

import re
from collections.abc import Callable
from functools import partial
from typing import Literal, Self

import trio
from pydantic import Field, field_validator, model_validator

from ramd.plugin import DeviceError, Host, Move, Robot, Senses, WheelSettings
from ramd_lego_ble import protocol
from ramd_lego_ble.hub import HubState
from ramd_lego_ble.protocol import Progress
from ramd_lego_ble.radio import Radio, scan

REPLY_SECONDS = 1.0
FEEDBACK_SECONDS = 0.4  # After a move should have ended.
LATENCY_SECONDS = 0.1
# In seconds at full speed. A move of this much turns any motor by several degrees.
SHORTEST_TELLING_MOVE = 0.02


class LegoSettings(WheelSettings):
    address: str  # Required, so that it can never take a neighbour's hub.
    left_motor: Literal["A", "B", "C", "D"] = "A"
    right_motor: Literal["A", "B", "C", "D"] = "B"
    low_battery_percent: int = Field(10, ge=0, le=100)

    @field_validator("address")
    @classmethod
    def _is_an_address(cls, address: str) -> str:
        address = address.strip().upper()
        if not re.fullmatch(r"([0-9A-F]{2}:){5}[0-9A-F]{2}|[0-9A-F-]{36}", address):
            raise ValueError('should look like "90:84:2B:01:02:03"; `ramd doctor --list` finds it')
        return address

    @model_validator(mode="after")
    def _has_two_motors(self) -> Self:
        if self.left_motor == self.right_motor:
            raise ValueError("left_motor and right_motor should differ")
        return self


class LegoRobot(Robot):
    settings_type = LegoSettings
    motion_keys = "left_motor", "right_motor", "reversed"

    def __init__(self, settings: LegoSettings, host: Host) -> None:
        self._settings = settings
        self._news, self._moving = trio.Event(), trio.CancelScope()
        self._forget()

    @classmethod
    async def discover(cls) -> list[str]:
        return await scan()

    def longest_seconds(self, move: Move) -> float:
        return move.seconds + LATENCY_SECONDS

    async def open(self) -> None:
        self._forget()
        await self._radio.connect(self._settings.address)
        hub = self._hub
        await self._wait_for(lambda: {*self._ports} <= hub.devices.keys(), REPLY_SECONDS)
        for letter in self._settings.left_motor, self._settings.right_motor:
            if hub.devices.get(hub.port(letter)) not in protocol.ENCODER_MOTORS:
                raise DeviceError(
                    f"port {letter} has no motor that the hub can time; plug in one with a "
                    "rotation sensor, or check robot.left_motor and robot.right_motor"
                )
        await self._radio.write(*map(protocol.select_degrees, self._ports))
        await self.sense()  # By the time that it answers, it has announced any pair of its own.
        if hub.pair_of(self._ports) is None:
            await self._radio.write(protocol.pair_up(*self._ports))
            if not await self._wait_for(
                lambda: hub.pair_of(self._ports) is not None, REPLY_SECONDS
            ):
                raise DeviceError("the hub will not pair the two motors; use two of one kind")

    async def close(self) -> None:
        await self._radio.disconnect()

    async def move(self, move: Move) -> float:
        hub, pair = self._hub, self._pair()
        speeds = dict(zip(self._ports, self._settings.speeds(move), strict=True))
        command = protocol.timed_move(pair, move.seconds, *(speeds[p] for p in hub.pairs[pair]))
        with trio.CancelScope() as self._moving:
            hub.expect_move(pair)
            await self._radio.write(command)
            if not move.rolling:
                await self._wait_out(move)
        return trio.current_time()

    async def stop(self) -> None:
        self._moving.cancel()
        await self._radio.write(*map(protocol.brake, self._ports))

    async def sense(self) -> Senses:
        hub = self._hub
        hub.battery_percent = None
        # Replies keep their order, so the battery's also vouches for the others.
        await self._radio.write(*map(protocol.ask_value, self._ports), protocol.ask_battery())
        await self._wait_for(lambda: hub.battery_percent is not None, REPLY_SECONDS)
        if (percent := hub.battery_percent) is None:
            raise DeviceError("the hub does not answer; is it in range?")
        return Senses(
            battery_low=percent < self._settings.low_battery_percent, battery_percent=percent
        )

    async def _wait_out(self, move: Move) -> None:
        hub, before = self._hub, dict(self._hub.degrees)
        await self._wait_for(lambda: False, move.seconds)
        if await self._wait_for(lambda: hub.ending, FEEDBACK_SECONDS):
            if hub.ending and Progress.COMPLETED not in hub.ending:
                raise DeviceError("the hub cut a move short")
            return
        # Hubs do leave feedback out. Then the encoders show whether the move was made.
        await self._radio.write(*map(protocol.brake, self._ports))
        await self.sense()
        is_telling = max(abs(move.left), abs(move.right)) * move.seconds >= SHORTEST_TELLING_MOVE
        if is_telling and not hub.has_begun and hub.degrees == before:
            raise DeviceError("the hub ignored a move; switch it off and on")

    @property
    def _ports(self) -> tuple[int, int]:
        return self._hub.port(self._settings.left_motor), self._hub.port(self._settings.right_motor)

    def _pair(self) -> int:
        if (pair := self._hub.pair_of(self._ports)) is None:
            raise DeviceError("a motor has been unplugged from the hub")
        return pair

    def _forget(self) -> None:
        """A new state for each connection, which late news of the last one cannot reach."""
        hub = self._hub = HubState()
        lost = partial(hub.fail, "the link to the hub is lost; is it on and in range?")
        self._radio = Radio(partial(self._tell, hub.hear), partial(self._tell, lost))

    def _tell(self, update: Callable[..., None], *news: bytes) -> None:
        update(*news)
        self._news.set()
        self._news = trio.Event()

    async def _wait_for(self, condition: Callable[[], object], seconds: float) -> bool:
        with trio.move_on_after(seconds):
            while not (self._hub.fault or condition()):
                await self._news.wait()
        if self._hub.fault:
            raise DeviceError(self._hub.fault)
        return bool(condition())
