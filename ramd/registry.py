"""Find plugins through entry points. Only those that are chosen get imported."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cache
from importlib.metadata import EntryPoint, entry_points
from pathlib import Path
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from ramd.interfaces import Agent, Camera, Classifier, Plugin, PoseSource, Robot, Settings
from ramd.world.errors import UserError, blaming, suggest
from ramd.world.validation import validate

if TYPE_CHECKING:
    from ramd.world.tasks import Problem

P = TypeVar("P", bound=Plugin)


@dataclass(frozen=True)
class Choice(Generic[P]):
    """A plugin with its validated settings."""

    name: str
    plugin: type[P]
    settings: Settings


@dataclass(frozen=True)
class Group(Generic[P]):
    name: str
    interface: type[P]
    key: str  # The key in the configuration file that chooses among them.

    def names(self) -> list[str]:
        return sorted({point.name for point in _entry_points(self.name)})

    def load(self, name: str) -> type[P]:
        points = {point.value: point for point in _entry_points(self.name) if point.name == name}
        if not points:
            raise UserError(f"{name[:60]!r} is not installed; {suggest(name, self.names())}")
        if len(points) > 1:
            raise UserError(f"{name!r} is claimed by {' and '.join(points)}; uninstall one")
        try:
            plugin = points.popitem()[1].load()
        except Exception as error:
            raise UserError(f"{name!r} failed to import: {error!r}") from error
        if not (isinstance(plugin, type) and issubclass(plugin, self.interface)):
            raise UserError(f"{name!r} is not a subclass of {self.interface.__name__}")
        return plugin

    def choose(
        self,
        name: str,
        settings: Mapping[str, Any],
        table: str,
        folder: Path | None = None,
        shared_keys: Iterable[str] = (),
    ) -> Choice[P]:
        """`shared_keys` are those of `table` that are not the plugin's, for suggestions."""
        with blaming(f"{table}.{self.key}: "):
            plugin = self.load(name)
        return Choice(
            name, plugin, validate(plugin.settings_type, settings, table, folder, shared_keys)
        )


def make_agent(choice: Choice[Agent], problem: "Problem", seed: int) -> Agent:
    """Its errors begin with the key at fault, for the caller to say which table that is in."""
    if (kind := problem.task.kind) not in choice.plugin.tasks:
        tasks = " or ".join(choice.plugin.tasks)
        raise UserError(f"name: {choice.name!r} needs the {tasks} task, and this is {kind}")
    return choice.plugin(choice.settings, problem, seed)


@cache
def _entry_points(group: str) -> tuple[EntryPoint, ...]:
    return tuple(entry_points(group=f"ramd.{group}"))


ROBOTS = Group("robots", Robot, "driver")  # type: ignore[type-abstract]
CAMERAS = Group("cameras", Camera, "driver")  # type: ignore[type-abstract]
POSE_SOURCES = Group("pose_sources", PoseSource, "source")  # type: ignore[type-abstract]
CLASSIFIERS = Group("classifiers", Classifier, "method")  # type: ignore[type-abstract]
AGENTS = Group("agents", Agent, "name")  # type: ignore[type-abstract]
GROUPS: tuple[Group[Any], ...] = (ROBOTS, CAMERAS, POSE_SOURCES, CLASSIFIERS, AGENTS)
