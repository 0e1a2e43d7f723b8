"""Find plugins through entry points. Only those that are chosen get imported."""

import inspect
import sys
from collections.abc import Iterable, Mapping
from contextlib import redirect_stdout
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

    def is_bundled(self, name: str) -> bool:
        return all(point.dist and point.dist.name == "ramd" for point in self._claims(name))

    def load(self, name: str) -> type[P]:
        point = self._point(name)
        try:
            with redirect_stdout(sys.stderr):  # Standard output may be a table, or JSON.
                plugin: type[P] = point.load()
        except (Exception, SystemExit) as error:
            raise self.import_error(name, repr(error)) from None
        if flaw := self.flaw_of(plugin):
            raise UserError(f"{name!r}, from {_origin(point)}, {flaw}")
        return plugin

    def import_error(self, name: str, cause: str) -> UserError:
        origin = _origin(self._point(name))
        return UserError(
            f"{name!r}, from {origin}, failed to import: {cause}; repair or uninstall it"
        )

    def flaw_of(self, plugin: object) -> str | None:
        if not (isinstance(plugin, type) and issubclass(plugin, self.interface)):
            return f"is not a subclass of {self.interface.__name__}"
        if missing := sorted(getattr(plugin, "__abstractmethods__", ())):
            return f"does not define {', '.join(missing)}"
        if not (
            inspect.isclass(plugin.settings_type) and issubclass(plugin.settings_type, Settings)
        ):
            return "has a settings_type that is not a subclass of Settings"
        return None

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

    def _claims(self, name: str) -> list[EntryPoint]:
        points = {point.value: point for point in _entry_points(self.name) if point.name == name}
        return list(points.values())

    def _point(self, name: str) -> EntryPoint:
        if not (points := self._claims(name)):
            raise UserError(f"{name[:60]!r} is not installed; {suggest(name, self.names())}")
        if len(points) > 1:
            claims = " and ".join(sorted(map(_origin, points)))
            raise UserError(f"{name!r} is claimed by {claims}; uninstall one")
        return points[0]


def make_agent(choice: Choice[Agent], problem: "Problem", seed: int) -> Agent:
    """Its errors begin with the key at fault, for the caller to say which table that is in."""
    if (kind := problem.task.kind) not in choice.plugin.tasks:
        tasks = " or ".join(choice.plugin.tasks)
        raise UserError(f"name: {choice.name!r} needs the {tasks} task, and this is {kind}")
    return choice.plugin(choice.settings, problem, seed)


def _origin(point: EntryPoint) -> str:
    return f"{point.dist.name} ({point.value})" if point.dist else point.value


@cache
def _entry_points(group: str) -> tuple[EntryPoint, ...]:
    return tuple(entry_points(group=f"ramd.{group}"))


ROBOTS = Group("robots", Robot, "driver")  # type: ignore[type-abstract]
CAMERAS = Group("cameras", Camera, "driver")  # type: ignore[type-abstract]
POSE_SOURCES = Group("pose_sources", PoseSource, "source")  # type: ignore[type-abstract]
CLASSIFIERS = Group("classifiers", Classifier, "method")  # type: ignore[type-abstract]
AGENTS = Group("agents", Agent, "name")  # type: ignore[type-abstract]
GROUPS: tuple[Group[Any], ...] = (ROBOTS, CAMERAS, POSE_SOURCES, CLASSIFIERS, AGENTS)
