"""The `[camera]` table."""

from functools import cached_property
from pathlib import Path
from typing import Self

from pydantic import Field, model_validator

from ramd.interfaces.settings import LocalPath, PluginTable
from ramd.interfaces.shapes import FloorPoint, Side, view_through
from ramd.world.calibration import Calibration
from ramd.world.errors import UserError, blaming
from ramd.world.view import FloorView


class CameraTable(PluginTable):
    driver: str = "opencv"
    allow_repeats: bool = False
    resolution: tuple[Side, Side] = (640, 480)
    calibration: LocalPath = Field(Path("calibration.toml"), validate_default=True)
    floor_points: list[FloorPoint] | None = Field(None, min_length=4, max_length=4)

    @model_validator(mode="after")
    def _has_one_calibration(self) -> Self:
        if self.floor_points:
            if "calibration" in self.model_fields_set:
                raise ValueError("give calibration or floor_points, not both")
            view_through(self.floor_points, self.resolution)
        return self

    @property
    def awaits_calibration(self) -> bool:
        try:
            return not (self.floor_points or self.calibration.exists())
        except OSError:  # Reading it will say why.
            return False

    @cached_property
    def calibrated(self) -> Calibration:
        """The file is read only now, so that the camera can be used to make it."""
        if self.floor_points:
            return Calibration(view_through(self.floor_points, self.resolution))
        from ramd.config.calibration import CalibrationFile  # It needs OpenCV.

        with blaming("camera.calibration: "):
            if self.awaits_calibration:
                raise UserError(f"there is no {self.calibration} yet; run `ramd calibrate`")
            file = CalibrationFile.read(self.calibration)
            if file.resolution != self.resolution:
                raise UserError(
                    f"it is for {list(file.resolution)}, but camera.resolution is "
                    f"{list(self.resolution)}; correct that, or run `ramd calibrate` again"
                )
            return file.build()

    @property
    def view(self) -> FloorView:
        return self.calibrated.view
