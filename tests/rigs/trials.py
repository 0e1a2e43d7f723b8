"""Clockless runs in the bundled worlds."""

from functools import cache

from ramd.registry import AGENTS, make_agent
from ramd.scenarios.clockless import run_episodes
from ramd.scenarios.loading import Scenario

COARSE = {"columns": 24, "rows": 18, "headings": 12}
scenario = cache(Scenario.load)


def agent_for(problem, name, seed=0, **settings):
    return make_agent(AGENTS.choose(name, settings, "agent"), problem, seed)


def trial(world, name, episodes, seed=0, **settings):
    """The agent, its steps and its episodes. `world` is a name or a scenario."""
    world = scenario(world) if isinstance(world, str) else world
    agent = agent_for(world.problem, name, seed, **settings)
    advances = list(run_episodes(world, agent, episodes, seed))
    steps = [each.step for each in advances if each.step]
    return agent, steps, [each.episode for each in advances if each.episode]


def goals(episodes):
    return sum(episode.result == "goal" for episode in episodes)
