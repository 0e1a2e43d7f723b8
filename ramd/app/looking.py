"""Pictures for a calibration, from the configured camera. No robot is connected."""

from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial
from typing import TypeVar

import cv2
import numpy as np
import trio

from ramd.config.loading import Config
from ramd.daemon.capture import Capture
from ramd.daemon.changes import Changes
from ramd.interfaces import Host, Image, Message
from ramd.links.blocking import in_thread
from ramd.vision.calibration.boards import Board, BoardView, find_board
from ramd.vision.calibration.floor import find_floor_markers
from ramd.vision.calibration.intrinsics import (
    ENOUGH_VIEWS,
    are_enough,
    is_new,
    place_of,
    places_missed,
)
from ramd.world.errors import UserError, ungrouped

T = TypeVar("T")
Say = Callable[[str], None]
Look = Callable[[], Awaitable[Image]]

CAMERA_SECONDS, GIVE_UP_SECONDS = 10, 60
# Shares of the picture's width: what a steady hand moves between frames, and what makes a new view.
STEADY, NEW_VIEW = 0.004, 0.06
AVERAGED_FRAMES = 12


class _NoBroker:
    def subscribe(self, topic: str, handle: Callable[[Message], None]) -> None:
        raise UserError("camera.driver: it needs a broker; calibrate from photos")

    def publish(self, topic: str, payload: bytes, *, qos: int = 0, retain: bool = False) -> bool:
        return False


def collect_views(
    config: Config, boards: tuple[Board, ...], say: Say
) -> tuple[list[BoardView], tuple[int, int]]:
    """Until there are enough, all over the picture, or none has come for a minute."""

    async def watch(look: Look) -> tuple[list[BoardView], tuple[int, int]]:
        height, width, _ = (await look()).shape
        views: list[BoardView] = []
        view = None
        say("Hold the board about half a metre from the camera. Tilt it, move it about, and pause.")
        with trio.move_on_after(GIVE_UP_SECONDS) as patience:
            while not are_enough(views, (width, height)):
                last, view = view, await in_thread(find_board, await look(), boards)
                if not (view and last) or is_new(view, [last], width, STEADY):
                    continue
                if is_new(view, views, width, NEW_VIEW):
                    views.append(view)
                    missed = places_missed(views, (width, height))
                    hint = f"; yet to reach: {', '.join(missed[:3])}" if missed else ""
                    place = place_of(view, (width, height))
                    say(f"View {len(views)} of {ENOUGH_VIEWS} or more, at the {place}{hint}")
                    patience.relative_deadline = GIVE_UP_SECONDS
        return views, (width, height)

    return _with_camera(config, watch)


def photograph_floor(config: Config, with_markers: bool, say: Say) -> Image:
    """The mean of several frames in which nothing moves, once all four markers are in view."""

    async def watch(look: Look) -> Image:
        say(
            "Now leave the floor markers and the robot in plain view."
            if with_markers
            else "Stand clear."
        )
        picture = await look()
        with trio.move_on_after(GIVE_UP_SECONDS):
            while True:
                frames = [await look() for _ in range(AVERAGED_FRAMES)]
                picture = np.asarray(np.rint(np.mean(frames, axis=0, dtype=np.float32)), np.uint8)
                with suppress(UserError):
                    if with_markers:
                        await in_thread(find_floor_markers, picture)
                    if _is_still(frames[0], frames[-1]):
                        break
        return picture

    return _with_camera(config, watch)


def _is_still(one: Image, other: Image) -> bool:
    small = [cv2.resize(each, (80, 60), interpolation=cv2.INTER_AREA) for each in (one, other)]
    return bool(cv2.absdiff(small[0], small[1]).max() < 20)


def _with_camera(config: Config, watch: Callable[[Look], Awaitable[T]]) -> T:
    async def session() -> T:
        assert config.camera is not None
        capture = Capture(config.camera_table, Changes())
        camera = config.camera.plugin(config.camera.settings, Host(_NoBroker(), capture))
        async with trio.open_nursery() as nursery:
            nursery.start_soon(capture.run, camera)
            result = await watch(partial(_next_picture, capture))
            nursery.cancel_scope.cancel()
        return result

    with ungrouped(UserError):
        return trio.run(session)


async def _next_picture(capture: Capture) -> Image:
    with trio.move_on_after(CAMERA_SECONDS):
        return (await capture.wait_frame(trio.current_time())).image
    raise UserError(f"camera: {capture.supervisor.fault}; if ramd is running, stop it first")
