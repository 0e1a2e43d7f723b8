"""Gymnasium, both ways. Importing this registers each bundled world, as in `ramd/RockyRoad-v0`."""

import gymnasium

from ramd.gym.adapter import GridWorld, Learned, learn
from ramd.gym.readers import frozen_lake, minigrid
from ramd.gym.worlds import WorldEnv
from ramd.sim.world import bundled_worlds

__all__ = ["GridWorld", "Learned", "WorldEnv", "frozen_lake", "learn", "minigrid"]

for _name in bundled_worlds():
    gymnasium.register(
        f"ramd/{_name.title().replace('-', '')}-v0", "ramd.gym:WorldEnv", kwargs={"world": _name}
    )
