"""The file that `ramd calibrate` writes."""

import math
from pathlib import Path
from typing import Annotated, Literal, Self

import numpy as np
import tomlkit
from pydantic import Field

from ramd.files.toml import read_toml
from ramd.interfaces.settings import Settings
from ramd.interfaces.shapes import Coordinate, PointSetting, Side
from ramd.vision.calibration.stand import Stand
from ramd.vision.lens import Lens
from ramd.world.calibration import Calibration, Mount
from ramd.world.errors import UserError, blaming
from ramd.world.validation import validate

Positive = Annotated[float, Field(gt=0, le=1e6)]
Corners = tuple[PointSetting, PointSetting, PointSetting, PointSetting]


class LensTable(Settings):
    focal: tuple[Positive, Positive]
    centre: PointSetting
    distortion: tuple[float, float, float, float, float]


class FloorTable(Settings):
    position: tuple[Coordinate, Coordinate, Positive]
    rotation: tuple[float, float, float]
    error_mm: float
    markers: dict[Literal["A", "B", "C", "D"], Corners] = Field({})


class MountTable(Settings):
    height: float = Field(0, ge=0)
    offset: PointSetting = (0, 0)
    rotation_deg: float = 0

    @classmethod
    def of(cls, mount: Mount) -> Self:
        offset = round(mount.offset.real, 4), round(mount.offset.imag, 4)
        rotation = round(math.degrees(mount.rotation), 2)
        return cls(height=round(mount.height, 4), offset=offset, rotation_deg=rotation)

    def build(self) -> Mount:
        return Mount(self.height, complex(*self.offset), math.radians(self.rotation_deg))


class CalibrationFile(Settings):
    format: Literal[1] = 1
    resolution: tuple[Side, Side]
    latency_seconds: float = Field(0, ge=0, le=1.5)
    lens: LensTable
    floor: FloorTable | None = None
    marker: MountTable = MountTable()

    @classmethod
    def read(cls, path: Path) -> Self:
        with blaming(f"{path}: "):
            return validate(cls, read_toml(path))

    def write(self, path: Path) -> None:
        """The old file stays whole until the new one is."""
        text = tomlkit.dumps(self.model_dump(mode="json", exclude_none=True))
        draft = path.with_name(f"{path.name}.new")
        try:
            draft.write_text(f"# Written by `ramd calibrate`, in metres and pixels.\n\n{text}")
            draft.replace(path)
        except OSError as error:
            raise UserError(f"cannot write {path}: {error.strerror}") from None

    def build_lens(self) -> Lens:
        return Lens(self.resolution, self.lens.focal, self.lens.centre, self.lens.distortion)

    def build(self) -> Calibration:
        if self.floor is None:
            raise UserError("it has a lens but no floor; run `ramd calibrate --keep lens`")
        markers = {str(letter): np.array(each) for letter, each in self.floor.markers.items()}
        view = Stand(self.floor.position, self.floor.rotation).view(self.build_lens(), markers)
        return Calibration(view, self.marker.build(), self.latency_seconds, tuple(markers.items()))
