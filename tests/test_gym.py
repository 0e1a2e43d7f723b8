import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

from benchmarks.gym import share_of_the_optimum
from ramd.gym import frozen_lake, learn, minigrid

IDS = ["Sandbag", "RockyRoad", "TwoSlope", "ArtificialDynamics", "RealDynamics", "Khepera", "Demo"]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", IDS)
def test_each_world_passes_the_checker(name):
    check_env(gymnasium.make(f"ramd/{name}-v0").unwrapped)


def test_leaving_the_arena_terminates_and_running_out_of_time_truncates():
    for name, action, ending in (
        ("Sandbag", 1, (-1, True, False)),
        ("Demo", 0, (-0.01, False, True)),
    ):
        env = gymnasium.make(f"ramd/{name}-v0")
        observation, _ = env.reset(seed=0)
        assert np.allclose(
            observation[:2], env.unwrapped.scenario.problem.task.start[:2], atol=0.02
        )
        while not any((outcome := env.step(action))[2:4]):
            pass
        assert outcome[1:4] == ending


def test_on_the_slippery_lake_it_comes_within_2_percent_of_the_optimum():
    env = gymnasium.make("FrozenLake8x8-v1")
    learned = learn(frozen_lake(env), 200, known_after=50)
    assert share_of_the_optimum(env, learned.act) >= 0.98
    assert share_of_the_optimum(env, lambda state: 2) < 0.9


@pytest.mark.parametrize("agent", ["ram-rmax", "corl", "scram-rmax"])
@pytest.mark.parametrize("layout", [1, 2])
def test_it_crosses_the_lava(agent, layout):
    env = gymnasium.make("minigrid:MiniGrid-LavaCrossingS9N2-v0")
    assert learn(minigrid(env, layout), 5, agent, known_after=2).returns[-1] > 0.93


def test_a_maze_with_doors_is_refused():
    with pytest.raises(ValueError, match="only walls, lava and a goal"):
        minigrid(gymnasium.make("minigrid:MiniGrid-DoorKey-5x5-v0"))
