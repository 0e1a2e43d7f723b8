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
HOST = SimpleNamespace(camera=SimpleNamespace(view=SimpleNamespace(resolution=(64, 48))))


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
