"""A world file's `[setup]` is an ordinary configuration, less what the simulation itself knows."""

import copy
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from ramd.config.loading import parse_config
from ramd.interfaces.classifiers import map_terrain
from ramd.sim.rendering import Renderer
from ramd.sim.world import World, full_name, load_world, world_path
from ramd.world.errors import UserError, blaming
from ramd.world.tasks import Problem


def setup_tables(name: str, world: World) -> dict[str, Any]:
    """The configuration that drives this world's robot through the daemon."""
    if not world.setup:
        raise UserError("setup: missing; it needs setup.actions, setup.arena and setup.task")
    body, device = world.robot, {"world": name}
    usual: dict[str, Any] = {
        "robot": {"driver": "sim", "radius": body.radius} | device,
        "pose": {"source": "sim"} | device,
        "task": {"start": body.start.model_dump()},
    }
    if world.camera:
        calibration = world.camera.model_dump(include={"resolution", "floor_points"})
        usual["camera"] = {"driver": "sim"} | device | calibration
        usual["pose"] = {"source": "camera", "marker": body.marker}
    tables = copy.deepcopy(world.setup)
    for key, defaults in usual.items():
        given = tables.get(key, {})
        tables[key] = defaults | given if isinstance(given, dict) else given
    return tables


@dataclass(frozen=True, eq=False)
class Scenario:
    name: str
    world: World
    problem: Problem
    settings: Mapping[str, Any]  # Resolved, to be recorded with each run.

    @classmethod
    def load(cls, name: str) -> Self:
        """A bundled world by its name, or any other by its path."""
        world, path = load_world(name), world_path(name)
        with blaming(f"{path}: "):
            return cls.of(path.stem, world, path, full_name(name))

    @classmethod
    def of(cls, name: str, world: World, path: Path = Path(), source: str = "demo") -> Self:
        """`path` and `source` say where it came from: the file, and its name for the devices."""
        tables = setup_tables(source, world)
        with blaming("setup."):
            config = parse_config(tables, path)
            scene, classifiers = config.scene, config.classifiers()
            if any(each.surveys for each in classifiers.values()):
                scene = scene._replace(picture=Renderer(world).render(robot=None))
            terrain = map_terrain(classifiers, scene)
        problem = Problem(config.task.build(), config.arena, terrain, config.actions)
        return cls(name, world, problem, config.resolved() | {"name": name, "state_dir": None})
