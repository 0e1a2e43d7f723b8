"""Poses from an outside tracker, over MQTT."""

import trio
from pydantic import ValidationError

from ramd.interfaces import Host, Message, PoseSource, Settings, Sighting
from ramd.interfaces.settings import Topic
from ramd.messages.events import PoseEvent


class MqttPoseSettings(Settings):
    topic: Topic


class MqttPose(PoseSource):
    settings_type = MqttPoseSettings

    def __init__(self, settings: MqttPoseSettings, host: Host) -> None:
        self._newest: Sighting | None = None
        self._arrived = trio.Event()
        host.bus.subscribe(settings.topic, self._on_pose)

    async def read(self) -> Sighting | None:
        await self._arrived.wait()
        self._arrived = trio.Event()
        newest, self._newest = self._newest, None
        return newest

    def _on_pose(self, message: Message) -> None:
        if message.retained:  # It could be of any age.
            return
        try:
            pose = PoseEvent.model_validate_json(message.payload, strict=True).pose
            self._newest = Sighting(pose, message.received_at)
        except ValidationError:
            pass  # The tracker is there, but this shows no robot.
        self._arrived.set()
