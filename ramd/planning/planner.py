"""Value iteration on one board, for a model that changes a little from call to call."""

import math
from collections.abc import Generator, Sequence

import numpy as np

from ramd.planning.board import NO_FLOOR, Board
from ramd.planning.layout import Float32s, Margin, lay_ground, lay_margin, lay_taps, tiled_shape
from ramd.planning.lookahead import interpolate
from ramd.planning.model import ActionModel, Model, Projection
from ramd.planning.stencils import Stencils, project
from ramd.planning.sweep import schedules, sweep
from ramd.planning.walls import no_walls_yet
from ramd.world.arena import Bounds, Floats
from ramd.world.grid import Grid

# Of the largest reward. A step usually costs twenty times as much.
TOLERANCE = 5e-4
# Of the largest value: below this, float32 shows rounding and not progress.
ROUNDING = 5e-7
# A slowly fading error can hide under a quickly fading one, so never assume better than this.
LEAST_RATIO = 0.8
MOST_SWEEPS = 10_000
# Multiply-adds between two chances to cancel: at most about 10 ms.
CHUNK = 100_000_000


class Planner:
    """Solves a board, starting each time from its last solution."""

    def __init__(
        self, board: Board, projection: Projection = "interpolate", tolerance: float = TOLERANCE
    ) -> None:
        self.board, self._tolerance = board, tolerance
        self._projection = projection
        self._ground = lay_ground(board)
        self._schedules = schedules(board.grid)
        shape = board.grid.headings, *tiled_shape(board)
        self._values = np.empty(shape, np.float32)
        self._stencils: dict[ActionModel, Stencils] = {}
        self.restart()

    def restart(self, value: float | None = None) -> None:
        """Forget the last solution. By default start low: values rise much faster than they fall.

        A value rises as soon as one action improves, but falls by only one step's cost each sweep
        while the robot can still drive in circles among values that are too high.
        """
        self._values.fill(self.board.out_value if value is None else value)
        self._margin: Margin | None = None

    def values(self) -> Float32s:
        """A read-only copy of the value of standing at each node, [heading, row, column]."""
        values = self._values[:, : self.board.grid.rows, : self.board.grid.columns].copy()
        values.flags.writeable = False
        return values

    def value_map(self) -> Floats:
        """The best value at each place, and NaN where the robot cannot stand."""
        return np.where(self.board.classes[0] == NO_FLOOR, np.nan, self.values().max(axis=0))

    def solve(self, model: Model, sweeps: int = MOST_SWEEPS) -> Generator[None, None, int]:
        """Iterate to the fixed point, yielding between chunks. Returns the sweeps that it took.

        It may be abandoned at any yield, and called again later.
        """
        if len(model) <= self.board.classes.max():
            raise ValueError("the model lacks some of the board's classes")
        beliefs = [belief for floor in model for belief in floor]
        self._stencils = {
            belief: self._stencils.get(belief) or project(belief, self.board.grid, self._projection)
            for belief in beliefs
        }
        stencils = [self._stencils[belief] for belief in beliefs]
        reach = max(each.reach for each in stencils)
        if self._margin is None or reach > self._margin.reach:
            self._margin = lay_margin(self._ground, self._values, reach)
            self._walls = no_walls_yet(self._ground.members.shape[1:3], reach)
        bonus = np.array([[belief.bonus for belief in floor] for floor in model], np.float32)
        taps, self._walls = lay_taps(self.board, self._margin.reach, self._walls, stencils, bonus)
        memory = self._values, self._ground, self._margin, self._walls, taps

        work_per_heading = self._values[0].size * len(taps.weights) / len(model) / len(self._values)
        headings_per_chunk = max(1, int(CHUNK / max(work_per_heading, 1)))
        work, changes = 0.0, list[float]()
        while len(changes) < sweeps and not self._has_converged(changes):
            schedule, change = self._schedules[len(changes) % 2], 0.0
            for start in range(0, len(schedule), headings_per_chunk):
                chunk = schedule[start : start + headings_per_chunk]
                change = max(change, sweep(*memory, chunk))
                if (work := work + len(chunk) * work_per_heading) > CHUNK / 2:
                    work = 0
                    yield
            changes.append(change)
        return len(changes)

    def _has_converged(self, changes: Sequence[float]) -> bool:
        """Whether all the changes still to come, as a geometric series, are within tolerance.

        The discount bounds the series' ratio, but at 1 it says nothing, so the ratio is measured.
        """
        board = self.board
        if changes and changes[-1] <= ROUNDING * max(board.highest_value, -board.lowest_value):
            return True
        if len(changes) < 4:
            return False
        # Successive sweeps run in opposite directions, so compare like with like.
        ratio = math.sqrt(max(changes[-1] / changes[-3], changes[-2] / changes[-4]))
        allowed = self._tolerance * max(abs(board.highest_value), abs(board.out_value))
        ratio = max(ratio, LEAST_RATIO)
        return changes[-1] * ratio <= allowed * (1 - ratio)


def compile_kernels() -> None:
    """Solve a tiny board, so that no real plan waits for the compiler."""
    grid, cells = Grid(Bounds(0, 0, 1, 1), 2, 2, 4), np.zeros((1, 2, 2))
    board = Board(grid, cells.astype(np.int32), cells, cells, np.zeros((1, 4)), -1, -1, 1, 1)
    planner = Planner(board)
    list(planner.solve([[ActionModel(np.ones((1, 3)), np.ones(1))]]))
    interpolate(planner.values(), *np.zeros((3, 1)))
