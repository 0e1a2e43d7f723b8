"""Classifiers say which kind of floor lies where."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

from ramd.interfaces.devices import Image
from ramd.interfaces.settings import Plugin
from ramd.world.errors import blaming
from ramd.world.pose import Pose

if TYPE_CHECKING:
    from ramd.world.arena import Arena
    from ramd.world.terrain import TerrainMap
    from ramd.world.view import FloorView


class Scene(NamedTuple):
    arena: "Arena"
    robot_radius: float
    view: "FloorView | None" = None  # None without a camera.
    picture: Image | None = None  # From the camera, during a survey only.
    robot: Pose | None = None  # Where the robot hides the floor in that picture, if it does.


class Classifier(Plugin, ABC):
    @abstractmethod
    def __init__(self, settings: Any) -> None: ...

    @property
    def surveys(self) -> bool:
        """Whether it needs a live picture. If not, it runs when the configuration is read."""
        return False

    @abstractmethod
    def classify(self, scene: Scene) -> "TerrainMap":
        """A map of the arena's bounding box. It may block. Raise `UserError` for bad input."""


def map_terrain(
    classifiers: Mapping[str, Classifier],
    scene: Scene,
    earlier: "Mapping[str, TerrainMap] | None" = None,
) -> "dict[str, TerrainMap]":
    """Every map that can be made from this scene, numbered like the `earlier` ones. It blocks."""
    maps = {}
    for name, classifier in classifiers.items():
        if scene.picture is not None or not classifier.surveys:
            with blaming(f"terrain.{name}."):
                maps[name] = classifier.classify(scene)
            if earlier and name in earlier:
                maps[name] = maps[name].numbered_like(earlier[name])
    return maps
