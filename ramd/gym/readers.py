"""Two families of environment, described for the adapter."""

from typing import Any

import gymnasium

from ramd.gym.adapter import GOAL, HOLE, WALL, GridWorld
from ramd.world.tasks import Rewards


def frozen_lake(env: gymnasium.Env[Any, Any], discount: float = 0.99) -> GridWorld:
    """Any FrozenLake map, slippery or not. Its table of transitions is not read."""
    lake: Any = env.unwrapped
    rows = [b"".join(row).decode().replace("H", HOLE).replace("S", "F") for row in lake.desc]
    return GridWorld(
        env,
        rows,
        {"left": 0, "down": 1, "right": 2, "up": 3},
        lambda state: (state % len(rows[0]), state // len(rows[0]), 0),
        rewards=Rewards(goal=1, out_of_bounds=0, step=0),
        discount=discount,
    )


def minigrid(env: gymnasium.Env[Any, Any], layout_seed: int = 0) -> GridWorld:
    """One layout of a MiniGrid with walls, lava and a goal, seen from above as a camera would."""
    env.reset(seed=layout_seed)
    maze: Any = env.unwrapped
    letters = {None: ".", "wall": WALL, "lava": HOLE, "goal": GOAL}
    kinds = [getattr(cell, "type", None) for cell in maze.grid.grid]
    if others := set(kinds) - letters.keys():
        raise ValueError(f"only walls, lava and a goal can be planned for, not a {others.pop()}")
    cells = "".join(letters[kind] for kind in kinds)
    return GridWorld(
        env,
        [cells[at : at + maze.width] for at in range(0, len(cells), maze.width)],
        {"left": 0, "right": 1, "forward": 2},
        lambda _: (maze.agent_pos[0], maze.agent_pos[1], -maze.agent_dir),
        has_heading=True,
        layout_seed=layout_seed,
    )
