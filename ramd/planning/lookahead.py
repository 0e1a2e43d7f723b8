"""From a plan's values to the worth of an action at the robot's own pose."""

from dataclasses import dataclass

import numpy as np

from ramd.planning.board import Board
from ramd.planning.layout import Float32s
from ramd.planning.model import ActionModel, Projection
from ramd.world.arena import Floats
from ramd.world.pose import Pose
from ramd.world.tasks import Problem


@dataclass(frozen=True, eq=False)
class Lookahead:
    """One backup from an exact pose.

    Under `interpolate`, landings are judged against the true shapes and not the grid, so the
    last move can hit a goal, or miss a hole, much smaller than a cell. Under `nearest`, the robot
    and its landings snap to nodes, as in the thesis.
    """

    problem: Problem
    board: Board
    values: Float32s
    projection: Projection

    def q(self, pose: Pose, belief: ActionModel) -> float:
        if len(belief.weights) == 0:
            return belief.bonus
        back_up = self._at_nodes if self.projection == "nearest" else self._exactly
        return belief.bonus + float(belief.weights @ back_up(pose, belief))

    def _exactly(self, pose: Pose, belief: ActionModel) -> Floats:
        task, arena = self.problem.task, self.problem.arena
        x, y, heading = _relocate(pose, belief)
        reward, goes_on = task.prospects(
            (task.goal.depth(x, y) >= 0).astype(np.float64),
            arena.stays_inside(pose, x, y),
            arena.may_move_from(x, y),
        )
        return reward + self.board.discount * goes_on * self._interpolate(x, y, heading)

    def _interpolate(self, x: Floats, y: Floats, heading: Floats) -> Floats:
        grid = self.board.grid
        position = np.array([heading / grid.heading_step, *grid.locate(x, y)])
        corners = np.floor(position) + np.indices((2, 2, 2)).reshape(3, 8).T[:, :, None]
        shares = np.prod(1 - np.abs(position - corners), axis=1)
        node = np.ravel_multi_index(
            tuple(corners.swapaxes(0, 1).astype(int)), grid.shape, mode=("wrap", "clip", "clip")
        )
        return np.asarray((shares * self.values.ravel()[node]).sum(axis=0))

    def _at_nodes(self, pose: Pose, belief: ActionModel) -> Floats:
        board, grid = self.board, self.board.grid
        start = Pose(*map(float, grid.snap(*map(np.asarray, pose))))
        x, y, heading = grid.snap(*_relocate(start, belief))
        node = np.rint([heading / grid.heading_step, *grid.locate(x, y)]).astype(int)
        turn, row, column = node[0] % grid.headings, *node[1:]
        cell = np.clip(row, 0, grid.rows - 1), np.clip(column, 0, grid.columns - 1)
        worth = board.reward[cell] + board.carry[cell] * self.values[(turn, *cell)]
        # A robot near an edge may snap to a node beyond it, from where nothing looks possible.
        origin = start if self.problem.arena.contains(start.x, start.y) else pose
        return np.where(self.problem.arena.stays_inside(origin, x, y), worth, board.out_value)


def _relocate(pose: Pose, belief: ActionModel) -> tuple[Floats, Floats, Floats]:
    magnitude, direction, turn = belief.outcomes.T
    bearing = pose.heading + direction
    x, y = pose.x + magnitude * np.cos(bearing), pose.y + magnitude * np.sin(bearing)
    return x, y, pose.heading + turn
