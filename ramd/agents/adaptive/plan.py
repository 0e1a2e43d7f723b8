"""What ram-adaptive asks of the shared planner, and how seldom."""

from collections.abc import Generator
from dataclasses import replace

import numpy as np

from ramd.planning.board import Board
from ramd.planning.lookahead import Lookahead
from ramd.planning.model import ActionModel, Model
from ramd.planning.planner import Planner
from ramd.world.arena import Floats
from ramd.world.grid import Grid
from ramd.world.tasks import GoalTask, Problem
from ramd.world.terrain import Classes

# Cells in a stride: the first where that needs no more than `MANY_CELLS`, and at least the second.
FINE, COARSE, MANY_CELLS = 3.5, 2.0, 80 * 60
HEADINGS = 24
WARM_SWEEPS, COLD_SWEEPS = 60, 400
# In strides and radians. Every move shifts the model a little, and the policy acts on the latest
# anyway, so the values are solved again only once it has shifted this far.
NOTABLE_SHIFT = 0.03


def lay_cautiously(
    problem: Problem[GoalTask], terrain: Classes, grid: Grid, discount: float
) -> tuple[Problem[GoalTask], Board]:
    """The problem as it is planned for.

    Leaving the arena costs more than the longest drive, and no other place is quite as bad. So it
    never leaves on purpose.
    """
    _, out, step = rewards = problem.task.rewards
    out = min(out, step * (grid.rows + grid.columns))
    task = replace(problem.task, rewards=rewards._replace(out_of_bounds=out))
    board = Board.lay(task, problem.arena, terrain, grid, discount)
    lowest = out + 2 * max(-step, 0)
    return replace(problem, task=task), replace(board, lowest_value=lowest)


def grid_for(problem: Problem[GoalTask], stride: float) -> Grid:
    bounds = problem.arena.bounds
    strides = bounds.width * bounds.height / stride**2
    cells = max(min(strides * FINE**2, MANY_CELLS), strides * COARSE**2)
    return Grid.of_about(cells, bounds, HEADINGS)


class StandingPlan:
    def __init__(self, problem: Problem[GoalTask], board: Board) -> None:
        self.planner, self._problem = Planner(board), problem
        self._solved: tuple[Floats, Lookahead] | None = None

    def under(self, model: Model, stride: float) -> Generator[None, None, Lookahead]:
        units = stride, stride, 1
        outline = np.array([_outline(each) for floor in model for each in floor]) / units
        if self._solved is None or np.abs(outline - self._solved[0]).max() > NOTABLE_SHIFT:
            self._solved = None
            if (yield from self.planner.solve(model, WARM_SWEEPS)) == WARM_SWEEPS:
                self.planner.restart()  # Values are falling, which takes far longer than rising.
                yield from self.planner.solve(model, COLD_SWEEPS)
            board, values = self.planner.board, self.planner.values()
            self._solved = outline, Lookahead(self._problem, board, values, "interpolate")
        return self._solved[1]


def _outline(model: ActionModel) -> Floats:
    """Its mean, spread, tail and tilt."""
    mean = model.weights @ model.offsets
    squares = (model.offsets - mean) ** 2
    spread, tail = (model.weights @ squares) ** 0.5, (model.weights @ squares**2) ** 0.25
    return np.vstack([mean, spread, tail, model.tilt])
