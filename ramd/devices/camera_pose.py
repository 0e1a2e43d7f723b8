"""Poses from a marker on the robot, seen by the overhead camera."""

import math

from ramd.interfaces import Host, PoseSource, Settings, Sighting
from ramd.links.blocking import in_thread
from ramd.vision.markers import Marker, MarkerFinder, MarkerName


class CameraPoseSettings(Settings):
    marker: MarkerName


class CameraPose(PoseSource):
    settings_type = CameraPoseSettings
    uses_camera = True

    def __init__(self, settings: CameraPoseSettings, host: Host) -> None:
        assert host.camera is not None
        self._camera = host.camera
        self._finder = MarkerFinder(Marker.parse(settings.marker))
        self._looked_at = -math.inf

    async def read(self) -> Sighting | None:
        image, self._looked_at = await self._camera.wait_frame(after=self._looked_at)
        found = await in_thread(self._finder.find, image)
        return found and Sighting(found.pose(self._camera.view), self._looked_at)
