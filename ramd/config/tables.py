"""Every table of the configuration file. A plugin's own keys pass through as extras."""

from typing import Annotated, Any

from pydantic import Field, field_validator

from ramd.config.camera import CameraTable
from ramd.config.identity import Identity
from ramd.config.tasks import MoveTable
from ramd.config.web import WebTable
from ramd.interfaces.settings import PluginTable, Settings, Topic
from ramd.interfaces.shapes import PolygonSetting
from ramd.world.arena import Arena

Name = Annotated[str, Field(min_length=1, max_length=64)]


class HomeAssistantTable(Settings):
    enabled: bool = True
    prefix: Topic = "homeassistant"


class RobotTable(PluginTable):
    driver: str
    settle_seconds: float = Field(0.25, ge=0, le=10)
    max_move_metres: float = Field(0.5, gt=0, le=100)
    radius: float = Field(0.1, gt=0, le=10)


class PoseTable(PluginTable):
    source: str = "camera"
    latency_seconds: float = Field(0, ge=0, le=5)


class ArenaTable(Settings):
    boundary: PolygonSetting
    holes: list[PolygonSetting] = Field([], max_length=1000)
    safe: PolygonSetting | None = None

    def build(self, reach: float) -> Arena:
        return Arena(self.boundary, self.holes, self.safe, reach)


class TerrainTable(PluginTable):
    method: str = "appearance"


class AgentTable(PluginTable):
    name: str | None = None  # Left out: the usual one for the task.


class Tables(Identity):
    web: WebTable = WebTable()
    home_assistant: HomeAssistantTable = HomeAssistantTable()
    robot: RobotTable
    actions: dict[Name, MoveTable]
    camera: CameraTable | None = None
    pose: PoseTable
    arena: ArenaTable | None = None
    terrain: dict[Name, TerrainTable] = Field({}, max_length=16)
    task: dict[str, Any] | None = None  # Its keys depend on its kind.
    agent: AgentTable = AgentTable()

    @field_validator("actions")
    @classmethod
    def _offers_a_choice(cls, actions: dict[str, MoveTable]) -> dict[str, MoveTable]:
        if not 2 <= len(actions) <= 256:
            raise ValueError(f"give from 2 to 256 actions, not {len(actions)}")
        return actions
