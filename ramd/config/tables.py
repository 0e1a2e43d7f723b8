"""Every table of the configuration file. A plugin's own keys pass through as extras."""

import math
from typing import Annotated, Any, Literal

from pydantic import ConfigDict, Field, field_validator

from ramd.config.identity import Identity
from ramd.interfaces.settings import PoseSettings, Settings
from ramd.interfaces.shapes import Coordinate, PolygonSetting, ViewSettings
from ramd.world.pose import Tolerance
from ramd.world.tasks import Goal, GoalTask, Rewards

DEFAULT_AGENT = "ram-rmax"
LONGEST_MOVE_SECONDS = 10

Name = Annotated[str, Field(min_length=1, max_length=64)]
WheelSpeed = Annotated[float, Field(ge=-1, le=1)]
Reward = Annotated[float, Field(ge=-1e6, le=1e6)]


class PluginTable(Settings):
    model_config = ConfigDict(extra="allow")

    @property
    def plugin_keys(self) -> dict[str, Any]:
        return self.model_extra or {}


class WebTable(Settings):
    enabled: bool = True
    port: int = Field(8750, ge=0, le=65535)


class RobotTable(PluginTable):
    driver: str
    settle_seconds: float = Field(0.25, ge=0, le=10)
    max_move_metres: float = Field(0.5, gt=0, le=100)
    radius: float = Field(0.1, gt=0, le=10)


class ActionTable(Settings):
    left: WheelSpeed
    right: WheelSpeed
    seconds: float = Field(gt=0, le=LONGEST_MOVE_SECONDS)


class CameraTable(ViewSettings, PluginTable):
    driver: str = "opencv"
    allow_repeats: bool = False


class PoseTable(PluginTable):
    source: str = "camera"
    latency_seconds: float = Field(0, ge=0, le=5)


class ArenaTable(Settings):
    boundary: PolygonSetting
    holes: list[PolygonSetting] = Field([], max_length=1000)
    safe: PolygonSetting | None = None


class TerrainTable(PluginTable):
    method: str


class GoalTable(Settings):
    x: Coordinate
    y: Coordinate
    radius: float = Field(0.1, gt=0)


class RewardsTable(Settings):
    goal: Reward = Rewards().goal
    out_of_bounds: Reward = Rewards().out_of_bounds
    step: Reward = Rewards().step


class ToleranceTable(Settings):
    metres: float = Field(0.1, gt=0)
    heading_deg: float = Field(30, gt=0)


class TaskTable(Settings):
    kind: Literal["goal"] = "goal"
    start: PoseSettings
    goal: GoalTable
    rewards: RewardsTable = RewardsTable()
    max_steps: int = Field(150, ge=1, le=1_000_000)
    start_tolerance: ToleranceTable = ToleranceTable()
    still_seconds: float = Field(2.0, ge=0, le=600)
    reset: Literal["manual"] = "manual"

    def build(self) -> GoalTask:
        return GoalTask(
            self.start.pose,
            Goal(**self.goal.model_dump()),
            Rewards(**self.rewards.model_dump()),
            self.max_steps,
            Tolerance(self.start_tolerance.metres, math.radians(self.start_tolerance.heading_deg)),
        )


class AgentTable(PluginTable):
    name: str = DEFAULT_AGENT


class Tables(Identity):
    web: WebTable = WebTable()
    robot: RobotTable
    actions: dict[Name, ActionTable]
    camera: CameraTable | None = None
    pose: PoseTable
    arena: ArenaTable
    terrain: dict[Name, TerrainTable] = Field({}, max_length=16)
    task: TaskTable
    agent: AgentTable = AgentTable()

    @field_validator("actions")
    @classmethod
    def _offers_a_choice(cls, actions: dict[str, ActionTable]) -> dict[str, ActionTable]:
        if not 2 <= len(actions) <= 256:
            raise ValueError(f"give from 2 to 256 actions, not {len(actions)}")
        return actions
