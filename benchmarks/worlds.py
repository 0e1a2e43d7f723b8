"""Seeded planning problems: a 2 x 1.5 m arena with patches of floor, holes and a goal."""

import math
from typing import NamedTuple

import numpy as np

from ramd.planning.board import Board
from ramd.planning.model import ActionModel, Model
from ramd.world.arena import Arena, Polygon
from ramd.world.grid import Grid
from ramd.world.pose import Pose
from ramd.world.tasks import Goal, GoalTask
from ramd.world.terrain import TerrainMap, pixel_centres

WIDTH, HEIGHT = 2.0, 1.5
STRIDE_METRES, TURN_RADIANS = 0.1, 0.6


class PlanningWorld(NamedTuple):
    task: GoalTask
    arena: Arena
    terrain: TerrainMap
    model: Model

    def board(self, size: tuple[int, int, int], discount: float) -> Board:
        grid = Grid(self.arena.bounds, *size)
        return Board.lay(self.task, self.arena, self.terrain, grid, discount)


def random_world(seed: int, outcomes: int = 50, scale: float = 1) -> PlanningWorld:
    """2 to 4 classes, 1 to 3 holes and 3 actions. `scale` enlarges all but the robot's moves."""
    rng = np.random.default_rng(seed)
    size = np.array([WIDTH, HEIGHT]) * scale
    boundary = [(0, 0), (size[0], 0), (size[0], size[1]), (0, size[1])]
    arena = Arena(boundary, [_hole(rng, scale) for _ in range(rng.integers(1, 4))])

    while not arena.contains(*(centre := rng.uniform(0.1, 0.9, 2) * size)):
        pass
    task = GoalTask(start=Pose(0, 0, 0), goal=Goal(centre[0], centre[1], 0.08))

    classes = int(rng.integers(2, 5))
    x, y = pixel_centres(arena.bounds, (240, 320))
    sites = rng.uniform(0, 1, (classes + 2, 2)) * size
    patch = np.argmin([np.hypot(x - site[0], y - site[1]) for site in sites], axis=0)
    terrain = TerrainMap((patch % classes).astype(np.uint16), arena.bounds)
    return PlanningWorld(task, arena, terrain, [_floor(rng, outcomes) for _ in range(classes)])


def _hole(rng: np.random.Generator, scale: float) -> Polygon:
    centre = complex(*rng.uniform(0.2, 0.8, 2) * (WIDTH, HEIGHT))
    length, breadth = rng.uniform(0.05, 0.2), rng.uniform(0.004, 0.1)
    rotation = np.exp(1j * rng.uniform(0, math.pi))
    signs = [(1, 1), (-1, 1), (-1, -1), (1, -1)]
    corners = [(centre + rotation * complex(a * length, b * breadth)) * scale for a, b in signs]
    return [(corner.real, corner.imag) for corner in corners]


def _floor(rng: np.random.Generator, count: int) -> list[ActionModel]:
    traction, noise = rng.uniform(0.6, 1.0), rng.uniform(0.03, 0.2)
    models = []
    for side in (1, 0, -1):
        stride = STRIDE_METRES * traction * (0.6 if side else 1)
        turn = rng.normal(side * TURN_RADIANS * traction, noise, count)
        magnitude = np.abs(rng.normal(stride, stride * noise, count))
        shift = magnitude * np.exp(1j * rng.normal(turn / 2, noise / 2))
        offsets = np.column_stack([shift.real, shift.imag, turn])
        models.append(ActionModel(offsets, np.full(count, 1 / count)))
    return models
