"""From a plan's values to the worth of an action at the robot's own pose."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ramd.planning.board import Board
from ramd.planning.layout import Float32s
from ramd.planning.model import ActionModel, Projection
from ramd.world.arena import Floats
from ramd.world.jit import kernel
from ramd.world.pose import Pose
from ramd.world.tasks import GoalTask, Problem


@dataclass(frozen=True, eq=False)
class Lookahead:
    """One backup from an exact pose.

    Under `interpolate`, landings are judged against the true shapes and not the grid, so the
    last move can hit a goal, or miss a hole, much smaller than a cell. Under `nearest`, the robot
    and its landings snap to nodes, as in the thesis.
    """

    problem: Problem[GoalTask]
    board: Board
    values: Float32s
    projection: Projection

    def q(self, pose: Pose, beliefs: Sequence[ActionModel]) -> Floats:
        sizes = [len(belief.weights) for belief in beliefs]
        bonus = np.array([belief.bonus for belief in beliefs])
        if not any(sizes):
            return bonus
        back_up = self._at_nodes if self.projection == "nearest" else self._exactly
        worth = back_up(pose, beliefs) * np.concatenate([belief.weights for belief in beliefs])
        owner = np.repeat(np.arange(len(sizes)), sizes)
        return np.asarray(bonus + np.bincount(owner, worth, len(sizes)))

    def risk(self, pose: Pose, belief: ActionModel) -> float:
        """The chance that this one move ends out of bounds."""
        x, y, _ = _relocate(pose, [belief])
        return float(belief.weights @ ~self.problem.arena.stays_inside(pose, x, y))

    def _exactly(self, pose: Pose, beliefs: Sequence[ActionModel]) -> Floats:
        task, arena, grid = self.problem.task, self.problem.arena, self.board.grid
        x, y, heading = _relocate(pose, beliefs)
        reward, goes_on = task.prospects(
            task.reached(x, y, heading).astype(np.float64),
            arena.stays_inside(pose, x, y),
            arena.may_move_from(x, y),
        )
        values = interpolate(self.values, heading / grid.heading_step, *grid.locate(x, y))
        return reward + self.board.discount * goes_on * values

    def _at_nodes(self, pose: Pose, beliefs: Sequence[ActionModel]) -> Floats:
        board, grid = self.board, self.board.grid
        start = Pose(*map(float, grid.snap(*map(np.asarray, pose))))
        x, y, heading = grid.snap(*_relocate(start, beliefs))
        node = np.rint([heading / grid.heading_step, *grid.locate(x, y)]).astype(int)
        turn, row, column = node[0] % grid.headings, *node[1:]
        cell = row.clip(0, grid.rows - 1), column.clip(0, grid.columns - 1)
        arrival = (turn % len(board.reward), *cell)
        worth = board.reward[arrival] + board.carry[arrival] * self.values[(turn, *cell)]
        # A robot near an edge may snap to a node beyond it, from where nothing looks possible.
        origin = start if self.problem.arena.contains(start.x, start.y) else pose
        return np.where(self.problem.arena.stays_inside(origin, x, y), worth, board.out_value)


def _relocate(pose: Pose, beliefs: Sequence[ActionModel]) -> tuple[Floats, Floats, Floats]:
    """The x, y and heading at which each of these outcomes would land, end to end."""
    cos, sin = facing = math.cos(pose.heading), math.sin(pose.heading)
    ahead, left, turn = np.concatenate([each.offsets + facing @ each.tilt for each in beliefs]).T
    return pose.x + ahead * cos - left * sin, pose.y + ahead * sin + left * cos, pose.heading + turn


@kernel
def interpolate(values: Float32s, heading: Floats, row: Floats, column: Floats) -> Floats:
    """The values between nodes, at fractional indices. Headings wrap, and edges continue."""
    headings, rows, columns = values.shape
    result = np.zeros(len(row))
    for point in range(len(row)):
        for corner in range(8):
            h = math.floor(heading[point]) + (corner >> 2)
            y = math.floor(row[point]) + (corner >> 1 & 1)
            x = math.floor(column[point]) + (corner & 1)
            share = (1 - abs(heading[point] - h)) * (1 - abs(row[point] - y))
            value = values[h % headings, max(0, min(y, rows - 1)), max(0, min(x, columns - 1))]
            result[point] += share * (1 - abs(column[point] - x)) * value
    return result
