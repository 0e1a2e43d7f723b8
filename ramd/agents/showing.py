"""What the agents on the shared planner have in common when they are looked into."""

import numpy as np

from ramd.interfaces.insight import Values
from ramd.planning.board import NO_FLOOR
from ramd.planning.lookahead import Lookahead
from ramd.planning.model import ActionModel
from ramd.world.pose import Outcome, Pose


def values_of(lookahead: Lookahead) -> Values:
    board = lookahead.board
    return Values(np.where(board.classes == NO_FLOOR, np.nan, lookahead.values), board.grid.bounds)


def expected_after(pose: Pose, model: ActionModel) -> Pose | None:
    if not len(model.weights):
        return None
    ahead, left, turn = model.offsets.T
    shift, facing = model.weights @ (ahead + 1j * left), model.weights @ np.exp(1j * turn)
    return pose.after(Outcome(abs(shift), float(np.angle(shift)), float(np.angle(facing))))
