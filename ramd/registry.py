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

    def load(self, name: str) -> type[P]:
        points = {point.value: point for point in _entry_points(self.name) if point.name == name}
        if not points:
            raise UserError(f"{name[:60]!r} is not installed; {suggest(name, self.names())}")
        if len(points) > 1:
            claims = " and ".join(sorted(map(_origin, points.values())))
            raise UserError(f"{name!r} is claimed by {claims}; uninstall one")
        [point] = points.values()
        try:
            with redirect_stdout(sys.stderr):  # Standard output may be a table, or JSON.
                plugin: type[P] = point.load()
        except (Exception, SystemExit) as error:
            flaw: str | None = f"failed to import: {error!r}; repair or uninstall it"
        else:
            flaw = self.flaw_of(plugin)
        if flaw:
            raise UserError(f"{name!r}, from {_origin(point)}, {flaw}")
        return plugin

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

    def load_all(self) -> tuple[dict[str, type[P]], dict[str, str]]:
        """Those that work, and what is wrong with each of the others."""
        plugins, problems = {}, {}
        for name in self.names():
            try:
                plugins[name] = self.load(name)
            except UserError as error:
                problems[name] = str(error)
        return plugins, problems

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
