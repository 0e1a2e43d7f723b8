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


def view_through(points: list[FloorPoint], resolution: tuple[int, int]) -> FloorView:
    with blaming("floor_points: "):
        return FloorView.through([p.pixel for p in points], [p.floor for p in points], resolution)


class ViewSettings(Settings):
    resolution: tuple[Side, Side] = (640, 480)
    floor_points: list[FloorPoint] = Field(min_length=4, max_length=4)

    @cached_property
    def view(self) -> FloorView:
        return view_through(self.floor_points, self.resolution)

    @model_validator(mode="after")
    def _is_possible(self) -> Self:
        view_through(self.floor_points, self.resolution)
        return self
