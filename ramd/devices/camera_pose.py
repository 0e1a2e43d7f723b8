"""Poses from a marker on the robot, seen by the overhead camera."""

import math
from contextlib import suppress

import cv2
from pydantic import Field

from ramd.interfaces import Host, Image, PoseSource, Settings, Sighting
from ramd.interfaces.shapes import PointSetting
from ramd.links.blocking import in_thread
from ramd.vision.calibration.bumps import BumpWatch
from ramd.vision.tracking.diagnosis import diagnose
from ramd.vision.tracking.follower import compile_kernels
from ramd.vision.tracking.locator import Locator
from ramd.vision.tracking.patterns import Marker, MarkerName, parse_marker
from ramd.world.calibration import Calibration, Mount
from ramd.world.errors import blaming
from ramd.world.pose import Pose

# A hand passes quickly, and needs no explaining.
EXPLAIN_AFTER_SECONDS, EXPLAIN_EVERY_SECONDS = 1, 10
PICTURE = "unseen.jpg"
BUMPED = "the camera has moved; put it back, or stop ramd and run `ramd calibrate --keep lens`"


class CameraPoseSettings(Settings):
    marker: MarkerName
    marker_metres: float | None = Field(None, ge=0.005, le=2)
    # Left out: as `ramd calibrate` measured them.
    marker_height: float | None = Field(None, ge=0, le=5)
    marker_offset: PointSetting | None = None
    marker_rotation_deg: float | None = Field(None, ge=-360, le=360)

    @property
    def pattern(self) -> Marker:
        return parse_marker(self.marker)

    def mount(self, measured: Mount) -> Mount:
        height, offset, turn = self.marker_height, self.marker_offset, self.marker_rotation_deg
        return Mount(
            measured.height if height is None else height,
            measured.offset if offset is None else complex(*offset),
            measured.rotation if turn is None else math.radians(turn),
        )

    def locator(self, calibration: Calibration, **options: float) -> Locator:
        mount = self.mount(calibration.mount)
        with blaming("pose.marker_height: "):
            return Locator(self.pattern, calibration.view, mount, self.marker_metres, **options)


class CameraPose(PoseSource):
    settings_type = CameraPoseSettings
    motion_keys = ("marker_height", "marker_offset", "marker_rotation_deg")
    uses_camera = True

    def __init__(self, settings: CameraPoseSettings, host: Host) -> None:
        assert host.camera is not None
        self._camera, calibration = host.camera, host.camera.calibration
        self._locator, self._watch = settings.locator(calibration), BumpWatch(calibration)
        self._latency = calibration.latency_seconds
        self._picture = host.folder and host.folder / PICTURE
        self._looked_at, self._explain_at = -math.inf, math.inf

    @classmethod
    def warm_up(cls) -> None:
        compile_kernels()

    async def read(self) -> Sighting | None:
        image, self._looked_at = await self._camera.wait_frame(after=self._looked_at)
        pose = await in_thread(self._look, image, self._looked_at)
        return pose and Sighting(pose, self._looked_at - self._latency)

    def _look(self, image: Image, time: float) -> Pose | None:
        if self._watch.has_moved(image, time):
            self.why_unseen, self._explain_at = BUMPED, time
            return None
        if pose := self._locator.locate(image, time):
            self.why_unseen, self._explain_at = None, math.inf
        elif time >= self._explain_at:
            self.why_unseen, self._explain_at = self._explain(image), time + EXPLAIN_EVERY_SECONDS
        elif self._explain_at == math.inf:
            self._explain_at = time + EXPLAIN_AFTER_SECONDS
        return pose

    def _explain(self, image: Image) -> str:
        diagnosis = diagnose(image, self._locator.follower)
        if self._picture:
            with suppress(OSError):  # A full disk has its own report.
                self._picture.write_bytes(
                    cv2.imencode(".jpg", diagnosis.drawn_on(image))[1].tobytes()
                )
                return f"{diagnosis.sentence} (see {self._picture})"
        return diagnosis.sentence
