"""A home-made robot that takes commands and acknowledges them over MQTT."""

import json
import uuid
from typing import Literal

import structlog
import trio
from pydantic import BaseModel, FiniteFloat, ValidationError

from ramd.interfaces import DeviceError, Host, Message, Robot, Settings
from ramd.interfaces.settings import Topic
from ramd.world.steps import Move, Senses

log = structlog.get_logger()


class MqttRobotSettings(Settings):
    topic: Topic


class _Ack(BaseModel):
    id: str
    status: Literal["done", "error"]
    error: str | None = None
    battery_volts: FiniteFloat | None = None
    battery_low: bool = False
    proximity: tuple[FiniteFloat, ...] = ()


class MqttRobot(Robot):
    settings_type = MqttRobotSettings
    answers_at_rest = False

    def __init__(self, settings: MqttRobotSettings, host: Host) -> None:
        self._topic, self._bus = settings.topic, host.bus
        self._awaited: dict[str, trio.MemorySendChannel[tuple[_Ack, float]]] = {}
        self._senses = Senses()
        host.bus.subscribe(f"{self._topic}/ack", self._on_ack)

    async def move(self, move: Move) -> float:
        command_id = uuid.uuid4().hex
        self._awaited[command_id], acks = trio.open_memory_channel[tuple[_Ack, float]](1)
        try:
            fields = move._asdict()
            if not move.rolling:
                del fields["rolling"]
            command = json.dumps({"id": command_id} | fields).encode()
            # QoS 0, since a broker that retried could make the robot move twice.
            if not self._bus.publish(f"{self._topic}/command", command):
                raise DeviceError("there is no broker to carry the command")
            ack, received_at = await acks.receive()
        finally:
            self._awaited.pop(command_id, None)
        if ack.status == "error":
            raise DeviceError(f"it reported an error: {(ack.error or 'no details')[:200]}")
        self._senses = Senses(ack.battery_volts, ack.battery_low, ack.proximity)
        return received_at

    async def stop(self) -> None:
        self._bus.publish(f"{self._topic}/stop", b"{}", qos=1)

    async def sense(self) -> Senses:
        return self._senses

    def _on_ack(self, message: Message) -> None:
        try:
            ack = _Ack.model_validate_json(message.payload)
        except ValidationError:
            log.warning('ignored an ack that is not {"id", "status"}', topic=message.topic)
            return
        if waiter := self._awaited.pop(ack.id, None):
            waiter.send_nowait((ack, message.received_at))
