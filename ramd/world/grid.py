"""The discrete states of a plan: one node at the centre of each cell, for each heading."""

import math
from typing import NamedTuple, Self

import numpy as np

from ramd.world.arena import Bounds, Floats
from ramd.world.pose import Pose

USUAL_CELL_METRES = 0.025
FEWEST_CELLS, MOST_CELLS = 40 * 30, 320 * 240


class Grid(NamedTuple):
    """Arrays over a grid are indexed [heading, row, column], with row 0 at the smallest y."""

    bounds: Bounds
    columns: int
    rows: int
    headings: int

    @classmethod
    def fitting(cls, bounds: Bounds, headings: int = 24) -> Self:
        """Cells of 25 mm, finer in a very small arena and coarser in a very large one."""
        cells = bounds.width * bounds.height / USUAL_CELL_METRES**2
        return cls.of_about(cells, bounds, headings)

    @classmethod
    def of_about(cls, cells: float, bounds: Bounds, headings: int) -> Self:
        """Square cells, as near to this many as is sensible."""
        side = math.sqrt(bounds.width * bounds.height / min(max(cells, FEWEST_CELLS), MOST_CELLS))
        columns, rows = round(bounds.width / side), round(bounds.height / side)
        return cls(bounds, max(columns, 2), max(rows, 2), headings)

    @property
    def shape(self) -> tuple[int, int, int]:
        return self.headings, self.rows, self.columns

    @property
    def cell_width(self) -> float:
        return self.bounds.width / self.columns

    @property
    def cell_height(self) -> float:
        return self.bounds.height / self.rows

    @property
    def heading_step(self) -> float:
        return math.tau / self.headings

    def nodes(self) -> tuple[Floats, Floats]:
        """The x and y of every node, indexed [row, column]."""
        x = self.bounds.left + (np.arange(self.columns) + 0.5) * self.cell_width
        y = self.bounds.bottom + (np.arange(self.rows) + 0.5) * self.cell_height
        columns, rows = np.meshgrid(x, y)
        return columns, rows

    def angles(self) -> Floats:
        """The heading of every node, indexed [heading, 1, 1]."""
        return np.arange(self.headings, dtype=np.float64)[:, None, None] * self.heading_step

    def locate(self, x: Floats, y: Floats) -> tuple[Floats, Floats]:
        """The fractional row and column of each point. Nodes are at whole numbers."""
        return (
            (y - self.bounds.bottom) / self.cell_height - 0.5,
            (x - self.bounds.left) / self.cell_width - 0.5,
        )

    def node_of(self, pose: Pose) -> tuple[int, int, int]:
        """The heading, row and column of the nearest node on the grid."""
        row = int((pose.y - self.bounds.bottom) / self.cell_height)
        column = int((pose.x - self.bounds.left) / self.cell_width)
        return (
            math.floor(pose.heading / self.heading_step + 0.5) % self.headings,
            min(max(row, 0), self.rows - 1),
            min(max(column, 0), self.columns - 1),
        )

    def snap(self, x: Floats, y: Floats, heading: Floats) -> tuple[Floats, Floats, Floats]:
        """The pose of the nearest node, on a grid that goes on beyond its bounds."""
        row, column = self.locate(x, y)
        return (
            x + (np.floor(column + 0.5) - column) * self.cell_width,
            y + (np.floor(row + 0.5) - row) * self.cell_height,
            np.floor(heading / self.heading_step + 0.5) * self.heading_step,
        )
