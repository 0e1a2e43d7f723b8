"""Value iteration on one board, for a model that changes a little from call to call."""

import math
from collections.abc import Generator

import numpy as np

from ramd.planning.board import Board
from ramd.planning.front import distances_from_the_goal, waits_for
from ramd.planning.layout import Float32s, Margin, lay_ground, lay_margin, lay_taps, tiled_shape
from ramd.planning.lookahead import interpolate
from ramd.planning.model import ActionModel, Model, Projection
from ramd.planning.staleness import Staleness, mark_floors
from ramd.planning.stencils import Stencils, project
from ramd.planning.sweep import schedule_for, sweep
from ramd.planning.walls import no_walls_yet
from ramd.world.arena import Bounds
from ramd.world.grid import Grid

# The change that a tile may keep to itself, which is also about the largest error. It is a share
# of the largest reward or, where steps are cheap, of the cost of this many.
TOLERANCE, STEPS_IN_THE_STAKES = 5e-4, 100
# A change is taken to foretell no more than this many like it.
HORIZON = 100
# Of the largest value: below this, float32 shows rounding and not progress.
ROUNDING = 2e-6
MOST_SWEEPS = 10_000
# Multiply-adds between two chances to cancel: about 5 ms.
CHUNK = 100_000_000


class Planner:
    """Solves a board, starting each time from its last solution."""

    def __init__(
        self, board: Board, projection: Projection = "interpolate", tolerance: float = TOLERANCE
    ) -> None:
        self.board, self._projection = board, projection
        self.multiply_adds = 0
        self._ground, self._schedule = lay_ground(board), schedule_for(board.grid)
        self._distances = distances_from_the_goal(self._ground)
        self._values = np.empty((board.grid.headings, *tiled_shape(board)), np.float32)
        self._stencils: dict[ActionModel, Stencils] = {}
        tiles = board.grid.headings, *self._ground[0].shape[1:3]
        changes = np.zeros((*tiles, 2), np.float32)
        self._staleness: Staleness = np.zeros(tiles[:2], np.uint64), changes
        stakes = max(abs(board.highest_value), abs(board.out_value))
        enough = tolerance * min(stakes, STEPS_IN_THE_STAKES * board.step_cost)
        rounding = ROUNDING * max(board.highest_value, -board.lowest_value)
        least = max(enough / HORIZON, rounding)
        self._thresholds = np.float32(max(enough, least)), np.float32(least)
        self.restart()

    def restart(self) -> None:
        """Forget the last solution, and start low: values rise much faster than they fall.

        A value rises as soon as one action improves, but falls by only one step's cost each sweep
        while the robot can still drive in circles among values that are too high.
        """
        self._values.fill(self.board.out_value)
        self._margin: Margin | None = None
        self._solved: dict[int, tuple[ActionModel, ...]] = {}

    def values(self) -> Float32s:
        """A read-only copy of the value of standing at each node, [heading, row, column]."""
        values = self._values[:, : self.board.grid.rows, : self.board.grid.columns].copy()
        values.flags.writeable = False
        return values

    def solve(self, model: Model, sweeps: int = MOST_SWEEPS) -> Generator[None, None, int]:
        """Iterate to the fixed point, yielding between chunks. Returns the sweeps that it took.

        Sweeps are counted once the front has reached every tile. It may be abandoned at any yield,
        and called again later.
        """
        members, stale, headings = self._ground[0], self._staleness[0], len(self._values)
        if len(model) < members.shape[3]:
            raise ValueError("the model lacks some of the board's classes")
        beliefs = [belief for floor in model for belief in floor]
        self._stencils = {
            belief: self._stencils.get(belief) or project(belief, self.board.grid, self._projection)
            for belief in beliefs
        }
        stencils = [self._stencils[belief] for belief in beliefs]
        reach = max(each.reach for each in stencils)
        if self._margin is None or reach > self._margin[0]:
            self._margin = lay_margin(self._ground, self._values, reach)
            self._walls = no_walls_yet(members.shape[1:3], reach)
        bonus = np.array([[belief.bonus for belief in floor] for floor in model], np.float32)
        taps, self._walls = lay_taps(self.board, self._ground, self._walls, stencils, bonus)
        solved, self._solved = self._solved, dict(enumerate(map(tuple, model)))
        mark_floors(stale, members, np.array([solved.get(n) != f for n, f in self._solved.items()]))

        memory = (
            self._values.reshape(headings, -1),
            self._ground,
            self._margin,
            taps,
            self._staleness,
        )
        waits = waits_for(self._distances, stencils)
        head_start = math.ceil(waits.max())
        turn, last = 0, (head_start + sweeps) * headings
        while True:
            turns = turn, last
            turn, work = sweep(*memory, waits, self._schedule, turns, self._thresholds, CHUNK)
            self.multiply_adds += work
            if turn == last or not stale.any():
                return max(math.ceil(turn / headings) - head_start, 0)
            yield


def compile_kernels() -> None:
    """Solve a tiny board, so that no real plan waits for the compiler."""
    grid, cells = Grid(Bounds(0, 0, 1, 1), 2, 2, 4), np.zeros((1, 2, 2))
    board = Board(grid, cells.astype(np.int32), cells, cells, np.zeros((1, 4)), -1, -1, 1, 1)
    planner = Planner(board)
    list(planner.solve([[ActionModel(np.ones((1, 3)), np.ones(1))]]))
    interpolate(planner.values(), *np.zeros((3, 1)))
