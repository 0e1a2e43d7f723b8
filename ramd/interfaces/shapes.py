"""Settings that describe geometry."""

from functools import cached_property
from typing import Annotated, Self

import shapely
from pydantic import AfterValidator, Field, model_validator

from ramd.interfaces.settings import Settings
from ramd.world.arena import Point
from ramd.world.errors import blaming
from ramd.world.view import FloorView

Coordinate = Annotated[float, Field(ge=-1e6, le=1e6)]
PointSetting = tuple[Coordinate, Coordinate]
Side = Annotated[int, Field(ge=16, le=8192)]


def _simple(corners: list[Point]) -> list[Point]:
    polygon = shapely.Polygon(corners)
    if not polygon.is_valid or polygon.area < 1e-8:
        raise ValueError("it crosses itself or has no area; list the corners in order around it")
    return corners


PolygonSetting = Annotated[
    list[PointSetting], Field(min_length=3, max_length=2000), AfterValidator(_simple)
]


class FloorPoint(Settings):
    pixel: PointSetting
    floor: PointSetting


class ViewSettings(Settings):
    resolution: tuple[Side, Side] = (640, 480)
    floor_points: list[FloorPoint] = Field(min_length=4, max_length=4)

    @cached_property
    def view(self) -> FloorView:
        pixels, floor = zip(*((p.pixel, p.floor) for p in self.floor_points), strict=True)
        return FloorView.through(pixels, floor, self.resolution)

    @model_validator(mode="after")
    def _is_possible(self) -> Self:
        with blaming("floor_points: "):
            self.view  # noqa: B018
        return self
