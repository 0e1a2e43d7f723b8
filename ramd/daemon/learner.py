"""The planning task: teach the agent and replan in a worker thread, while the robot moves."""

import json
import math
from collections import deque
from collections.abc import Generator, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from typing import NamedTuple

import trio

from ramd.daemon.changes import Changes
from ramd.interfaces import Agent, Policy, Report
from ramd.journal.history import Lesson
from ramd.links.blocking import in_thread
from ramd.world.pose import Pose
from ramd.world.steps import Step
from ramd.world.tasks import Problem

_Plan = tuple[Policy, Report]
_Thought = Generator[None, None, _Plan]


class Shown(NamedTuple):
    """The latest finished plan. Unlike `Learner.policy`, it stays while the next is made."""

    number: int
    policy: Policy
    problem: Problem


@dataclass
class _Pupil:
    agent: Agent
    problem: Problem
    history: Iterator[Lesson]
    lessons: deque[Step] = field(default_factory=deque)
    is_warm: bool = False

    def think(self) -> _Thought:
        """It may be dropped at any yield: the next one takes up the learning where it was."""
        if not self.is_warm:  # Or else the loop would have to wait for the compiler.
            self.agent.warm_up()
            self.is_warm = True
        for steps, terrain in self.history:
            if terrain is None:
                self.agent.learn(steps)
            else:
                self.agent.recall(steps, terrain)
            yield
        while self.lessons:
            self.agent.learn([self.lessons.popleft()])
        policy = yield from self.agent.plan(self.problem)
        if not callable(getattr(policy, "act", None)):
            raise TypeError("plan() did not return a policy")
        is_exploring, facts = self.agent.report()
        facts = json.loads(json.dumps(dict(facts), allow_nan=False))  # A copy that is fit to send.
        return policy, Report(bool(is_exploring), facts)


class Learner:
    """The policy is exactly one step behind: `unseen` is held back until the next move is chosen.

    Waiting for that one plan, however long it takes, makes runs the same on every computer.
    """

    def __init__(self, changes: Changes) -> None:
        self.unseen: Step | None = None
        self.run_id: int | None = None
        self.report = Report()
        self.plan_seconds: float | None = None
        # After one, the agent may be half-taught: only `begin`, with a fresh agent, clears it.
        self.failure: Exception | None = None
        self.busy_since = math.inf
        self._changes = changes
        self._pupil: _Pupil | None = None
        self._outdated = self._has_overheard = False
        self.policy: Policy | None = None
        self.shown: Shown | None = None
        self._plans, self._not_before = 0, -math.inf
        self._foreseen: tuple[Policy, Step, str] | None = None

    def begin(self, run_id: int, agent: Agent, problem: Problem, history: Iterator[Lesson]) -> None:
        """`history` is read in the worker thread."""
        self._pupil, self.unseen, self.failure = _Pupil(agent, problem, history), None, None
        self.run_id, self.report, self.shown = run_id, Report(), None
        self._replan()

    def pose(self, problem: Problem) -> None:
        if self._pupil and (self._pupil.problem is not problem or self._has_overheard):
            self._pupil.problem = problem
            self._replan()

    def overhear(self, step: Step) -> None:
        """Keep a step for the next `pose`, and spend no time on it now."""
        if self._pupil:
            self._pupil.lessons.append(step)
            self._has_overheard = True

    def hold(self, step: Step) -> None:
        self.unseen = step
        if self._pupil and not self._pupil.agent.lags:
            self.release()

    def release(self, after_seconds: float = 0) -> None:
        if self._pupil and self.unseen:
            self._not_before = trio.current_time() + after_seconds
            self._pupil.lessons.append(self.unseen)
            self.unseen = None
            self._replan()

    def think_ahead(self, step: Step) -> None:
        """Choose what would follow a step that is still being journalled. It changes nothing."""
        if self.policy and self._pupil and self._pupil.agent.lags:
            with suppress(Exception):  # `act` meets it again.
                self._foreseen = self.policy, step, self.policy.act(step.after, step)

    def act(self, policy: Policy, pose: Pose) -> str:
        foreseen, self._foreseen = self._foreseen, None
        if foreseen:
            by, step, action = foreseen
            if by is policy and step is self.unseen and step.after == pose:
                return action
        return policy.act(pose, self.unseen)

    async def wait_policy(self) -> Policy:
        await self._changes.wait_until(lambda: self.policy)
        assert self.policy is not None
        return self.policy

    def _replan(self) -> None:
        self._has_overheard = False
        self._outdated, self.policy = self.failure is None, None
        self._changes.notify()

    async def run(self) -> None:
        while True:
            await self._changes.wait_until(lambda: self._outdated)
            await trio.sleep_until(self._not_before)
            pupil, started, self._outdated = self._pupil, trio.current_time(), False
            assert pupil is not None
            try:
                thought, plan = pupil.think(), None
                while plan is None and not self._outdated:
                    self.busy_since = trio.current_time()
                    plan = await in_thread(_advance, thought)
                if plan and not self._outdated:
                    self.policy, self.report = plan
                    self._plans += 1
                    self.shown = Shown(self._plans, self.policy, pupil.problem)
                    self.plan_seconds = trio.current_time() - started
            except Exception as error:
                if self._pupil is pupil:
                    self._outdated, self.failure = False, error
            self.busy_since = math.inf
            self._changes.notify()


def _advance(thought: _Thought) -> _Plan | None:
    try:
        next(thought)
    except StopIteration as finished:
        plan: _Plan = finished.value
        return plan
    return None
