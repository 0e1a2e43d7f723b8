"""Read a whole configuration: choose its plugins, and check its tables against each other."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from ramd import registry
from ramd.config.camera import CameraTable
from ramd.config.tables import Tables
from ramd.config.tasks import GoalTable, TaskTable, task_table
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
    given_task: TaskTable | None
    robot: Choice[Robot]
    camera: Choice[Camera] | None
    pose: Choice[PoseSource]
    terrain: dict[str, Choice[Classifier]]
    agent: Choice[Agent]
    copy: Path | None = None  # The file to reload and save, if `path` is not a configuration.

    @property
    def lacks(self) -> str | None:
        """What must be added before a run can start. `arena` and `task` raise it until then."""
        missing = [f"[{key}]" for key in ("arena", "task") if getattr(self.tables, key) is None]
        if not missing:
            return None
        return (
            f"there is no {' or '.join(missing)} yet; draw the set-up in the live view's Set-up "
            "tab, or write it in the file and reload"
        )

    @cached_property
    def arena(self) -> Arena:
        if self.tables.arena is None:
            raise UserError(self.lacks)
        return self.tables.arena.build(self.tables.robot.max_move_metres)

    @property
    def task(self) -> TaskTable:
        if self.given_task is None:
            raise UserError(self.lacks)
        return self.given_task

    @property
    def camera_table(self) -> CameraTable:
        if self.tables.camera is None:
            raise UserError("camera: missing; add that table")
        return self.tables.camera

    @property
    def notes(self) -> list[str]:
        """What is valid, but will keep a run from starting or the robot from moving."""
        if self.lacks:
            return [self.lacks]
        if self.arena.may_move_from(self.task.start.x, self.task.start.y):
            return []
        return [
            "task.start is within robot.max_move_metres of the edge of arena.safe, so no move can "
            "be sent from there; move it inwards, or set that to the robot's true longest move"
        ]

    @property
    def actions(self) -> dict[str, Move]:
        """Those that an agent may choose."""
        return self.task.open_actions(self.tables.actions)

    @property
    def moves(self) -> dict[str, Move]:
        """Every action, with those that are kept for driving home."""
        return {name: move.named(name) for name, move in self.tables.actions.items()}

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
        settings["task"] = self.given_task and self.given_task.model_dump(mode="json")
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
    task = None if tables.task is None else task_table(tables.task)

    def choose(group: Group[P], table: PluginTable, key: str) -> Choice[P]:
        name, shared = getattr(table, group.key), type(table).model_fields
        name = (task or GoalTable).usual_agent if name is None else name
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
    if not config.lacks:
        config.task.check(config.arena, config.tables.actions)
