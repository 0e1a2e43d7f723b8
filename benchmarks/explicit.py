"""A planning problem as explicit matrices, and a textbook solver for them.

This shares no projection or geometry code with the planner, so that each checks the other.
"""

import itertools
from typing import NamedTuple

import numpy as np
import shapely
from scipy import sparse

from ramd.planning.board import NO_FLOOR, Board
from ramd.planning.model import ActionModel, Model, Projection
from ramd.world.arena import Floats, Mask
from ramd.world.grid import Grid

_Offset = tuple[int, int, int]


class Mdp(NamedTuple):
    """Row `state * actions + action` holds that pair. What a row lacks of 1 ends the episode."""

    rewards: Floats
    transitions: sparse.csr_array
    discount: float


def value_iteration(mdp: Mdp, sweeps: int = 100_000, lowest: float = -np.inf) -> Floats:
    """Synchronous sweeps from zero, in double precision, until nothing changes."""
    values = np.zeros(mdp.transitions.shape[1])
    for _ in range(sweeps):
        q = mdp.rewards + mdp.discount * (mdp.transitions @ values)
        previous, values = values, np.maximum(q.reshape(len(values), -1).max(axis=1), lowest)
        if np.abs(values - previous).max() < 1e-9:
            break
    return values


def explicit_mdp(board: Board, model: Model, projection: Projection) -> Mdp:
    """States are numbered as in an array of shape `board.grid.shape`."""
    grid, actions = board.grid, len(model[0])
    cells = grid.rows * grid.columns
    rewards = np.full(grid.headings * cells * actions, board.out_value)
    pairs, targets, chances = [np.empty(0, int)], [np.empty(0, int)], [np.empty(0)]
    arrivals: dict[tuple[int, int], Mask] = {}
    for floor, action, heading in np.ndindex(len(model), actions, grid.headings):
        y, x = np.nonzero(board.classes[heading % len(board.classes)] == floor)
        pair = (heading * cells + y * grid.columns + x) * actions + action
        belief = model[floor][action]
        rewards[pair] = belief.bonus
        for (final, dy, dx), chance in _landings(belief, grid, heading, projection).items():
            if (dy, dx) not in arrivals:
                arrivals[dy, dx] = _arrives(board, dy, dx)
            arrives = arrivals[dy, dx][y, x]
            target = (y + dy)[arrives], (x + dx)[arrives]
            rewards[pair[~arrives]] += chance * board.out_value
            rewards[pair[arrives]] += chance * board.reward[(final % len(board.reward), *target)]
            pairs.append(pair[arrives])
            targets.append(final * cells + target[0] * grid.columns + target[1])
            chances.append(
                chance * board.carry[(final % len(board.carry), *target)] / board.discount
            )
    where = np.concatenate(pairs).astype(np.int32), np.concatenate(targets).astype(np.int32)
    shape = len(rewards), grid.headings * cells
    transitions = sparse.csr_array((np.concatenate(chances), where), shape=shape)
    transitions.eliminate_zeros()
    return Mdp(rewards, transitions, board.discount)


def _landings(
    belief: ActionModel, grid: Grid, heading: int, projection: Projection
) -> dict[_Offset, float]:
    landings: dict[_Offset, float] = {}
    facing = np.exp(1j * heading * grid.heading_step)
    offsets = belief.offsets + np.array([facing.real, facing.imag]) @ belief.tilt
    for (ahead, left, turn), weight in zip(offsets, belief.weights, strict=True):
        shift = complex(ahead, left) * facing
        exact = np.array(
            [
                heading + turn / grid.heading_step,
                shift.imag / grid.cell_height,
                shift.real / grid.cell_width,
            ]
        )
        if projection == "nearest":
            exact = np.floor(exact + 0.5)
        for node in itertools.product(*({int(np.floor(at)), int(np.ceil(at))} for at in exact)):
            key = node[0] % grid.headings, node[1], node[2]
            landings[key] = landings.get(key, 0) + weight * np.prod(1 - np.abs(exact - node))
    return landings


def _arrives(board: Board, dy: int, dx: int) -> Mask:
    """The nodes from which this move stays on the grid and does not jump a wall."""
    rows, columns = board.grid.rows, board.grid.columns
    y, x = np.arange(rows)[:, None], np.arange(columns)
    arrives = np.asarray((y + dy >= 0) & (y + dy < rows) & (x + dx >= 0) & (x + dx < columns))
    if len(board.walls) and (dy or dx):
        y, x = np.nonzero(arrives)
        paths = shapely.linestrings(np.column_stack([x, y, x + dx, y + dy]).reshape(-1, 2, 2))
        walls = shapely.MultiLineString(board.walls.reshape(-1, 2, 2).tolist())
        shapely.prepare(walls)
        jumps = shapely.intersects(walls, paths) & (board.classes[0, y + dy, x + dx] != NO_FLOOR)
        arrives[y[jumps], x[jumps]] = False
    return np.asarray(arrives)
