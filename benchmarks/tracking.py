"""ramd's tracker beside OpenCV's ArUco detector and AprilTag, on the same rendered video.

The robot drives in short moves over real floor textures, and a hand passes over it now and then.
ramd's time includes its searches and the conversion to metres; the peers only find corners.
"""

import math
import time
from collections import defaultdict, deque
from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from typing import NamedTuple, TypeVar

import cv2
import numpy as np
import pupil_apriltags

from benchmarks.report import print_table
from benchmarks.studio import BOARD, HAND, Conditions, Sheet, Studio, floor_markers, real_textures
from ramd.interfaces import Image
from ramd.vision.calibration.boards import PRINTED_BOARD, BoardView, find_board
from ramd.vision.calibration.floor import find_floor_markers, floor_from_markers, marker_height
from ramd.vision.calibration.intrinsics import are_enough, fit_lens
from ramd.vision.tracking.follower import compile_kernels
from ramd.vision.tracking.locator import Locator
from ramd.vision.tracking.patterns import Marker, Square, parse_marker
from ramd.world.calibration import Mount
from ramd.world.pose import Outcome, Pose, Tolerance, wrap
from ramd.world.view import FloorView

SQUARES = {"aruco:DICT_4X4_50:7": 0.1, "apriltag:36h11:0": 0.12}
OTHERS = {"robocup:blue:3": 0.17, "disc": 0.1}
HEIGHT, SPACING, FPS, FRAMES = 0.1, (1.5, 1.0), 30, 600
FALSE_POSE = Tolerance(0.01, math.radians(5))
HAND_FRAMES, HAND_EVERY = 9, 120
BATCH = 60  # Frames are rendered this many at a time, and then each contender goes through them.


T = TypeVar("T")
Shot = tuple[Image, Pose, bool]  # A frame, the true pose, and whether the hand is away.


class AprilTags(pupil_apriltags.Detector):  # type: ignore[misc]
    def __del__(self) -> None:
        """The library's own frees its families before the detector that uses them, and crashes."""


class Scene(NamedTuple):
    resolution: tuple[int, int]
    light: Conditions
    shutter: float  # Seconds.
    markers: dict[str, float]


SCENES = {
    "480p": Scene((640, 480), Conditions(), 1 / 120, SQUARES | OTHERS),
    "1080p": Scene((1920, 1080), Conditions(), 1 / 120, SQUARES),
    "dim": Scene(
        (640, 480), Conditions(exposure=0.04, blur=1.3, noise=5), 1 / 30, SQUARES | OTHERS
    ),
}


def calibrate(studio: Studio, marker: Marker, metres: float) -> tuple[FloorView, Mount]:
    """As `ramd calibrate --spacing 1.5x1` does, with the marker's height left to be measured."""
    views: list[BoardView] = []
    while not are_enough(views, studio.resolution):
        view = find_board(studio.photograph([studio.held_up(BOARD)]), (PRINTED_BOARD,))
        views += [view] if view else []
    fit = fit_lens(views, studio.resolution)
    studio.lay(*floor_markers(studio.rng, SPACING))
    robot = Sheet.showing(marker, metres).lying(Pose(0.6, 0.4, 1), HEIGHT)
    picture = studio.photograph([robot], light=Conditions(noise=1))  # The mean of a few frames.
    floor = floor_from_markers(fit, find_floor_markers(picture), SPACING).stand.view(fit.lens)
    return floor, Mount(marker_height(picture, floor, marker, metres))


def drive(rng: np.random.Generator) -> Iterator[tuple[Pose, float, float]]:
    """The pose in each frame, with its speed and rate of turn: half a second on, a quarter off."""
    pose = Pose(0.75, 0.5, rng.uniform(-math.pi, math.pi))
    while True:
        inwards = wrap(math.atan2(0.5 - pose.y, 0.75 - pose.x) - pose.heading)
        speed, turn = rng.uniform(0.15, 0.35), rng.uniform(-1.5, 1.5)
        if not (0.15 < pose.x < 1.35 and 0.15 < pose.y < 0.85) and abs(inwards) > 1:
            speed, turn = 0.03, math.copysign(3, inwards)
        for is_moving in [True] * 15 + [False] * 7:
            pose = pose.after(Outcome(speed * is_moving / FPS, 0, turn * is_moving / FPS))
            yield pose, speed * is_moving, turn * is_moving


def video(studio: Studio, scene: Scene, robot: Sheet) -> Iterator[Shot]:
    for number, (pose, speed, turn) in zip(range(FRAMES), drive(studio.rng), strict=False):
        instants = np.linspace(-0.4, 0.4, 5 if speed else 1) * scene.shutter * bool(speed)
        things = [
            [robot.lying(pose.after(Outcome(speed * t, 0, turn * t)), HEIGHT) for t in instants]
        ]
        if (phase := (number + 60) % HAND_EVERY) < HAND_FRAMES:
            # On the line of sight, 30 cm up, sweeping across.
            x, y, _ = np.add(
                (pose.x, pose.y, HEIGHT), 0.15 * (studio.eye - (pose.x, pose.y, HEIGHT))
            )
            across = (phase / (HAND_FRAMES - 1) - 0.5) * 0.24
            hand = Pose(x, y, number // HAND_EVERY).after(Outcome(across, math.pi / 2, 0))
            things.append([HAND.lying(hand, 0.31)])
        yield studio.photograph(*things, light=scene.light), pose, phase >= HAND_FRAMES


def peers_for(marker: Marker) -> dict[str, Callable[[Image, int], bool]]:
    if not isinstance(marker, Square):
        return {}
    detector = cv2.aruco.ArucoDetector(marker.codes)
    window: list[slice] = []

    def corners_in(image: Image) -> np.ndarray | None:
        corners, numbers, _ = detector.detectMarkers(image)
        mine = [] if numbers is None else np.flatnonzero(numbers == marker.number).tolist()
        return corners[mine[0]].reshape(4, 2) if mine else None

    def in_a_window(image: Image, _: int) -> bool:
        corners = corners_in(image[tuple(window)]) if window else None
        corners = (
            corners_in(image)
            if corners is None
            else np.add(corners, (window[1].start, window[0].start))
        )
        window.clear()
        if corners is not None:
            reach = 1.2 * np.ptp(corners, axis=0).max()
            window.extend(
                slice(max(int(at - reach), 0), int(at + reach)) for at in corners.mean(0)[::-1]
            )
        return corners is not None

    peers: dict[str, Callable[[Image, int], bool]] = {
        "ArUco": lambda image, _: corners_in(image) is not None,
        "ArUco, windowed": in_a_window,
    }
    if "36H11" in marker.dictionary:
        tags = AprilTags("tag36h11", nthreads=1)
        peers["AprilTag"] = lambda image, _: bool(
            tags.detect(cv2.cvtColor(image, cv2.COLOR_BGR2GRAY))
        )
    return peers


class Tally:
    def __init__(self) -> None:
        self.seconds = defaultdict[str, list[float]](list)
        self.found = defaultdict[str, list[bool]](list)
        self.errors: list[tuple[float, float]] = []
        self.false_poses = 0

    def watch(self, studio: Studio, scene: Scene, marker: Marker, metres: float) -> None:
        locator = Locator(marker, *calibrate(studio, marker, metres), metres)
        peers = peers_for(marker)
        frames = enumerate(video(studio, scene, Sheet.showing(marker, metres)))
        # A tracker keeps its last frame. Were that the only hold on the batch before, the tracker
        # would be timed handing the whole batch's memory back to the system.
        held = deque[object](maxlen=2)
        while batch := list(islice(frames, BATCH)):
            held.append(batch[-1])
            poses = self._time("ramd", batch, lambda image, n: locator.locate(image, n / FPS))
            for pose, (_, (_, true, _)) in zip(poses, batch, strict=True):
                if pose:
                    self.errors.append((pose.distance_to(true), wrap(pose.heading - true.heading)))
                    self.false_poses += not FALSE_POSE.matches(pose, true)
            for name, peer in peers.items():
                self._time(name, batch, peer)

    def _time(
        self, name: str, batch: Sequence[tuple[int, Shot]], look: Callable[[Image, int], T]
    ) -> list[T]:
        started = time.thread_time()
        results = [look(image, number) for number, (image, _, _) in batch]
        self.seconds[name].append((time.thread_time() - started) / len(batch))
        self.found[name] += [
            bool(r) for r, (_, shot) in zip(results, batch, strict=True) if shot[2]
        ]
        return results


def _summary(tallies: Sequence[Tally], name: str) -> tuple[float, float]:
    """Milliseconds a frame, and the share of clear frames in which it found the marker."""
    seconds = np.mean([each for tally in tallies for each in tally.seconds[name]])
    return float(seconds * 1e3), float(np.mean([f for tally in tallies for f in tally.found[name]]))


def _rms(tallies: Sequence[Tally]) -> tuple[float, float]:
    metres, radians = np.sqrt(np.mean(np.square([e for t in tallies for e in t.errors]), axis=0))
    return float(metres * 1e3), math.degrees(radians)


def run(seed: int) -> dict[str, float]:
    cv2.setNumThreads(1)
    compile_kernels()
    rows, squares, false_poses = [], dict[str, list[Tally]](), 0
    for label, scene in SCENES.items():
        for number, (name, metres) in enumerate(scene.markers.items()):
            rng = np.random.default_rng([seed, number])
            studio, tally = Studio(scene.resolution, real_textures(rng), rng), Tally()
            tally.watch(studio, scene, parse_marker(name), metres)
            squares.setdefault(label, []).extend([tally] * (name in SQUARES))
            false_poses += tally.false_poses
            ours = (*_rms([tally]), tally.false_poses)
            rows += [
                (
                    label,
                    name,
                    each,
                    *_summary([tally], each),
                    *(ours if each == "ramd" else [""] * 3),
                )
                for each in tally.seconds
            ]
    print_table(("video", "marker", "by", "ms", "found", "mm", "degrees", "false"), rows)
    figures = {
        f"ratio_{label}": _summary(squares[label], "ArUco")[0] / _summary(squares[label], "ramd")[0]
        for label in ("480p", "1080p")
    }
    figures["error_mm"], figures["error_deg"] = _rms(squares["480p"])
    figures["found_dim"] = _summary(squares["dim"], "ramd")[1]
    figures["aruco_found_dim"] = _summary(squares["dim"], "ArUco")[1]
    return {name: round(value, 3) for name, value in figures.items()} | {"false_poses": false_poses}
