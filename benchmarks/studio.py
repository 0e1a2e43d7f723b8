"""A room as a real camera sees it: a tilted lens with distortion, blur, gamma, shading and noise.

It traces rays with OpenCV's own functions, and shares no geometry with what it tests.
"""

import cmath
import math
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, Self

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy.spatial.transform import Rotation

from ramd.files.images import read_photo
from ramd.interfaces import Image
from ramd.vision.calibration.boards import PRINTED_BOARD
from ramd.vision.calibration.stand import FLOOR_MARKER_METRES, FLOOR_MARKERS
from ramd.vision.tracking.patterns import Marker, places_across
from ramd.world.arena import Floats
from ramd.world.pose import Pose

Light = NDArray[np.float32]  # Linear, where white paper is 1.
GAMMA, INK, OVERSAMPLING = 2.2, 0.03, 3


def in_light(image: Image) -> Light:
    return np.asarray(INK + (1 - INK) * (image / np.float32(255)) ** GAMMA, np.float32)


class Sheet(NamedTuple):
    """A flat picture, with opacity as its fourth channel."""

    picture: Light
    metres: float  # Its width.

    @classmethod
    def of(cls, image: Image, metres: float) -> Self:
        return cls(np.dstack([in_light(image), np.ones(image.shape[:2], np.float32)]), metres)

    @classmethod
    def showing(cls, marker: Marker, metres: float) -> Self:
        places = places_across(24 * (marker.cells + 2), marker.reach)
        return cls.of(marker.paint(places), 2 * marker.reach * metres)

    def lying(self, pose: Pose, height: float = 0) -> "Placed":
        """Face up, with its top edge towards the heading."""
        ahead = cmath.rect(1, pose.heading)
        right, down = (ahead.imag, -ahead.real, 0), (-ahead.real, -ahead.imag, 0)
        return Placed(self, np.array([right, down, (pose.x, pose.y, height)]).T)


class Placed(NamedTuple):
    sheet: Sheet
    frame: Floats  # Columns: its right, its down, and its centre.


def _hand() -> Sheet:
    shape = np.zeros((300, 150), np.float32)
    cv2.ellipse(shape, (75, 150), (70, 140), 0, 0, 360, 1, cv2.FILLED)
    return Sheet(shape[..., None] * np.array([0.2, 0.3, 0.5, 1], np.float32), 0.13)


HAND = _hand()
BOARD = Sheet.of(
    np.pad(PRINTED_BOARD.draw(96), [(48, 48), (48, 48), (0, 0)], constant_values=255), 0.204
)


def floor_markers(rng: np.random.Generator, spacing: tuple[float, float]) -> list[Placed]:
    corners = np.array([(0, 0), (1, 0), (1, 1), (0, 1)]) * spacing
    return [
        Sheet.showing(marker, FLOOR_MARKER_METRES).lying(Pose(x, y, rng.uniform(0, math.tau)))
        for marker, (x, y) in zip(FLOOR_MARKERS.values(), corners, strict=True)
    ]


def real_textures(rng: np.random.Generator) -> list[Image]:
    """The project does not ship them. Without them, the floors are mottled noise."""
    paths = sorted((Path(__file__).parents[2] / "shared" / "textures").glob("*.jpg"))
    if not paths:
        print(
            "There is no shared/textures beside the checkout: using made-up floors.",
            file=sys.stderr,
        )
        return mottled_textures(rng)
    return [read_photo(paths[n]) for n in rng.permutation(len(paths))]


def mottled_textures(rng: np.random.Generator) -> list[Image]:
    layers = [
        rng.uniform(40, 150, 3) + rng.normal(0, 25, (side, side, 1)) for side in (40, 120, 250)
    ]
    return [layer.clip(0, 255).astype(np.uint8) for layer in layers]


class Conditions(NamedTuple):
    exposure: float = 0.8
    blur: float = 0.7  # Pixels, at 480 rows.
    noise: float = 3  # Grey levels.


@dataclass(eq=False)
class Studio:
    """A camera about 1.5 m above a floor of about 1.5 x 1 m, whose corner is the origin."""

    resolution: tuple[int, int]
    textures: Sequence[Image]
    rng: np.random.Generator

    def __post_init__(self) -> None:
        (width, height), uniform = self.resolution, self.rng.uniform
        self.focal = height * uniform(0.92, 1.04)
        centre = np.array([width, height]) * uniform(0.48, 0.52, 2)
        self.matrix = np.array([[self.focal, 0, centre[0]], [0, self.focal, centre[1]], [0, 0, 1]])
        self.distortion = np.array([uniform(-0.25, -0.1), 0.07, *uniform(-0.002, 0.002, 2), 0])
        eye = np.array([*uniform((0.5, 0.2), (1.0, 0.8)), 1.5])
        down = np.array([0.75, 0.5, 0]) - eye
        aim = Rotation.align_vectors(
            [down, (1, uniform(-0.05, 0.05), 0)], [(0, 0, 1), (1, 0, 0)], [np.inf, 1]
        )
        pixels = np.dstack(np.meshgrid(np.arange(width), np.arange(height))).astype(np.float32)
        until = cv2.TERM_CRITERIA_COUNT, 30, 0.0
        rays = cv2.undistortPoints(
            pixels.reshape(-1, 1, 2), self.matrix, self.distortion, criteria=until
        )
        self._rays = np.asarray(rays, np.float32).reshape(pixels.shape)
        off_centre = ((pixels / self.resolution * 2 - 1) ** 2).mean(axis=2)
        slope = (pixels / self.resolution - 0.5) @ uniform(-0.3, 0.3, 2)
        self._shading = ((1 - 0.35 * off_centre) * (1 + slope)).astype(np.float32)[..., None]
        self._noise = self.rng.standard_normal(2 * 3 * width * height, np.float32)
        self.fixtures: list[Placed] = []
        self.aim(eye, aim[0])

    def aim(self, eye: Floats, turn: Rotation) -> None:
        self.eye, self.turn = eye, turn
        x, y = self._hits(self._rays, np.eye(3) - np.diag([0, 0, 1]), 1).transpose(2, 0, 1)
        self._floor = np.zeros((*x.shape, 3), np.float32)
        for number, texture in enumerate(self.textures):  # In slanted bands.
            small = cv2.resize(in_light(texture), (256, 256), interpolation=cv2.INTER_AREA)
            band = cv2.remap(small, x * 400, y * 400, cv2.INTER_LINEAR, None, cv2.BORDER_REFLECT)
            is_here = np.floor((x + 0.4 * y) * 2) % len(self.textures) == number
            self._floor[is_here] = band[is_here]
        self.lay(*self.fixtures)

    def lay(self, *fixtures: Placed) -> None:
        """Things that stay, in place of any that were there."""
        self.fixtures, self._scene = list(fixtures), self._floor.copy()
        self._stills: dict[Conditions, Light] = {}
        for each in fixtures:
            self._draw(self._scene, [each])

    def pixels_of(self, points: Floats) -> Floats:
        rays = self.turn.inv().apply(points.reshape(-1, 3) - self.eye)
        pixels, _ = cv2.projectPoints(rays, np.zeros(3), np.zeros(3), self.matrix, self.distortion)
        return np.asarray(pixels, np.float64).reshape(-1, 2)

    def photograph(self, *things: Sequence[Placed], light: Conditions = Conditions()) -> Image:  # noqa: B008
        """Each thing is given at several instants of the exposure. Later ones are in front."""
        if light not in self._stills:
            self._stills[light] = self._develop(self._scene, np.s_[:, :], light)
        image, scene = self._stills[light].copy(), self._scene.copy()
        for box in [self._draw(scene, instants) for instants in things]:
            if scene[box].size:
                image[box] = self._develop(scene, box, light)
        start = self.rng.integers(image.size)
        noise = self._noise[start : start + image.size].reshape(image.shape)
        return np.asarray(
            cv2.addWeighted(image, 1, noise, light.noise, 0, dtype=cv2.CV_8U), np.uint8
        )

    def _develop(self, scene: Light, box: Any, light: Conditions) -> Light:
        blurred = cv2.GaussianBlur(
            scene[box], (0, 0), light.blur * (self.resolution[1] / 480) ** 0.5
        )
        return np.asarray(
            255 * cv2.pow(blurred * self._shading[box] * np.float32(light.exposure), 1 / GAMMA)
        )

    def _draw(self, scene: Light, instants: Sequence[Placed]) -> Any:
        picture, metres = instants[0].sheet
        size = np.array(picture.shape[1::-1])
        outline = (
            np.dstack(np.meshgrid((-1, 0, 1), (-1, 0, 1))).reshape(-1, 2)
            * size
            * metres
            / size[0]
            / 2
        )
        corners = self.pixels_of(np.array([outline @ at[:, :2].T + at[:, 2] for _, at in instants]))
        left, top = np.clip(corners.min(axis=0) - 12, 0, self.resolution).astype(int)
        right, bottom = np.clip(corners.max(axis=0) + 12, 0, self.resolution).astype(int)
        box = np.s_[top:bottom, left:right]
        if scene[box].size:
            times = OVERSAMPLING if scene[box].size < 100_000 * 480 / self.resolution[1] else 2
            rays = np.asarray(cv2.resize(self._rays[box], None, fx=times, fy=times), np.float32)
            layers = []
            for _, frame in instants:
                places = self._hits(rays, frame, size[0] / metres) + np.float32((size - 1) / 2)
                layers.append(cv2.remap(picture, places, None, cv2.INTER_LINEAR))
            layer = cv2.resize(
                np.mean(layers, axis=0),
                (right - left, bottom - top),
                interpolation=cv2.INTER_AREA,
            )
            scene[box] = scene[box] * (1 - layer[..., 3:]) + layer[..., :3]
        return box

    def _hits(self, rays: Light, frame: Floats, per_metre: float) -> Light:
        """Where each ray meets a plane, in that plane's own axes."""
        seen = self.turn.inv().as_matrix() @ (frame - np.outer(self.eye, (0, 0, 1)))
        to_plane = np.diag([per_metre, per_metre, 1]) @ np.linalg.inv(seen)
        return np.asarray(cv2.perspectiveTransform(rays, to_plane), np.float32)

    def held_up(self, sheet: Sheet, tilt: float = 0.6) -> Placed:
        """As a person holds a board: anywhere in the picture, and tilted."""
        uniform = self.rng.uniform
        ray = self._rays[tuple((uniform(0.1, 0.9, 2) * self._rays.shape[:2]).astype(int))]
        centre = self.eye + self.turn.apply([*ray, 1]) * uniform(0.4, 0.6)
        angles = *uniform(-tilt, tilt, 2), uniform(-math.pi, math.pi)
        axes = (self.turn * Rotation.from_euler("XYZ", angles)).as_matrix()
        return Placed(sheet, np.column_stack([axes[:, :2], centre]))
