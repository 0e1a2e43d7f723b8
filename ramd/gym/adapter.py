"""Run an agent with a relocatable action model on a grid world that someone else wrote.

The agent is told what a robot is told: the layout and the rewards. It learns what the actions do.
A cell becomes a square metre, and its class is which of the ways out of it are walled.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import gymnasium
import numpy as np
from numpy.typing import ArrayLike

from ramd.interfaces import Policy
from ramd.interfaces.agents import planned
from ramd.registry import AGENTS, make_agent
from ramd.world.arena import Arena, Bounds
from ramd.world.pose import Pose
from ramd.world.steps import Move, Step
from ramd.world.tasks import Goal, GoalTask, Problem, Rewards
from ramd.world.terrain import Labels, TerrainMap

WALL, HOLE, GOAL = "#", "X", "G"
_WAYS = (0, 1), (-1, 0), (0, -1), (1, 0)  # Rows and columns: east, north, west, south.


@dataclass(frozen=True)
class GridWorld:
    """What the adapter needs to know of an environment."""

    env: gymnasium.Env[Any, Any]
    rows: Sequence[str]  # Top first. WALL, HOLE and one GOAL; each other letter is a kind of floor.
    actions: Mapping[str, int]
    # From an observation: the column, the row, and quarter turns to the left of east.
    locate: Callable[[Any], tuple[int, int, int]]
    has_heading: bool = False
    rewards: Rewards = field(default_factory=Rewards)
    discount: float = 1.0
    layout_seed: int | None = None  # For one that would draw a new layout on every reset.

    def pose(self, observation: Any) -> Pose:
        column, row, turns = self.locate(observation)
        return Pose(column + 0.5, len(self.rows) - row - 0.5, turns * math.pi / 2)


class Learned(NamedTuple):
    act: Callable[[Any], int]  # From an observation to the environment's action.
    returns: list[float]  # The environment's own reward, for each episode.
    steps: int


def learn(
    world: GridWorld, episodes: int, agent: str = "ram-rmax", seed: int = 0, **settings: Any
) -> Learned:
    """`settings` are the agent's. Its grid is always the environment's."""
    first_seed = seed if world.layout_seed is None else world.layout_seed
    problem = _problem(world, world.pose(world.env.reset(seed=first_seed)[0]))
    size = {"columns": len(world.rows[0]), "rows": len(world.rows)}
    grid = size | {"headings": 4 if world.has_heading else 1}
    choice = AGENTS.choose(agent, {"discount": world.discount} | settings | {"grid": grid}, "agent")
    learner, returns, steps = make_agent(choice, problem, seed), [], 0
    policy: Policy = planned(learner, problem)
    for episode in range(1, episodes + 1):
        pose, number, is_over = world.pose(world.env.reset(seed=world.layout_seed)[0]), 0, False
        returns.append(0.0)
        while not is_over:
            action = policy.act(pose, None)
            observation, reward, terminated, truncated, _ = world.env.step(world.actions[action])
            before, pose, is_over = pose, world.pose(observation), terminated or truncated
            number, returns[-1] = number + 1, returns[-1] + float(reward)
            outcome = before, pose, float(reward), float(not terminated), is_over
            learner.learn([Step(episode, number, action, *outcome)])
            policy = planned(learner, problem)
        steps += number
    return Learned(lambda seen: world.actions[policy.act(world.pose(seen), None)], returns, steps)


@dataclass(frozen=True, eq=False)
class _Surroundings(TerrainMap):
    """Classes that may turn with the robot."""

    layers: Labels  # [quarter turns, row, column]

    @cached_property
    def count(self) -> int:
        return int(self.layers.max()) + 1

    def of(self, x: ArrayLike, y: ArrayLike, heading: ArrayLike) -> Labels:
        turns = np.rint(np.divide(heading, math.pi / 2)).astype(int) % len(self.layers)
        return np.asarray(self.layers[(turns, *self.pixel_at(x, y))])


def _problem(world: GridWorld, start: Pose) -> Problem[GoalTask]:
    cells = np.array([list(row) for row in world.rows])
    height, width = cells.shape
    if (cells == GOAL).sum() != 1:
        raise ValueError(f"the layout needs exactly one {GOAL!r}")
    is_barred = np.isin(cells, (WALL, HOLE))
    corners = np.array([(0.01, 0.01), (0.99, 0.01), (0.99, 0.99), (0.01, 0.99)])
    holes = [(corners + (c, height - 1 - r)).tolist() for r, c in np.argwhere(is_barred)]  # noqa: RUF005
    arena = Arena([(0, 0), (width, 0), (width, height), (0, height)], holes)
    [(row, column)] = np.argwhere(cells == GOAL)
    goal = Goal(column + 0.5, height - row - 0.5, 0.5)
    task = GoalTask(start=start, goal=goal, rewards=world.rewards, max_steps=10 * cells.size)
    actions = {name: Move(name, 0, 0, 0) for name in world.actions}
    return Problem(task, arena, {"walls": _classes(world, cells, arena.bounds)}, actions)


def _classes(world: GridWorld, cells: Any, bounds: Bounds) -> TerrainMap:
    """A robot with a heading feels only the wall ahead; one without may slide into any."""
    walls = np.pad(cells == WALL, 1, constant_values=True)
    blocked = np.array([np.roll(walls, np.negative(way), (0, 1))[1:-1, 1:-1] for way in _WAYS])
    is_floor = ~np.isin(cells, (WALL, HOLE, GOAL))
    kinds = np.unique(np.where(is_floor, cells, cells[is_floor][0]), return_inverse=True)[1]
    if not world.has_heading:
        blocked = np.packbits(blocked, axis=0, bitorder="little")
    numbers = np.unique(kinds.reshape(cells.shape) * 16 + blocked, return_inverse=True)[1]
    layers = np.asarray(numbers.reshape(blocked.shape), np.uint16)
    return _Surroundings(layers[0], bounds, layers)
