"""Poses from an outside tracker, over MQTT."""

import trio
from pydantic import ValidationError

from ramd.interfaces import DeviceError, Host, Message, PoseSource, Settings, Sighting
from ramd.interfaces.settings import Topic
from ramd.messages.events import PoseEvent

SILENCE_SECONDS = 1.95  # Just ahead of the daemon's own deadline, which knows of no remedy.


class MqttPoseSettings(Settings):
    topic: Topic


class MqttPose(PoseSource):
    settings_type = MqttPoseSettings

    def __init__(self, settings: MqttPoseSettings, host: Host) -> None:
        self._topic = settings.topic
        self._newest: Sighting | None = None
        self._arrived = trio.Event()
        host.bus.subscribe(settings.topic, self._on_pose)

    async def read(self) -> Sighting | None:
        with trio.move_on_after(SILENCE_SECONDS) as silence:
            await self._arrived.wait()
        if silence.cancelled_caught:
            raise DeviceError(
                f"nothing arrives on {self._topic}; start the tracker, or check pose.topic"
            )
        self._arrived = trio.Event()
        newest, self._newest = self._newest, None
        return newest

    def _on_pose(self, message: Message) -> None:
        if message.retained:  # It could be of any age.
            return
        try:
            pose = PoseEvent.model_validate_json(message.payload, strict=True).pose
            self._newest, self.why_unseen = Sighting(pose, message.received_at), None
        except ValidationError:
            self.why_unseen = 'its messages are not {"x", "y", "heading_deg"}'
        self._arrived.set()
