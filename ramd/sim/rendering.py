"""What an overhead camera would see of a simulation."""

import math

import cv2
import numpy as np
import shapely

from ramd.interfaces import Image
from ramd.sim.world import Body, Lens, World
from ramd.vision.tracking.patterns import parse_marker, places_across
from ramd.world.arena import Floats
from ramd.world.pose import Pose

VIGNETTE = 0.15
INK, PAPER, PIXELS_A_CELL = 25, 235, 24
LENS_BLUR_PIXELS = 0.6
OVERSAMPLING = 4  # For the robot, so that its edges carry sub-pixel positions.


class Renderer:
    def __init__(self, world: World, seed: int = 0) -> None:
        if world.camera is None:
            raise ValueError("the world has no camera")
        self.lens, self._view = world.camera, world.camera.view
        self._rng = np.random.default_rng(seed)
        self._floor = _paint_floor(world, self.lens, self._rng)
        self._sprite, self._sprite_metres = _paint_robot(world.robot)
        # Drawing new noise would cost more than all the rest: each frame takes a random slice.
        noise = self._rng.normal(0, self.lens.noise, 2 * self._floor.size)
        self._noise = np.clip(np.rint(noise), -127, 127).astype(np.int8)

    def render(self, robot: Pose | None) -> Image:
        image = self._floor.copy()
        if robot is not None:
            self._draw_robot(image, robot)
        offset = self._rng.integers(image.size)
        noise = self._noise[offset : offset + image.size].reshape(image.shape)
        return np.asarray(cv2.add(image, noise, dtype=cv2.CV_8U), np.uint8)

    def _draw_robot(self, image: Image, pose: Pose) -> None:
        # Clockwise from the sprite's top left, as metres ahead and to the left.
        corners = np.array([1 + 1j, 1 - 1j, -1 - 1j, -1 + 1j]) * self._sprite_metres / 2
        corners = corners * np.exp(1j * pose.heading) + complex(pose.x, pose.y)
        pixels = self._view.to_pixels(np.column_stack([corners.real, corners.imag]))
        left, top = np.clip(pixels.min(axis=0) - 2, 0, self._view.resolution).astype(int)
        right, bottom = np.clip(pixels.max(axis=0) + 3, 0, self._view.resolution).astype(int)
        patch = image[top:bottom, left:right]
        if patch.size == 0:
            return
        source = np.array([(0, 0), (1, 0), (1, 1), (0, 1)]) * len(self._sprite) - 0.5
        target = (pixels - (left, top) + 0.5) * OVERSAMPLING - 0.5
        warp = cv2.getPerspectiveTransform(source.astype(np.float32), target.astype(np.float32))
        size = patch.shape[1], patch.shape[0]
        large = cv2.warpPerspective(self._sprite, warp, [side * OVERSAMPLING for side in size])
        layer = cv2.resize(large, size, interpolation=cv2.INTER_AREA)
        layer = cv2.GaussianBlur(layer, (0, 0), LENS_BLUR_PIXELS)
        patch[:] = np.minimum(patch * (1 - layer[..., 3:] / 255) + layer[..., :3], 255)


def _paint_floor(world: World, lens: Lens, rng: np.random.Generator) -> Image:
    width, height = lens.resolution
    pixels = np.dstack(np.meshgrid(np.arange(width), np.arange(height)))
    points = lens.view.to_floor(pixels)
    image = np.zeros((height, width, 3))
    for floor in world.floors.values():
        colour = np.frombuffer(bytes.fromhex(floor.color[1:])[::-1], np.uint8)
        layer = colour * (1 + floor.grain * _mottle(points / floor.grain_metres, rng))[..., None]
        area = floor.polygon and shapely.Polygon(floor.polygon)
        covered = shapely.contains_xy(area, *points.transpose(2, 0, 1)) if area else ...
        image[covered] = layer[covered]
    off_centre = ((pixels / (width, height) * 2 - 1) ** 2).mean(axis=2, keepdims=True)
    lit = cv2.GaussianBlur(image * (1 - VIGNETTE * off_centre), (0, 0), LENS_BLUR_PIXELS)
    return np.asarray(np.clip(lit, 0, 255), np.uint8)


def _mottle(points: Floats, rng: np.random.Generator) -> Floats:
    bumps = rng.standard_normal((512, 512)).astype(np.float32)
    wrapped = (points % len(bumps)).astype(np.float32)
    mottle = cv2.remap(bumps, wrapped, None, cv2.INTER_CUBIC, borderMode=cv2.BORDER_WRAP)
    return np.asarray(mottle, np.float64)


def _paint_robot(body: Body) -> tuple[Image, float]:
    """A disc with the marker on it, front upwards, and that picture's width in metres."""
    marker = parse_marker(body.marker)
    # The marker needs its margin, even if the robot is smaller.
    reach = max(body.radius / body.marker_metres, 0.85)
    half = math.ceil(reach * marker.cells * PIXELS_A_CELL)
    reach = half / (marker.cells * PIXELS_A_CELL)  # In whole pixels.
    places = places_across(2 * half, reach)
    colours = INK + marker.paint(places) / 255 * (PAPER - INK)
    sprite = np.dstack([colours, np.full(places.shape, 255)]) * (abs(places) < reach)[..., None]
    return sprite.astype(np.uint8), 2 * reach * body.marker_metres
