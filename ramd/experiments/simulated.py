"""Run an experiment with no clock. Its results go to a journal, as a robot's would."""

import hashlib
import pickle
import zlib
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

from ramd.episodes import Advance, Progress
from ramd.experiments.design import Entrant, Experiment
from ramd.experiments.workers import Map
from ramd.interfaces import Agent, Report
from ramd.journal.records import RunRecord
from ramd.journal.store import Journal
from ramd.registry import AGENTS, make_agent
from ramd.scenarios.clockless import run_episodes
from ramd.scenarios.loading import Scenario
from ramd.world.errors import UserError, blaming
from ramd.world.tasks import goal_of


class Trial(NamedTuple):
    name: str
    scenario: Scenario
    entrant: Entrant
    seed: int


class Played(NamedTuple):
    advances: list[Advance]
    reports: list[Report]  # After each episode.


def list_trials(experiment: Experiment) -> list[Trial]:
    """Every mistake shows here, before anything runs."""
    if not experiment.worlds:
        raise UserError('worlds: missing; list some, as in ["sandbag"], or use --robot')
    trials = []
    for world in experiment.worlds:
        with blaming("worlds: "):
            scenario = Scenario.load(world)
        maps = scenario.problem.terrain.values()
        digests = [hashlib.sha256(each.labels.tobytes()).hexdigest() for each in maps]
        conditions = scenario.name, scenario.world.model_dump_json(), digests
        for entrant in experiment.entrants:
            with blaming(f"in {scenario.name}, agents.{entrant.label}."):
                _agent(scenario, entrant, 0)
            for seed in experiment.seeds:
                trials.append(Trial(entrant.trial_name(conditions, seed), scenario, entrant, seed))
    return trials


def play_all(trials: Sequence[Trial], workers: Map, journal: Journal) -> Iterator[Played]:
    """Each is on disk before it is yielded. They are stored in order, whoever finishes first."""
    for name in {trial.entrant.agent for trial in trials}:
        AGENTS.load(name).warm_up()  # Once, and not in every worker at the same time.
    # A world travels whole, since a cluster need not have the user's files.
    packed = {each: zlib.compress(pickle.dumps(each)) for each in {t.scenario for t in trials}}
    jobs = [(packed[trial.scenario], trial.entrant, trial.seed) for trial in trials]
    for (name, scenario, entrant, seed), played in zip(trials, workers(_job, jobs), strict=True):
        problem, progress = scenario.problem, Progress(entrant.episodes)
        own = entrant.agent, entrant.settings, seed, goal_of(problem), problem.terrain
        record = RunRecord(*own, {}, progress, entrant.label, name)
        journal.add_whole(record, scenario.settings, played.advances)
        yield played


def play(scenario: Scenario, entrant: Entrant, seed: int) -> Played:
    agent, played = _agent(scenario, entrant, seed), Played([], [])
    for advance in run_episodes(scenario, agent, entrant.episodes, seed):
        played.advances.append(advance)
        if advance.episode:
            is_exploring, facts = agent.report()
            played.reports.append(Report(is_exploring, dict(facts)))
    return played


def _job(job: tuple[bytes, Entrant, int]) -> Played:
    packed, entrant, seed = job
    return play(_unpacked(packed), entrant, seed)


@lru_cache(maxsize=2)
def _unpacked(packed: bytes) -> Scenario:
    scenario: Scenario = pickle.loads(zlib.decompress(packed))
    return scenario


def _agent(scenario: Scenario, entrant: Entrant, seed: int) -> Agent:
    choice = AGENTS.choose(entrant.agent, entrant.settings, "agent")
    return make_agent(choice, scenario.problem, seed)
