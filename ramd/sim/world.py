"""World files: the floors, the robot and the camera of a simulation."""

from pathlib import Path
from typing import Annotated, Self

from pydantic import AfterValidator, Field, ValidationInfo, model_validator

from ramd.files.toml import read_toml
from ramd.interfaces.settings import PoseSettings, Settings, beside_the_file
from ramd.interfaces.shapes import PolygonSetting, ViewSettings
from ramd.vision.markers import MarkerName
from ramd.world.errors import blaming, suggest
from ramd.world.validation import validate

BUNDLED = Path(__file__).with_name("worlds")


class Floor(Settings):
    color: str = Field(pattern="^#[0-9a-fA-F]{6}$")
    polygon: PolygonSetting | None = None  # Left out: everywhere.
    traction: float = Field(1.0, ge=-2, le=2)  # Ground covered, over what the wheel turned.
    noise: float = Field(0.02, ge=0, le=1)  # Each wheel's error in a move, as a share of it.
    grain: float = Field(0.05, ge=0, le=1)  # How mottled it looks.
    grain_metres: float = Field(0.005, ge=0.001)


class Body(Settings):
    start: PoseSettings
    top_speed: float = Field(0.25, gt=0, le=10)  # Metres a second.
    wheel_base: float = Field(0.15, gt=0)
    radius: float = Field(0.09, gt=0)
    marker: MarkerName = "aruco:DICT_4X4_50:7"
    marker_metres: float = Field(0.1, gt=0)


class Lens(ViewSettings):
    noise: float = Field(3.0, ge=0, le=50)  # Grey levels.
    fps: float = Field(30, ge=1, le=240)


class World(Settings):
    robot: Body
    camera: Lens
    floors: dict[str, Floor] = Field(min_length=1, max_length=100)  # Later ones lie on top.

    @model_validator(mode="after")
    def _has_ground(self) -> Self:
        if next(iter(self.floors.values())).polygon:
            raise ValueError("floors: the first lies under all the others; remove its polygon")
        return self


def load_world(name: str) -> World:
    """A bundled world by its name, or any other by its path."""
    path = Path(name) if name.endswith(".toml") else BUNDLED / f"{name}.toml"
    with blaming(f"{path}: "):
        return validate(World, read_toml(path))


def _loadable(name: str, info: ValidationInfo) -> str:
    if name.endswith(".toml"):
        name = str(beside_the_file(Path(name), info))
    elif name not in (bundled := [path.stem for path in BUNDLED.glob("*.toml")]):
        raise ValueError(f"not a .toml file or a bundled world; {suggest(name, bundled)}")
    load_world(name)
    return name


WorldName = Annotated[str, AfterValidator(_loadable)]
