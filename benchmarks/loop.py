"""The real daemon on mosquitto, with the default agent: how soon it answers, and what it costs.

Each delay is timed from outside, so it includes the broker both ways and the journal's write.
"""

import itertools
import json
import multiprocessing
import threading
import time
from bisect import bisect
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any
from urllib.request import Request, urlopen

import numpy as np
import psutil
from websockets.sync.client import connect

from benchmarks.bench import Bench, bench
from benchmarks.report import print_table
from ramd.world.pose import Pose
from tests.rigs.live import service
from tests.rigs.puppet import DAEMON
from tests.rigs.room import MARKER, Room
from tests.rigs.stream import mjpeg_stream

STEPS, VIEWERS, FPS, MOVE_SECONDS, IDLE_SECONDS = 400, 3, 30, 0.1, 10
IN_THE_ROOM = {
    "agent": None,
    "web": {"port": 0},
    "arena.boundary": [[0, 0], [1.5, 0], [1.5, 1], [0, 1]],
    "task.goal": {"x": 1.25, "y": 0.7, "radius": 0.1},
}


def watch(url: str) -> None:
    """What a page asks for: events, pictures, and after each step its planned path."""

    def pictures() -> None:
        while True:
            urlopen(f"{url}api/picture.jpg").read()

    threading.Thread(target=pictures, daemon=True).start()
    with connect(f"ws{url[4:]}api/events") as events:
        for batch in events:
            for topic, payload in json.loads(batch):
                if topic == "step":
                    body = json.dumps({"layer": "path", "pose": payload["after"]}).encode()
                    kind = {"Content-Type": "application/json"}
                    urlopen(Request(f"{url}api/request/inspect", body, kind)).read()


@contextmanager
def viewers(url: str) -> Iterator[None]:
    context = multiprocessing.get_context("spawn")
    with ExitStack() as stack:
        for _ in range(VIEWERS):
            (process := context.Process(target=watch, args=(url,))).start()
            stack.callback(process.kill)
        time.sleep(8)  # For their imports.
        yield


@contextmanager
def daemon_with(seed: int, has_camera: bool, **changes: Any) -> Iterator[tuple[Bench, int, float]]:
    """Also its process id, and the seconds until it was online."""
    room = Room(seed)  # Rendering would take a core, so the camera shows a robot that stands still.
    frames = itertools.cycle([room.picture(Pose(0.5, 0.5, 1)) for _ in range(5)])
    with mjpeg_stream(frames.__next__, FPS) as url:
        camera = {"camera": {"source": url}} if has_camera else {}
        with bench(**IN_THE_ROOM, **camera, **changes) as place:
            room.true_calibration().write(place.folder / "calibration.toml")
            started = time.monotonic()
            with service(place.config) as process:
                place.rig.until_online()
                ready = time.monotonic() - started
                place.rig.until(
                    lambda: [h for h in place.rig.heard[f"{DAEMON}/health"] if not h["faults"]]
                )
                yield place, process.pid, ready


def delays(place: Bench, seed: int) -> tuple[float, float]:
    """The median and the 99th percentile, in milliseconds, within episodes."""
    rig = place.rig
    rig.move_seconds = MOVE_SECONDS
    rig.ok("start", seed=seed)
    while len(rig.steps) < STEPS:
        time.sleep(0.5)
    rig.ok("stop")
    gaps = [
        rig.command_times[number]
        - rig.arrival_times[bisect(rig.arrival_times, rig.command_times[number]) - 1]
        for number, step in enumerate(rig.steps)
        if step["step"] > 1
    ]
    median, p99 = np.percentile(gaps, (50, 99)) * 1e3
    return float(median), float(p99)


def run(seed: int) -> dict[str, float]:
    figures = {}
    with daemon_with(seed, has_camera=False) as (place, _, _):
        figures["median_ms"], figures["p99_ms"] = delays(place, seed)
    with daemon_with(seed, has_camera=True) as (place, _, _), viewers(place.rig.web_url):
        figures["watched_median_ms"], figures["watched_p99_ms"] = delays(place, seed)
    for _ in range(2):  # The first may compile the tracker.
        with daemon_with(seed, has_camera=True, pose={"marker": MARKER}) as (_, pid, ready):
            figures["ready_seconds"] = ready
            figures["idle_percent"] = psutil.Process(pid).cpu_percent(IDLE_SECONDS)
    print_table(("figure", "value"), figures.items())
    return {name: round(value, 2) for name, value in figures.items()}
