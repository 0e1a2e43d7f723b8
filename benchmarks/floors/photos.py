"""Endless made-up photos of arenas, with the truth about each."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from benchmarks.floors.patterns import SIDE, between, bumps, pattern
from ramd.files.images import read_photo
from ramd.interfaces import Image
from ramd.vision.measures import CELL, resized
from ramd.world.arena import Floats, Mask

PATTERNS = 700
PLAIN = -1  # The number of the texture that is none at all.


class Example(NamedTuple):
    photo: Image
    visible: Mask  # For each cell.
    labels: NDArray[np.uint8]  # For each pixel.
    textures: NDArray[np.intp]  # For each class.
    colours: Floats


class Studio:
    def __init__(self, folder: Path, seed: int, patterns: int = PATTERNS) -> None:
        self._rng = rng = np.random.default_rng(seed)
        photos = [
            resized(read_photo(path), (SIDE, SIDE)).astype(np.uint8)
            for path in sorted(folder.glob("*.jpg"))
        ]
        self._textures = photos + [pattern(rng, photos) for _ in range(patterns)]
        self._textures.append(np.full((SIDE, SIDE, 3), 120, np.uint8))
        self._means = [np.array(cv2.mean(each)[:3]) for each in self._textures]
        self._noise = rng.standard_normal((1000, 1000, 3), np.float32)

    def example(
        self, shape: tuple[int, int], grey: bool = False, count: int = 0, plain: float = 0.04
    ) -> Example:
        """With `count` floors, or a random number, of which the share `plain` has no texture."""
        rng = self._rng
        count = count or rng.choice([1, 2, 3, 4, 5, 6], p=[0.07, 0.25, 0.3, 0.28, 0.07, 0.03])
        is_square = rng.random() < 0.25
        labels = (_mats if is_square else _patches)(rng, shape, count)
        scene, textures, colours = np.zeros((*shape, 3), np.uint8), [], []
        for label, (texture, colour, is_dyed) in enumerate(self._floors(count, grey, plain)):
            if texture not in textures:
                warp, contrast = _placement(rng, is_square), between(rng, 0.6, 1.3)
                laid = texture, warp, contrast
            _, warp, contrast = laid
            left, top, width, height = cv2.boundingRect(region := (labels == label).view(np.uint8))
            if width:  # Reflecting is slow, so only where this floor shows.
                box, warp = np.s_[top : top + height, left : left + width], warp.copy()
                warp[:, 2] -= left, top
                layer = cv2.warpAffine(
                    self._textures[texture], warp, (width, height), borderMode=cv2.BORDER_REFLECT
                )
                dye = _dye(self._means[texture], colour, contrast, is_dyed)
                cv2.copyTo(cv2.transform(layer, dye), region[box], scene[box])
            textures.append(texture)
            colours.append(colour)
        photo = self._photograph(scene)
        if grey:
            photo = np.dstack([cv2.cvtColor(photo, cv2.COLOR_BGR2GRAY)] * 3)
        return Example(photo, _visible(rng, shape), labels, np.array(textures), np.array(colours))

    def _floors(self, count: int, grey: bool, plain: float) -> Sequence[tuple[int, Floats, bool]]:
        """Each floor's texture, its mean colour, and whether it has just one hue.

        Many share a colour or a texture with the one before, or come close.
        """
        rng, floors = self._rng, list[tuple[int, Floats, bool]]()
        while len(floors) < count:
            texture = PLAIN if rng.random() < plain else int(rng.integers(len(self._textures) - 1))
            colour, is_dyed, draw = _colour(rng), rng.random() < 0.25, rng.random()
            if rng.random() < 0.3 and np.ptp(self._means[texture]) > 5:
                colour = self._means[texture] * rng.uniform(0.7, 1.1)
            if floors and draw < 0.25:
                _, colour, is_dyed = floors[-1]
            elif floors and draw < 0.4:
                colour = floors[-1][1] * np.exp(rng.normal(0, 0.12) + rng.normal(0, 0.04, 3))
            elif floors and draw < 0.6:
                texture, before, is_dyed = floors[-1]
                if rng.random() < 0.6 and not grey:
                    colour = colour * before.mean() / colour.mean()
                elif rng.random() < 0.5:
                    colour = before * between(rng, 0.4, 2.5)
            twins = [(n, np.log(colour / c)) for n, (t, c, _) in enumerate(floors) if t == texture]
            is_clear = all(abs(d.mean()) > 0.3 or (np.ptp(d) > 0.16 and not grey) for _, d in twins)
            is_next = not twins or floors[-1][0] == texture or texture == PLAIN
            if is_clear and is_next and colour.max() < 235 and colour.mean() > 25:
                floors.append((texture, colour, is_dyed))
        return floors

    def _photograph(self, scene: Image) -> Image:
        rng, (height, width) = self._rng, scene.shape[:2]
        v, u = np.mgrid[-1 : 1 : height // 8 * 1j, -1 : 1 : width // 8 * 1j]
        harsh = rng.choice([1, 2.5], p=[0.65, 0.35]) * width / 640
        light = harsh * (rng.uniform(-0.12, 0.12) * u + rng.uniform(-0.12, 0.12) * v)
        light += harsh * 0.03 * bumps(rng, u.shape, 25) - rng.uniform(0, 0.2) * (u**2 + v**2)
        if rng.random() < 0.25:  # A soft shadow, or a pool of light.
            away = np.hypot(u - rng.uniform(-1, 1), v - rng.uniform(-1, 1)) * width / 2
            edge = np.tanh((rng.uniform(50, 300) - away) / rng.uniform(35, 100))
            light += rng.uniform(-0.25, 0.15) * edge
        tint = 1 + rng.normal(0, 0.07) * np.array([-1, 0, 1])  # Daylight on one side, lamps on one.
        gain = cv2.resize(np.exp(light[..., None] * tint).astype(np.float32), (width, height))
        sigma = rng.choice([0.6, between(rng, 0.4, 1.4)])
        lit = cv2.GaussianBlur(cv2.multiply(scene, gain, dtype=cv2.CV_32F), (5, 5), sigma)
        top, left = rng.integers(0, 1000 - max(height, width), 2)
        noise = self._noise[top : top + height, left : left + width]
        photo = cv2.addWeighted(lit, 1, noise, between(rng, 0.8, 6), 0, dtype=cv2.CV_8U)
        if rng.random() < 0.4:
            quality = [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(70, 96))]
            return np.asarray(cv2.imdecode(cv2.imencode(".jpg", photo, quality)[1], 1), np.uint8)
        return np.asarray(photo, np.uint8)


def _colour(rng: Generator) -> Floats:
    """Most floors are grey or brown."""
    hue = rng.normal(0, 0.3, 3)
    if rng.random() < 0.6:
        hue = np.array([-1, 0, 0.8]) * rng.uniform(-0.05, 0.45) + rng.normal(0, 0.03, 3)
    return np.asarray(between(rng, 45, 190) * np.exp(hue - hue.mean()))


def _dye(mean: Floats, colour: Floats, contrast: float, is_one_hue: bool) -> Floats:
    """The affine map that gives a texture this mean colour."""
    mix = np.diag((colour + 10) / (mean + 10))
    if is_one_hue:
        mix = np.tile([0.114, 0.587, 0.299], (3, 1)) * (colour.mean() / mean.mean()) ** 0.9
    return np.column_stack([contrast * mix, colour - contrast * mix @ mean])


def _placement(rng: Generator, is_square: bool) -> Floats:
    angle = rng.integers(4) * 90 if is_square and rng.random() < 0.7 else rng.uniform(0, 360)
    warp = cv2.getRotationMatrix2D((0, 0), float(angle), between(rng, 0.55, 1.15))
    warp[:, 2] = rng.uniform(0, SIDE, 2)
    return np.asarray(warp, np.float64)


def _patches(rng: Generator, shape: tuple[int, int], count: int) -> NDArray[np.uint8]:
    """The cells of a Voronoi diagram, with borders that are straight, wavy or ragged."""
    half = shape[0] // 2, shape[1] // 2
    sway, fray = rng.choice([0, 6, 12, 16]), rng.choice([0, 1, 2.5, 3])
    y, x = (
        each + sway * bumps(rng, half, 90) + fray * bumps(rng, half, 22)
        for each in np.indices(half, np.float32)
    )
    sites = rng.uniform(0, half, (count + rng.integers(3), 2)).tolist()
    nearest = np.argmin([(y - row) ** 2 + (x - column) ** 2 for row, column in sites], axis=0)
    return np.asarray(nearest % count, np.uint8).repeat(2, axis=0).repeat(2, axis=1)


def _mats(rng: Generator, shape: tuple[int, int], count: int) -> NDArray[np.uint8]:
    labels = np.zeros(shape, np.uint8)
    for number in range(1, count + rng.integers(3)):
        centre, size = rng.uniform(0, shape[::-1]), rng.uniform(70, 1.1 * max(shape), 2)
        angle = rng.choice([0, 0, rng.uniform(0, 90)])
        corners = cv2.boxPoints((centre.tolist(), size.tolist(), float(angle)))
        cv2.fillPoly(labels, [corners.astype(np.int32)], int(number % count))
    return labels


def _visible(rng: Generator, shape: tuple[int, int]) -> Mask:
    """Robots, markers, holes and the arena's outside hide some of the floor."""
    rows, columns = shape[0] // CELL, shape[1] // CELL
    visible = np.ones((rows, columns), np.uint8)
    for _ in range(rng.choice([0, 0, 0, 1, 2, 4])):
        x, y = int(rng.integers(columns)), int(rng.integers(rows))
        if rng.random() < 0.5:
            cv2.circle(visible, (x, y), int(rng.integers(5, 20)), 0, cv2.FILLED)
        else:
            cv2.rectangle(visible, (x, y, *rng.integers(10, rows // 2, 2).tolist()), 0, cv2.FILLED)
    return visible > 0
