"""Made-up floors with coarse patterns: planks, paving, herringbone, parquet and studs."""

from collections.abc import Sequence

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from scipy.spatial import KDTree

from ramd.interfaces import Image
from ramd.vision.measures import Plane, blur

SIDE = 512
Y, X = np.mgrid[:SIDE, :SIDE]

# Which piece each pixel belongs to, and whether that piece's grain runs the other way.
Pieces = tuple[NDArray[np.integer], NDArray[np.bool_] | bool]


def bumps(rng: Generator, shape: tuple[int, ...], size: float, stretch: float = 1) -> Plane:
    """A smooth random field of about unit variance."""
    coarse = int(shape[0] / size) + 2, int(shape[1] / size / stretch) + 2
    field = rng.standard_normal(coarse, np.float32)
    return np.asarray(cv2.resize(field, shape[1::-1], interpolation=cv2.INTER_CUBIC), np.float32)


def between(rng: Generator, low: float, high: float) -> float:
    return float(low * (high / low) ** rng.random())


def planks(rng: Generator) -> Pieces:
    row = Y // int(between(rng, 16, 100))
    return row * 50 + (X + rng.integers(0, SIDE, SIDE)[row]) // rng.integers(120, 700), False


def slabs(rng: Generator) -> Pieces:
    height = int(between(rng, 14, 130))
    row, length = Y // height, int(height * rng.choice([1, 1, 1.5, 2]))
    return row * 51 + (X + row % 2 * rng.choice([0, length // 2])) // length, False


def cobbles(rng: Generator) -> Pieces:
    pitch = int(between(rng, 12, 90))
    sites = np.mgrid[:SIDE:pitch, :SIDE:pitch].astype(float)
    sites[1, ::2] += pitch / 2
    sites += rng.normal(0, pitch * rng.choice([0, 0.1, 0.3, 0.4]), sites.shape)
    nearest = KDTree(sites.reshape(2, -1).T).query(np.dstack([Y, X])[::2, ::2])[1]
    return np.asarray(nearest).repeat(2, axis=0).repeat(2, axis=1), False


def herringbone(rng: Generator) -> Pieces:
    width, length = int(between(rng, 12, 50)), rng.integers(2, 7)
    band, along = np.divmod(X // width - Y // width, 2 * length)
    turned = along >= length
    return (np.where(turned, X, Y) // width * 60 + band + 30) * 2 + turned, turned


def parquet(rng: Generator) -> Pieces:
    width = int(between(rng, 10, 40))
    block = width * rng.integers(2, 6)
    turned = (X // block + Y // block) % 2 == 1
    return (X // block * 30 + Y // block) * 60 + np.where(turned, X, Y) // width, turned


def mottle(rng: Generator) -> Plane:
    stretch = rng.choice([1, 1, 1, between(rng, 3, 40)])
    sizes = [between(rng, 1, 8), between(rng, 2, 16), between(rng, 10, 90)][: rng.integers(1, 4)]
    field = sum(
        bumps(rng, X.shape, size, stretch) * between(rng, 0.02, 0.25) / max(1, size / 6) ** 0.5
        for size in sizes
    )
    return np.dstack([120 * (1 + np.asarray(field))] * 3).astype(np.float32)


def laid(rng: Generator, material: Plane, pieces: Pieces) -> Plane:
    """Each piece is cut from another part of the material, and has its own shade."""
    numbers, turned = pieces
    count = int(numbers.max()) + 1
    rows, columns = np.where(turned, X, Y), np.where(turned, Y, X)
    shift = rng.integers(0, SIDE, (2, count))
    image = material[(rows + shift[0][numbers]) % SIDE, (columns + shift[1][numbers]) % SIDE]
    shades = rng.normal(0, between(rng, 0.03, 0.22), (count, 1))
    shades = shades + rng.normal(0, between(rng, 0.005, 0.06), (count, 1)) * [-1, 0, 1]
    if rng.random() < 0.06 and count > 400:  # Chequered, if they are square tiles.
        shades += (np.arange(count) % 2 - 0.5)[:, None] * rng.uniform(0.3, 1.2)
    image *= np.exp(shades).astype(np.float32)[numbers]
    edges = (numbers != np.roll(numbers, 1, 0)) | (numbers != np.roll(numbers, 1, 1))
    joints = np.minimum(blur(edges * 1.0, width := between(rng, 0.4, 3)) * 3 * width, 1)
    grout = material.mean() * rng.choice([0.2, 0.4, 0.6, 0.8, 1.4]) * rng.uniform(0.9, 1.1, 3)
    return np.asarray(image + (grout - image) * joints[..., None] * rng.uniform(0.4, 1), np.float32)


def studded(rng: Generator, material: Plane) -> Plane:
    pitch = between(rng, 8, 70)
    row = Y // pitch
    x, y = (X / pitch + row % 2 * rng.choice([0, 0.5])) % 1 - 0.5, Y / pitch % 1 - 0.5
    if rng.random() < 0.3:  # The slanted bars of tread plate.
        x = x * ((X // pitch + row) % 2 * 2 - 1)
        x, y = (x + y) * 0.5, (x - y) * 2
    distance = np.hypot(x, y) if rng.random() < 0.75 else np.maximum(abs(x), abs(y))
    height = blur((distance < rng.uniform(0.2, 0.42)) * 1.0, rng.uniform(0.6, 1 + pitch / 25))
    relief = rng.uniform(0, 0.9) * (height - np.roll(height, (2, 1), (0, 1)))
    shade = relief + rng.normal(0, 0.2) * height - rng.uniform(0, 1.6) * height * (1 - height)
    return np.asarray(material * np.exp(shade)[..., None], np.float32)


def pattern(rng: Generator, photos: Sequence[Image]) -> Image:
    material = mottle(rng)
    kind = rng.integers(10)
    if kind > 1 and rng.random() < 0.7:
        photo = photos[int(rng.integers(len(photos)))].astype(np.float32)
        mean = photo.mean(axis=(0, 1))
        material = ((photo - mean) * rng.uniform(0.3, 1) + mean) * (110 / mean.mean())
    if kind > 2:
        layouts = planks, planks, slabs, slabs, cobbles, herringbone, parquet
        material = laid(rng, material, layouts[kind - 3](rng))
    elif kind == 2:
        material = studded(rng, material)
    return material.clip(0, 255).astype(np.uint8)
