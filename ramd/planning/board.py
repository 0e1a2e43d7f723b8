"""A task and its arena, laid on a grid."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import shapely
from numpy.typing import NDArray

from ramd.world.arena import Arena, Floats, Mask
from ramd.world.grid import Grid
from ramd.world.tasks import GoalTask
from ramd.world.terrain import Classes

NO_FLOOR = -1


@dataclass(frozen=True, eq=False)
class Board:
    """The known part of the MDP. Arrays are indexed [heading, row, column].

    An array that is the same for all headings has only one of them.

    Arriving at a node is worth `reward + carry * value`, where `value` is that of standing there
    with the episode going on. A move that ends off the grid or crosses one of the `walls` is
    worth `out_value`.
    """

    grid: Grid
    classes: NDArray[np.int32]  # NO_FLOOR where the robot cannot stand
    reward: Floats
    carry: Floats
    walls: Floats  # rows of column, row, column, row
    out_value: float
    # No episode can lose more. Without this floor, a trapped robot's value would fall for ever.
    lowest_value: float
    highest_value: float
    discount: float
    step_cost: float = math.inf  # About what one more step loses.

    @cached_property
    def floors(self) -> list[int]:
        """The classes that the robot can stand on with the episode going on."""
        classes, carry = np.broadcast_arrays(self.classes, self.carry)
        return [int(each) for each in np.unique(classes[carry > 0])]

    @classmethod
    def lay(
        cls, task: GoalTask, arena: Arena, terrain: Classes, grid: Grid, discount: float
    ) -> Self:
        goal, out_value, step = task.rewards
        if step >= 0:
            # Undiscounted free steps would make dawdling optimal; the time limit forbids that.
            discount = min(discount, 1 - 1 / (task.max_steps + 1))
        x, y = grid.nodes()
        inside = _inside(arena, grid, x, y)
        movable = arena.may_move_from(x, y)
        headings = grid.angles()
        facing = np.clip(0.5 + task.facing_depth(headings) / grid.heading_step, 0, 1)
        in_goal = _in_goal(task.goal.depth(x, y), grid, inside)[None] * facing
        reward, goes_on = task.prospects(in_goal, inside, movable)
        classes = terrain.of(x[None], y[None], headings).astype(np.int32)
        rows, columns = grid.locate(arena.inner_edges[:, 0::2], arena.inner_edges[:, 1::2])
        return cls(
            grid,
            np.where(inside & movable, classes, NO_FLOOR),
            reward,
            discount * goes_on,
            np.stack([columns, rows], axis=-1).reshape(-1, 4),
            out_value,
            lowest_value=min(goal, out_value, 0) + task.max_steps * min(step, 0),
            highest_value=max(goal, out_value, step / (1 - discount) if step > 0 else step),
            discount=discount,
            step_cost=abs(step) + (1 - discount) * abs(goal),
        )


def _inside(arena: Arena, grid: Grid, x: Floats, y: Floats) -> Mask:
    """The nodes in bounds. A hole so small that it misses every node claims the nearest."""
    inside = arena.contains(x, y)
    for hole in arena.holes:
        width, height = (max(along) - min(along) for along in zip(*hole, strict=True))
        if width < 2 * grid.cell_width and height < 2 * grid.cell_height:
            centre = shapely.Polygon(hole).representative_point()
            row, column = np.rint(grid.locate(np.array(centre.x), np.array(centre.y))).astype(int)
            if 0 <= row < grid.rows and 0 <= column < grid.columns:
                inside[row, column] = False
    return inside


def _in_goal(depth: Floats, grid: Grid, inside: Mask) -> Floats:
    """The share of each cell that the goal covers. However small, it fills the nearest cell."""
    depth = np.where(inside, depth, -np.inf)
    share = np.clip(0.5 + depth / max(grid.cell_width, grid.cell_height), 0, 1)
    share.flat[depth.argmax()] = 1
    return np.asarray(share)
