"""A webcam, a video file or a network stream, through OpenCV."""

import math
import re
import time
from pathlib import Path

import cv2
import numpy as np
import structlog
import trio
from pydantic import Field, ValidationInfo, field_serializer, field_validator

from ramd.devices.camera_locks import lock_controls
from ramd.interfaces import Camera, DeviceError, Frame, Host, Image, Settings
from ramd.interfaces.settings import beside_the_file, must_exist, without_secrets
from ramd.links.blocking import in_thread

log = structlog.get_logger()

TIMEOUTS = [cv2.CAP_PROP_OPEN_TIMEOUT_MSEC, 5000, cv2.CAP_PROP_READ_TIMEOUT_MSEC, 5000]
ONE_THREAD = [cv2.CAP_PROP_N_THREADS, 1]  # Each further one holds a frame back.
# A driver's timestamp that is older than this is on some other clock.
OLDEST_PLAUSIBLE_SECONDS = 60
# A stream has no capture times. After a longer gap, its next frames may be old ones from a queue.
LONGEST_STREAM_GAP_SECONDS = 0.3


def _is_device(source: int | str) -> bool:
    return isinstance(source, int) or source.startswith("/dev/")


def _is_stream(source: int | str) -> bool:
    return bool(re.match(r"\w+://", str(source)))


def _is_file(source: int | str) -> bool:
    return not (_is_device(source) or _is_stream(source))


class OpenCvSettings(Settings):
    source: int | str = 0
    lock: bool = True
    focus: float = Field(0, ge=0)  # In the camera's own steps. On most, 0 is the farthest.

    @field_validator("source")
    @classmethod
    def _resolve(cls, source: int | str, info: ValidationInfo) -> int | str:
        if str(source).isdecimal():
            return int(source)
        return (
            str(must_exist(beside_the_file(Path(str(source)), info)))
            if _is_file(source)
            else source
        )

    @field_serializer("source")
    def _hide_secrets(self, source: int | str) -> int | str:
        return source if isinstance(source, int) else without_secrets(source)


class OpenCvCamera(Camera):
    settings_type = OpenCvSettings

    def __init__(self, settings: OpenCvSettings, host: Host) -> None:
        assert host.camera is not None
        self._source, self._resolution = settings.source, host.camera.resolution
        self._settings = settings
        self._name = without_secrets(str(settings.source))
        self._video: cv2.VideoCapture | None = None
        self._period = self._due = 0.0
        self._last_capture = math.inf

    async def open(self) -> None:
        self._video = await in_thread(self._open)
        self._last_capture = math.inf
        if _is_file(self._source):  # A file would otherwise play as fast as it decodes.
            self._period = 1 / (self._video.get(cv2.CAP_PROP_FPS) or 30)

    async def close(self) -> None:
        # Releasing a capture under a thread that hangs in `read` would crash. OpenCV releases it
        # when the last reference goes, which is here or, later, in that thread.
        last_reference, self._video = [self._video], None
        await in_thread(last_reference.clear)

    async def read(self) -> Frame:
        await trio.sleep_until(self._due)
        self._due = trio.current_time() + self._period
        image, captured_at = await in_thread(self._read, self._video)
        gap, self._last_capture = captured_at - self._last_capture, captured_at
        if _is_stream(self._source) and gap > LONGEST_STREAM_GAP_SECONDS:
            raise DeviceError(f"{self._name} stalled; it must deliver at least 4 frames a second")
        return Frame(image, trio.current_time() - (time.monotonic() - captured_at))

    def _open(self) -> cv2.VideoCapture:
        if _is_device(self._source):
            video = cv2.VideoCapture(self._source)
            video.set(cv2.CAP_PROP_FRAME_WIDTH, self._resolution[0])
            video.set(cv2.CAP_PROP_FRAME_HEIGHT, self._resolution[1])
        else:
            video = cv2.VideoCapture(str(self._source), cv2.CAP_FFMPEG, TIMEOUTS + ONE_THREAD)
        if not video.isOpened():
            raise DeviceError(f"cannot open {self._name}; is it connected, free and permitted?")
        if _is_device(self._source) and self._settings.lock:
            log.info("camera opened", locked=lock_controls(video, self._settings.focus))
        return video

    def _read(self, video: cv2.VideoCapture) -> tuple[Image, float]:
        grabbed = video.grab()
        captured_at = time.monotonic()
        decoded, image = video.retrieve() if grabbed else (False, None)
        if not decoded:
            raise DeviceError(f"{self._name} has stopped delivering frames")
        if _is_device(self._source):
            # Video4Linux stamps a frame on the monotonic clock, which shows any lag in its queue.
            stamp = video.get(cv2.CAP_PROP_POS_MSEC) / 1000
            if stamp > 0 and 0 <= captured_at - stamp < OLDEST_PLAUSIBLE_SECONDS:
                captured_at = stamp
        return np.asarray(image, np.uint8), captured_at
