"""The capture task: drain the camera, and keep only its newest true frame."""

import math

import numpy as np
import trio

from ramd.config.camera import CameraTable
from ramd.daemon.changes import Changes
from ramd.daemon.supervisor import Supervisor, deadline
from ramd.interfaces import Camera, DeviceError, Frame
from ramd.world.calibration import Calibration
from ramd.world.view import FloorView, require_size

FIRST_FRAME_SECONDS, NEXT_FRAME_SECONDS = 5, 1.5
LONGEST_LAG_SECONDS = 1


class Capture:
    def __init__(self, table: CameraTable, changes: Changes) -> None:
        self._table, self.resolution = table, table.resolution
        self.supervisor = Supervisor("camera", changes)
        self.frames = 0
        self._newest = Frame(np.empty((0, 0, 3), np.uint8), -math.inf)
        self._new_frame = Changes()

    @property
    def calibration(self) -> Calibration:
        return self._table.calibrated

    @property
    def view(self) -> FloorView:
        return self._table.view

    async def wait_frame(self, after: float) -> Frame:
        await self._new_frame.wait_until(lambda: self._newest.captured_at > after)
        return self._newest

    async def run(self, camera: Camera) -> None:
        async def session() -> None:
            async with self.supervisor.opened(camera):
                seconds: float = FIRST_FRAME_SECONDS
                while True:
                    self._newest = await self._read_new(camera, seconds)
                    self.frames += 1
                    self.supervisor.clear()
                    self._new_frame.notify()
                    seconds = NEXT_FRAME_SECONDS

        await self.supervisor.keep_running(session)

    async def _read_new(self, camera: Camera, seconds: float) -> Frame:
        """A sensor's noise makes every picture differ. An unplugged camera may repeat its last."""
        with deadline(seconds, "no new picture arrived"):
            frame = await camera.read()
            while not self._table.allow_repeats and _is_repeat(frame, self._newest):
                await trio.lowlevel.checkpoint()
                frame = await camera.read()
        require_size(frame.image.shape, self.resolution)
        if trio.current_time() - frame.captured_at > LONGEST_LAG_SECONDS:
            raise DeviceError(f"its pictures lag by more than {LONGEST_LAG_SECONDS} s")
        return frame


def _is_repeat(frame: Frame, last: Frame) -> bool:
    """A few rows nearly always settle it."""
    return all(np.array_equal(frame.image[::every], last.image[::every]) for every in (64, 1))
