"""World files: the floors, the robot and the camera of a simulation."""

from functools import cached_property
from itertools import pairwise
from pathlib import Path
from typing import Annotated, Any, Self

import numpy as np
from pydantic import AfterValidator, Field, ValidationInfo, model_validator

from ramd.files.toml import read_toml
from ramd.interfaces.settings import PoseSettings, Settings, beside_the_file
from ramd.interfaces.shapes import PointSetting, PolygonSetting, ViewSettings
from ramd.sim.rolling import Ground
from ramd.vision.painted import paint_polygons
from ramd.vision.tracking.patterns import MarkerName
from ramd.world.arena import Bounds
from ramd.world.errors import UserError, blaming, suggest
from ramd.world.validation import validate

BUNDLED = Path(__file__).with_name("worlds")
FLATTEST_BATTERY = 0.3
MOST_MARKERS_IN_A_RADIUS = 10  # The whole robot is drawn as finely as its marker.


class Skid(Settings):
    chance: float = Field(ge=0, le=1)  # In each move.
    metres: float = Field(0.1, ge=0, le=10)  # In any direction.
    turn_deg: float = Field(45, ge=0, le=180)  # At most, either way.


class Floor(Settings):
    color: str = Field(pattern="^#[0-9a-fA-F]{6}$")
    polygon: PolygonSetting | None = None  # Left out for the first, which lies everywhere.
    traction: float = Field(1.0, ge=-2, le=2)  # Ground covered, over what the wheel turned.
    noise: float = Field(0.02, ge=0, le=1)  # Each wheel's error in a move, as a share of it.
    pull_deg: float = Field(0, ge=-3600, le=3600)  # To the left, for each metre driven.
    slope: PointSetting = (0, 0)  # Metres a second that a moving robot gains downhill.
    reversed: bool = False  # A move that starts here runs both wheels the other way.
    skid: Skid | None = None
    grain: float = Field(0.05, ge=0, le=1)  # How mottled it looks.
    grain_metres: float = Field(0.005, ge=0.001)


class Battery(Settings):
    volts: float = Field(9.0, gt=0)
    sag_per_minute: float = Field(0, ge=0, le=1)  # Of driving, as a share of the voltage.


class Body(Settings):
    start: PoseSettings
    top_speed: float = Field(0.25, gt=0, le=10)  # Metres a second.
    wheel_base: float = Field(0.15, gt=0)
    radius: float = Field(0.09, gt=0)
    one_motor: bool = False  # If so, it cannot steer.
    battery: Battery | None = None
    proximity_deg: list[float] = Field([], max_length=360)  # The bearing of each sensor.
    proximity_metres: float = Field(0.05, gt=0)
    marker: MarkerName = "aruco:DICT_4X4_50:7"
    marker_metres: float = Field(0.1, gt=0)

    def charge_after(self, driven_seconds: float) -> float:
        """The share of its voltage, and so of its speed, that is left."""
        spent = self.battery.sag_per_minute * driven_seconds / 60 if self.battery else 0
        return max(1 - spent, FLATTEST_BATTERY)


class Lens(ViewSettings):
    noise: float = Field(3.0, ge=0, le=50)  # Grey levels.
    fps: float = Field(30, ge=1, le=240)


class Tracking(Settings):
    """For poses that are not taken from pixels. Two deviations make the thesis's 5 mm."""

    error_metres: float = Field(0.0025, ge=0)
    error_deg: float = Field(1.0, ge=0)
    hz: float = Field(50, ge=1, le=1000)


class World(Settings):
    robot: Body
    camera: Lens | None = None
    tracker: Tracking = Tracking()
    floors: dict[str, Floor] = Field(min_length=1, max_length=100)  # Later ones lie on top.
    walls: list[Annotated[list[PointSetting], Field(min_length=2)]] = Field([], max_length=1000)
    # Tables of a configuration, for demos and experiments. The simulation does not read them.
    setup: dict[str, Any] = Field({})

    @model_validator(mode="after")
    def _has_ground(self) -> Self:
        first, *others = self.floors
        if self.floors[first].polygon:
            raise ValueError("floors: the first lies under all the others; remove its polygon")
        for name in others:
            if not self.floors[name].polygon:
                raise ValueError(f"floors.{name}.polygon: missing; only the first lies everywhere")
        return self

    @model_validator(mode="after")
    def _can_be_drawn(self) -> Self:
        if self.camera and self.robot.radius > MOST_MARKERS_IN_A_RADIUS * self.robot.marker_metres:
            raise ValueError(
                f"robot.radius: it is over {MOST_MARKERS_IN_A_RADIUS} times robot.marker_metres; "
                "both are in metres"
            )
        return self

    @cached_property
    def ground(self) -> Ground:
        floors = list(self.floors.values())
        layers = [(number, floor.polygon) for number, floor in enumerate(floors) if floor.polygon]
        corners = np.vstack([polygon for _, polygon in layers] or [[(0, 0), (1, 1)]])
        bounds = Bounds(*corners.min(axis=0).tolist(), *corners.max(axis=0).tolist())
        labels = paint_polygons(layers, bounds)[::-1].copy()
        ends = [pair for wall in self.walls for pair in pairwise(complex(*at) for at in wall)]
        return Ground(
            labels,
            complex(bounds.left, bounds.bottom),
            (labels.shape[1] / bounds.width, labels.shape[0] / bounds.height),
            np.array([floor.traction for floor in floors], np.float64),
            np.array([floor.noise for floor in floors], np.float64),
            np.radians([floor.pull_deg for floor in floors], dtype=np.float64),
            np.array([complex(*floor.slope) for floor in floors]),
            np.array([pair for pair in ends if pair[0] != pair[1]], complex).reshape(-1, 2),
        )


def bundled_worlds() -> list[str]:
    return sorted(path.stem for path in BUNDLED.glob("*.toml"))


def _is_a_file(name: str) -> bool:
    return name.lower().endswith(".toml")


def full_name(name: str, folder: Path = Path()) -> str:
    """A bundled world's name as it is, or a file's absolute path."""
    return str((folder / Path(name).expanduser()).resolve()) if _is_a_file(name) else name


def world_path(name: str) -> Path:
    return Path(name) if _is_a_file(name) else BUNDLED / f"{name}.toml"


def load_world(name: str) -> World:
    """A bundled world by its name, or any other by its path."""
    if not _is_a_file(name) and name not in (bundled := bundled_worlds()):
        raise UserError(f"not a .toml file or a bundled world; {suggest(name, bundled)}")
    with blaming(f"{world_path(name)}: "):
        return validate(World, read_toml(world_path(name)))


def _loadable(name: str, info: ValidationInfo) -> str:
    name = full_name(name, beside_the_file(Path(), info))
    load_world(name)
    return name


WorldName = Annotated[str, AfterValidator(_loadable)]
