import time
from types import SimpleNamespace
from unittest import mock

import cv2
import numpy as np
import pytest
import trio

from ramd.devices.opencv_camera import OpenCvCamera, OpenCvSettings
from ramd.interfaces import DeviceError

pytestmark = pytest.mark.trio
HOST = SimpleNamespace(camera=SimpleNamespace(resolution=(64, 48)))


async def opened(source):
    camera = OpenCvCamera(OpenCvSettings(source=source), HOST)
    await camera.open()
    return camera


async def test_a_video_file_plays_no_faster_than_its_rate_and_then_ends(tmp_path):
    path = str(tmp_path / "clip.avi")
    video = cv2.VideoWriter(path, cv2.VideoWriter.fourcc(*"MJPG"), 20, (64, 48))
    for grey in 0, 100, 200:
        video.write(np.full((48, 64, 3), grey, np.uint8))
    video.release()
    camera, started = await opened(path), trio.current_time()
    assert [(await camera.read()).image.mean() for _ in range(3)] == pytest.approx(
        [0, 100, 200], abs=3
    )
    assert trio.current_time() - started >= 2 / 20
    with pytest.raises(DeviceError, match="stopped delivering"):
        await camera.read()
    await camera.close()


async def test_a_device_is_asked_for_the_resolution_and_its_own_stamps_show_lag(monkeypatch):
    device = mock.Mock(retrieve=lambda: (True, np.zeros((48, 64, 3))))
    device.get.return_value = (time.monotonic() - 2) * 1000
    monkeypatch.setattr(cv2, "VideoCapture", {3: device}.get)
    frame = await (await opened("3")).read()
    device.set.assert_any_call(cv2.CAP_PROP_FRAME_WIDTH, 64)
    assert trio.current_time() - frame.captured_at >= 2


async def test_a_stream_that_is_not_there_is_named_without_its_password(port, capfd):
    with pytest.raises(DeviceError, match=rf"\*\*\*@127.0.0.1:{port}") as raised:
        await opened(f"http://admin:hunter2@127.0.0.1:{port}/video?token=hunter2")
    assert "hunter2" not in str(raised.value) + str(capfd.readouterr())


async def test_a_stream_that_stalled_is_not_trusted_until_it_is_reopened(monkeypatch):
    stream = mock.Mock(retrieve=lambda: (True, np.zeros((48, 64, 3))))
    monkeypatch.setattr(cv2, "VideoCapture", lambda *_: stream)
    camera = await opened("rtsp://camera.invalid/live")
    await camera.read()
    await trio.sleep(0.35)
    with pytest.raises(DeviceError, match="stalled"):
        await camera.read()
    await camera.open()
    await camera.read()


class Webcam:
    """Like many, it reports a stale exposure while it chooses its own."""

    def __init__(self, controls, dimmest=1):
        self.values, self._dimmest = dict.fromkeys(controls, 1), dimmest
        self.grab = self.isOpened = lambda: True

    def get(self, control):
        return self.values.get(control, -1)

    def set(self, control, value):
        if control in self.values:
            self.values[control] = value
        return control in self.values

    def retrieve(self):
        is_manual = self.values.get(cv2.CAP_PROP_AUTO_EXPOSURE) == 1
        exposure = max(self.get(cv2.CAP_PROP_EXPOSURE), self._dimmest) if is_manual else 150
        return True, np.full((48, 64, 3), 12 * exposure**0.45, np.uint8)


CONTROLS = ["AUTOFOCUS", "FOCUS", "AUTO_WB", "AUTO_EXPOSURE", "EXPOSURE"]


@pytest.mark.parametrize(
    ("controls", "dimmest", "expected"),
    [(CONTROLS, 1, [0, 0, 0, 1]), (CONTROLS, 600, [0, 0, 0, 3]), ([], 1, [])],
    ids=["all", "no fit exposure", "none"],
)
async def test_every_open_locks_what_the_camera_allows(monkeypatch, controls, dimmest, expected):
    camera = OpenCvCamera(OpenCvSettings(), HOST)
    for _ in range(2):
        webcam = Webcam([getattr(cv2, f"CAP_PROP_{name}") for name in controls], dimmest)
        monkeypatch.setattr(cv2, "VideoCapture", {0: webcam}.get)
        await camera.open()
        assert list(webcam.values.values())[:4] == expected
        assert (await camera.read()).image.mean() == pytest.approx(114, rel=0.1)
