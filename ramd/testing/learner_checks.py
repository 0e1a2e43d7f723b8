"""Conformance checks for agents and classifiers."""

import json
from collections.abc import Sequence
from itertools import islice

import numpy as np

from ramd.interfaces import Agent, Classifier, Policy, Scene
from ramd.interfaces.agents import planned
from ramd.scenarios.clockless import run_episodes
from ramd.scenarios.loading import Scenario
from ramd.sim.rendering import Renderer
from ramd.sim.world import load_world
from ramd.testing.rules import ConformanceError, Keys, require, settings_for
from ramd.world.arena import Arena
from ramd.world.steps import Step
from ramd.world.terrain import TerrainMap

WORLDS = {"goal": "sandbag", "light": "khepera", "track": "two-slope"}
SEED = 3
# A plan that starts from the last one may break a near tie the other way.
LEAST_AGREEMENT = 0.9


def check_agent(plugin: type[Agent], keys: Keys, world: str | None = None, steps: int = 60) -> None:
    """It repeats from a seed, learns a batch as its steps, and leaves its policies alone.

    `world` is a bundled world or a file. Left out, it is one for the first of the agent's tasks.
    """
    settings = settings_for(plugin, keys)
    scenario = Scenario.load(world or WORLDS[plugin.tasks[0]])
    problem = scenario.problem
    singly, again, batch = (plugin(settings, problem, SEED) for _ in range(3))

    def run(agent: Agent) -> list[Step]:
        advances = islice(run_episodes(scenario, agent, steps, SEED), steps)
        return [advance.step for advance in advances if advance.step]

    first = planned(plugin(settings, problem, SEED), problem).act(problem.task.start, None)
    require(first in problem.actions, f"a policy must name one of the actions, not {first!r}")
    history = run(singly)
    require(history == run(again), "the same seed must give the same run")
    if singly.lags and not history[-1].is_last:
        singly.learn(history[-1:])

    batch.learn(history)
    abandoned = batch.plan(problem)
    next(abandoned, None)
    abandoned.close()
    policy = planned(batch, problem)
    choices = _choices(policy, history)
    agreement = np.mean(np.equal(choices, _choices(planned(singly, problem), history)))
    require(
        agreement >= LEAST_AGREEMENT and batch.report() == singly.report(),
        "a batch must teach what its steps do one by one, and a cancelled plan must harm nothing",
    )
    try:
        json.dumps(dict(batch.report().facts), allow_nan=False)
    except (TypeError, ValueError) as error:
        raise ConformanceError("its report's facts must be fit for JSON") from error

    later = history[-1].episode
    batch.learn([s._replace(episode=s.episode + later, after=s.before, reward=-9) for s in history])
    planned(batch, problem)
    require(_choices(policy, history) == choices, "a policy must not change as its agent learns")


def check_classifier(plugin: type[Classifier], keys: Keys) -> None:
    """It maps the demo's arena, the same each time, and leaves the picture alone."""
    classifier, world = plugin(settings_for(plugin, keys)), load_world("demo")
    assert world.camera is not None
    arena = Arena(world.setup["arena"]["boundary"])
    picture = Renderer(world).render(robot=None)
    shown = picture.copy() if classifier.surveys else None
    scene = Scene(arena, world.robot.radius, world.camera.view, shown)
    terrain = classifier.classify(scene)
    require(isinstance(terrain, TerrainMap), "`classify` must return a TerrainMap")
    require(shown is None or np.array_equal(shown, picture), "it must not draw on the picture")
    require(terrain.bounds == arena.bounds, "the map must span the arena's bounding box")
    labels = terrain.labels
    require(labels.ndim == 2 and labels.dtype == np.uint16, "labels must be rows of uint16")
    require(len(np.unique(labels)) == terrain.count, "classes must count from 0, without gaps")
    has_looks = terrain.looks is None or len(terrain.looks) == terrain.count
    require(has_looks, "`looks` must have a row for each class")
    repeats = np.array_equal(labels, classifier.classify(scene).labels)
    require(repeats, "the same scene must give the same map")


def _choices(policy: Policy, history: Sequence[Step]) -> list[str]:
    return [policy.act(step.before, None) for step in history]
