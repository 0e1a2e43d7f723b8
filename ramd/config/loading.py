"""Read a whole configuration: choose its plugins, and check its tables against each other."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from ramd import registry
from ramd.config.tables import Tables
from ramd.config.tasks import TaskTable, task_table
from ramd.files.toml import read_toml
from ramd.interfaces import Agent, Camera, Classifier, PoseSource, Robot, Scene
from ramd.interfaces.settings import PluginTable
from ramd.registry import Choice, Group, P
from ramd.world.arena import Arena
from ramd.world.errors import UserError, blaming
from ramd.world.steps import Move
from ramd.world.validation import validate


@dataclass(frozen=True)
class Config:
    path: Path
    tables: Tables
    task: TaskTable
    robot: Choice[Robot]
    camera: Choice[Camera] | None
    pose: Choice[PoseSource]
    terrain: dict[str, Choice[Classifier]]
    agent: Choice[Agent]

    @cached_property
    def arena(self) -> Arena:
        return self.tables.arena.build(self.tables.robot.max_move_metres)

    @property
    def actions(self) -> dict[str, Move]:
        """Those that an agent may choose."""
        return self.task.open_actions(self.tables.actions)

    @property
    def reserved(self) -> dict[str, Move]:
        return {name: self.tables.actions[name].named(name) for name in self.task.reset_only}

    @property
    def scene(self) -> Scene:
        camera = self.tables.camera
        return Scene(self.arena, self.tables.robot.radius, camera.view if camera else None)

    def classifiers(self) -> dict[str, Classifier]:
        classifiers = {name: each.plugin(each.settings) for name, each in self.terrain.items()}
        for name, classifier in classifiers.items():
            if classifier.surveys and not self.camera:
                raise UserError(f"terrain.{name}.image: missing; give a picture, or a [camera]")
        return classifiers

    def resolved(self) -> dict[str, Any]:
        """Every setting with its default filled in, as JSON, with secrets hidden."""
        settings = self.tables.model_dump(mode="json")
        settings["state_dir"] = str(self.tables.state_folder)
        settings["task"] = self.task.model_dump(mode="json")
        settings["agent"]["name"] = self.agent.name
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
    task = task_table(tables.task)

    def choose(group: Group[P], table: PluginTable, key: str) -> Choice[P]:
        name, shared = getattr(table, group.key), type(table).model_fields
        name = task.usual_agent if name is None else name
        return group.choose(name, table.plugin_keys, key, folder, shared)

    config = Config(
        path,
        tables,
        task,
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
    config.task.check(config.arena, config.tables.actions)
