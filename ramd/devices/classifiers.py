"""Terrain from polygons, from a painted label image, or from a photo of the arena."""

import hashlib
import math
from typing import ClassVar, Self

import numpy as np
import shapely
from pydantic import Field, model_validator

from ramd.files.images import read_painting, read_photo
from ramd.interfaces import Classifier, ExistingFile, Image, Scene, Settings
from ramd.interfaces.shapes import PolygonSetting
from ramd.vision.looks import Cue, class_means, looks_of
from ramd.vision.overhead import from_above, shrunk
from ramd.vision.painted import SAME_COLOUR, paint_polygons, painted_classes, saved_numbers
from ramd.vision.segmentation import MIN_CLASS_SHARE, segment
from ramd.world.arena import Floats, Mask
from ramd.world.errors import UserError, blaming
from ramd.world.terrain import TerrainMap, pixel_centres

# In robot radii: its corners, its shadow, and its height seen from aside.
HIDDEN_BY_THE_ROBOT = 1.5
SHEET_MARGIN = 0.02  # Metres, for tape and curled edges.
LEAST_SEEN = 0.05  # Of the arena. With less, a map would be all guesswork.


class PolygonSettings(Settings):
    # Each class's polygons, later ones on top. Whatever they leave is one more class.
    classes: dict[str, list[PolygonSetting]] = Field(min_length=1, max_length=255)


class PolygonClassifier(Classifier):
    settings_type = PolygonSettings

    def __init__(self, settings: PolygonSettings) -> None:
        numbered = enumerate(settings.classes.values(), start=1)
        self._names = ["", *settings.classes]
        self._layers = [(label, polygon) for label, each in numbered for polygon in each]

    def classify(self, scene: Scene) -> TerrainMap:
        labels = paint_polygons(self._layers, scene.arena.bounds)
        is_used = np.bincount(labels.ravel()) > 0
        names = [self._names[label] for label in np.flatnonzero(is_used)]
        return TerrainMap(
            (np.cumsum(is_used) - 1).astype(np.uint16)[labels],
            scene.arena.bounds,
            unknown=names.index("unknown") if "unknown" in names else None,
            # Here a class is known by its name.
            looks=np.array(
                [list(hashlib.sha256(name.encode()).digest()[:8]) for name in names], float
            ),
        )


class LabelSettings(Settings):
    image: ExistingFile
    unknown: str | None = Field(None, pattern="^#[0-9a-fA-F]{6}$")  # Left out: transparent.


class LabelClassifier(Classifier):
    settings_type = LabelSettings

    def __init__(self, settings: LabelSettings) -> None:
        self._path = settings.image
        self._has_blank_colour = settings.unknown is not None
        self._blank = [*bytes.fromhex(settings.unknown[1:]), 255] if settings.unknown else [0] * 4

    def classify(self, scene: Scene) -> TerrainMap:
        with blaming("image: "):
            pixels, is_lossy = read_painting(self._path)
            labels = painted_classes(pixels, is_lossy)
        numbers = saved_numbers(colours := class_means(pixels, labels))
        labels, looks, unknown = numbers[labels], colours[numbers.argsort()] / SAME_COLOUR, None
        if pixels.shape[2] == len(self._blank):
            gaps = np.abs(looks - np.divide(self._blank, SAME_COLOUR)).max(axis=1)
            unknown = int(gaps.argmin()) if gaps.min() < 1 else None
        elif self._has_blank_colour:
            raise UserError("unknown: this image has no colours; save it with 8 bits a channel")
        return TerrainMap(labels, scene.arena.bounds, unknown=unknown, looks=looks)


class PhotoSettings(Settings):
    image: ExistingFile | None = None  # Already cropped to the boundary's bounding box.
    photo: ExistingFile | None = None  # As the camera sees it. With neither, the camera is asked.
    min_segment_area: float | None = Field(None, ge=0)  # Square metres. Left out: the robot's.
    min_class_share: float = Field(MIN_CLASS_SHARE, ge=0, le=0.5)

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        if self.image and self.photo:
            raise ValueError("give image or photo, not both")
        return self


class _PhotoClassifier(Classifier):
    settings_type = PhotoSettings
    cue: ClassVar[Cue]

    def __init__(self, settings: PhotoSettings) -> None:
        self._settings = settings

    @property
    def surveys(self) -> bool:
        return not (self._settings.image or self._settings.photo)

    def classify(self, scene: Scene) -> TerrainMap:
        bounds = scene.arena.bounds
        image, seen = self._from_above(scene)
        x, y = pixel_centres(bounds, image.shape)
        floor = seen & scene.arena.contains(x, y) & ~self._covered(scene, x, y)
        if floor.sum() < LEAST_SEEN * scene.arena.contains(x, y).sum():
            raise UserError(
                "method: the picture shows too little of the arena's floor; check arena.boundary "
                "against the camera's calibration"
            )
        area = self._settings.min_segment_area
        area = math.pi * scene.robot_radius**2 if area is None else area
        share = area / (bounds.width * bounds.height)
        labels = segment(image, self.cue, floor, share, self._settings.min_class_share)
        return TerrainMap(labels, bounds, looks=looks_of(image, floor, labels, self.cue))

    def _covered(self, scene: Scene, x: Floats, y: Floats) -> Mask:
        """Where the robot or a floor marker hides the floor."""
        covered = np.zeros(x.shape, np.bool_)
        if self.surveys and scene.robot:
            distance = np.hypot(x - scene.robot.x, y - scene.robot.y)
            covered |= distance <= HIDDEN_BY_THE_ROBOT * scene.robot_radius
        if scene.view and not self._settings.image:
            for sheet in scene.view.landmarks:
                covered |= shapely.contains_xy(shapely.Polygon(sheet).buffer(SHEET_MARGIN), x, y)
        return covered

    def _from_above(self, scene: Scene) -> tuple[Image, Mask]:
        if self._settings.image:
            with blaming("image: "):
                image, _ = shrunk(read_photo(self._settings.image))
            return image, np.ones(image.shape[:2], np.bool_)
        with blaming("photo: "):
            picture = read_photo(self._settings.photo) if self._settings.photo else scene.picture
            if picture is None or scene.view is None:
                raise UserError("it needs a [camera] table; for a cropped picture, use image")
            return from_above(picture, scene.view, scene.arena.bounds)


class ColorClassifier(_PhotoClassifier):
    cue = "color"


class TextureClassifier(_PhotoClassifier):
    cue = "texture"


class AppearanceClassifier(_PhotoClassifier):
    cue = "appearance"
