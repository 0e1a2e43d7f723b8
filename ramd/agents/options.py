"""Settings that several agents share."""

from collections.abc import Iterable
from typing import Annotated, Self

from pydantic import Field, model_validator

from ramd.interfaces import Settings
from ramd.world.arena import Bounds
from ramd.world.errors import UserError, suggest
from ramd.world.grid import Grid
from ramd.world.light import LightTask
from ramd.world.tasks import Problem
from ramd.world.terrain import TerrainMap
from ramd.world.track import TrackTask

MOST_STATES = 25_000_000  # The planner and two policies take 16 bytes a state.

Discount = Annotated[float, Field(gt=0, le=1)]
Chance = Annotated[float, Field(ge=0, le=1)]


class GridSettings(Settings):
    columns: int = Field(ge=1, le=1000)
    rows: int = Field(ge=1, le=1000)
    headings: int = Field(ge=1, le=360)

    @model_validator(mode="after")
    def _fits_in_memory(self) -> Self:
        if (states := self.columns * self.rows * self.headings) > MOST_STATES:
            raise ValueError(f"{states:,} states are over the limit of {MOST_STATES:,} (400 MB)")
        return self

    def over(self, bounds: Bounds) -> Grid:
        return Grid(bounds, self.columns, self.rows, self.headings)


def table_grid(size: GridSettings | None, problem: Problem) -> Grid:
    """For an agent that must visit a state to know it, and so needs few of them."""
    task, bounds = problem.task, problem.arena.bounds
    if size:
        return size.over(bounds)
    if isinstance(task, TrackTask):
        end = task.start.x + task.locations * task.spacing
        return Grid(bounds._replace(left=task.start.x, right=end), task.locations, 1, 1)
    return Grid(bounds, 10, 16, 4) if isinstance(task, LightTask) else Grid(bounds, 20, 15, 8)


def chosen_maps(names: Iterable[str] | None, problem: Problem) -> dict[str, TerrainMap]:
    """The named classifiers' maps, or for None all of them."""
    names = list(problem.terrain if names is None else names)
    for name in set(names) - set(problem.terrain):
        remedy = suggest(name, problem.terrain)
        raise UserError(f"classifiers: there is no [terrain.{name}]; {remedy}")
    return {name: problem.terrain[name] for name in names}


def chosen_terrain(names: Iterable[str] | None, problem: Problem) -> TerrainMap:
    return TerrainMap.combined(list(chosen_maps(names, problem).values()), problem.arena.bounds)


def require_action(key: str, name: str, problem: Problem) -> None:
    if name not in problem.actions:
        raise UserError(f"{key}: there is no action {name!r}; {suggest(name, problem.actions)}")
