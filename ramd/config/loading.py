"""Read a whole configuration: choose its plugins, and check its tables against each other."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from ramd import registry
from ramd.config.tables import PluginTable, Tables
from ramd.files.toml import read_toml
from ramd.interfaces import Agent, Camera, Classifier, PoseSource, Robot
from ramd.registry import Choice, Group, P
from ramd.world.arena import Arena
from ramd.world.errors import UserError, blaming
from ramd.world.validation import validate


@dataclass(frozen=True)
class Config:
    path: Path
    tables: Tables
    robot: Choice[Robot]
    camera: Choice[Camera] | None
    pose: Choice[PoseSource]
    terrain: dict[str, Choice[Classifier]]
    agent: Choice[Agent]

    @cached_property
    def arena(self) -> Arena:
        arena = self.tables.arena
        return Arena(arena.boundary, arena.holes, arena.safe, self.tables.robot.max_move_metres)

    def resolved(self) -> dict[str, Any]:
        """Every setting with its default filled in, as JSON, with secrets hidden."""
        settings = self.tables.model_dump(mode="json")
        settings["state_dir"] = str(self.tables.state_folder)
        for table in "robot", "camera", "pose", "agent":
            if choice := getattr(self, table):
                settings[table] |= choice.settings.model_dump(mode="json")
        for name, classifier in self.terrain.items():
            settings["terrain"][name] |= classifier.settings.model_dump(mode="json")
        return settings


def load_config(path: Path) -> Config:
    with blaming(f"{path}: "):
        return parse_config(read_toml(path), path)


def parse_config(data: dict[str, Any], path: Path) -> Config:
    folder = path.absolute().parent
    tables = validate(Tables, data, folder=folder)

    def choose(group: Group[P], table: PluginTable, key: str) -> Choice[P]:
        name, shared = getattr(table, group.key), type(table).model_fields
        return group.choose(name, table.plugin_keys, key, folder, shared)

    config = Config(
        path,
        tables,
        choose(registry.ROBOTS, tables.robot, "robot"),
        choose(registry.CAMERAS, tables.camera, "camera") if tables.camera else None,
        choose(registry.POSE_SOURCES, tables.pose, "pose"),
        {n: choose(registry.CLASSIFIERS, t, f"terrain.{n}") for n, t in tables.terrain.items()},
        choose(registry.AGENTS, tables.agent, "agent"),
    )
    _check_together(config)
    return config


def _check_together(config: Config) -> None:
    if config.pose.plugin.uses_camera and config.camera is None:
        raise UserError(f"camera: missing; pose.source = {config.pose.name!r} needs this table")
    task = config.tables.task
    for key, point in ("start", task.start), ("goal", task.goal):
        with blaming(f"task.{key}: "):
            config.arena.require_inside(point.x, point.y)
    if task.build().ending_at(config.arena, task.start.pose):
        raise UserError("task.start: it lies within the goal; move one, or shrink goal.radius")
