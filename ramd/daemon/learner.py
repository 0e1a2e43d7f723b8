"""The planning task: teach the agent and replan in a worker thread, while the robot moves."""

import math
from collections.abc import Generator

import trio

from ramd.daemon.changes import Changes
from ramd.interfaces import Agent, Policy
from ramd.links.blocking import in_thread
from ramd.world.steps import Step
from ramd.world.tasks import Problem


class Learner:
    """The policy is exactly one step behind: `unseen` is held back until the next move is chosen.

    Waiting for that one plan, however long it takes, makes runs the same on every computer.
    """

    def __init__(self, changes: Changes) -> None:
        self.unseen: Step | None = None
        self.plan_seconds: float | None = None
        # After one, the agent may be half-taught: only `begin`, with a fresh agent, clears it.
        self.failure: Exception | None = None
        self.busy_since = math.inf
        self._changes = changes
        self._job: tuple[Agent, Problem] | None = None
        self._lessons: list[Step] = []
        self._outdated = False
        self._policy: Policy | None = None

    def begin(self, agent: Agent, history: list[Step], problem: Problem) -> None:
        self._job, self._lessons, self.unseen, self.failure = (agent, problem), history, None, None
        self._replan()

    def pose(self, problem: Problem) -> None:
        if self._job:
            self._job = self._job[0], problem
            self._replan()

    def hold(self, step: Step) -> None:
        self.unseen = step
        if self._job and not self._job[0].lags:
            self.release()

    def release(self) -> None:
        if self.unseen:
            self._lessons.append(self.unseen)
            self.unseen = None
            self._replan()

    async def wait_policy(self) -> Policy:
        await self._changes.wait_until(lambda: self._policy)
        assert self._policy is not None
        return self._policy

    def _replan(self) -> None:
        self._outdated, self._policy = self.failure is None, None
        self._changes.notify()

    async def run(self) -> None:
        while True:
            await self._changes.wait_until(lambda: self._outdated)
            assert self._job is not None
            (agent, problem), lessons = self._job, self._lessons
            self._outdated, self._lessons = False, []
            started = trio.current_time()
            try:
                plan, policy = _think(agent, lessons, problem), None
                while policy is None and (lessons or not self._outdated):
                    self.busy_since, lessons = trio.current_time(), []
                    policy = await in_thread(_advance, plan)
                if not self._outdated:
                    self._policy, self.plan_seconds = policy, trio.current_time() - started
            except Exception as error:
                if self._job[0] is agent:
                    self._outdated, self.failure = False, error
            self.busy_since = math.inf
            self._changes.notify()


def _think(agent: Agent, lessons: list[Step], problem: Problem) -> Generator[None, None, Policy]:
    if lessons:
        agent.learn(lessons)
    return (yield from agent.plan(problem))


def _advance(plan: Generator[None, None, Policy]) -> Policy | None:
    try:
        next(plan)
    except StopIteration as finished:
        policy: Policy = finished.value
        if not callable(getattr(policy, "act", None)):
            raise TypeError("plan() did not return a policy") from None
        return policy
    return None
