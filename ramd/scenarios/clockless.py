"""The daemon's rules with no clock, no devices and no disk. A seed gives the same run anywhere."""

from collections.abc import Iterator

from ramd.episodes import Advance, Progress
from ramd.interfaces import Agent
from ramd.interfaces.agents import planned
from ramd.scenarios.loading import Scenario
from ramd.sim.physics import Simulation
from ramd.world.steps import Move, Observation, Result, Step


class Bench:
    """A simulated robot under a tracker, which makes whole steps."""

    def __init__(self, scenario: Scenario, seed: int) -> None:
        self.simulation = Simulation(scenario.world, seed)
        self._problem, self._time = scenario.problem, 0.0
        self.newest = self._look(None)

    def put_back(self) -> None:
        self.simulation.put_down_near(self._problem.task.start)
        self.newest = self._look(None)

    def step(self, action: str) -> list[Observation]:
        problem, seen = self._problem, [self.newest]
        while move := problem.task.next_move(problem.arena, problem.actions[action], seen):
            seen.append(self.make(move))
        return seen

    def make(self, move: Move) -> Observation:
        """A rolling move lasts only until the tracker's next look."""
        seconds = move.seconds
        if move.rolling:
            seconds = 1 / self.simulation.world.tracker.hz
            self.simulation.set_wheels(move.left, move.right)
            self.simulation.advance(seconds)
        else:
            self.simulation.make(move)
        self._time += seconds
        self.newest = self._look(move)
        return self.newest

    def _look(self, move: Move | None) -> Observation:
        return Observation(self.simulation.tracked(), self.simulation.senses(), self._time, move)


def run_episodes(scenario: Scenario, agent: Agent, episodes: int, seed: int) -> Iterator[Advance]:
    """As in the daemon, a lagging agent's plan is one step behind until the episode ends."""
    problem, bench, progress = scenario.problem, Bench(scenario, seed), Progress(episodes)
    unseen: Step | None = None
    policy = planned(agent, problem)
    while not progress.is_complete:
        if progress.steps == 0:
            bench.put_back()
        if problem.arena.may_move_from(*bench.newest.pose[:2]):
            action = policy.act(bench.newest.pose, unseen)
            is_exploring = agent.report().is_exploring
            advance = progress.take(problem, action, bench.step(action), is_exploring)
        else:  # The daemon would wait for a person.
            advance = progress.end(Result.OUT_OF_BOUNDS)
        lessons, progress = [unseen, advance.step], advance.progress
        unseen = lessons.pop() if agent.lags and not advance.episode else None
        if any(lessons):
            agent.learn([step for step in lessons if step])
            policy = planned(agent, problem)
        yield advance
