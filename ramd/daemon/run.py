"""A run in progress, and the one door to its journal."""

import math
import sqlite3
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Self, TypeVar

import trio

from ramd.daemon.setup import Setup
from ramd.episodes import Progress
from ramd.homing import WayHome
from ramd.interfaces import Agent
from ramd.journal.folder import StateFolder
from ramd.journal.records import RunRecord
from ramd.messages.requests import Code, RefusalError
from ramd.registry import AGENTS, make_agent
from ramd.world.errors import UserError, blaming
from ramd.world.pose import Pose
from ramd.world.tasks import Problem, aiming_at

T = TypeVar("T")


@dataclass
class Run:
    id: int
    record: RunRecord
    problem: Problem
    progress: Progress
    in_episode: bool
    queued: int  # Runs that will follow it.
    drives_home: bool
    discarded: set[int] = field(default_factory=set)
    # Whether the learner has this run's agent, and that agent has learned the journal.
    has_agent: bool = False
    # Where the last step ended. None once the robot may have moved in some other way.
    standing: Pose | None = None
    # Set once the homer has learned the journal.
    way_home: WayHome | None = None
    moves_home: int = 0
    needs_a_person: str | None = None  # Why it cannot drive home this time.

    @classmethod
    def of(cls, id_: int, record: RunRecord, setup: Setup, queued: int) -> Self:
        problem = aiming_at(record.goal, replace(setup.problem, terrain=record.terrain))
        progress = record.progress
        return cls(id_, record, problem, progress, progress.steps > 0, queued, setup.drives_home)

    @property
    def reset_reason(self) -> str:
        if self.needs_a_person:
            return f"put the robot at the start; it cannot drive back: {self.needs_a_person}"
        return "driving back to the start" if self.drives_home else "put the robot at the start"

    def begin_episode(self, pose: Pose | None) -> None:
        self.standing, self.in_episode = pose, True
        self.moves_home, self.needs_a_person = 0, None


def agent_for(record: RunRecord, problem: Problem) -> Agent:
    """It may import a plugin, so call it off the loop."""
    choice = AGENTS.choose(record.agent, record.agent_settings, "agent")
    if record.from_runs and not choice.plugin.recalls:
        raise UserError(f"from_runs: {record.agent} cannot use other runs; ram-adaptive can")
    with blaming("agent."):
        return make_agent(choice, problem, record.seed)


class Storage:
    """Disk work, off the loop. Hold `turn` across a write and the change in memory it records."""

    def __init__(self, folder: StateFolder) -> None:
        self.folder, self.journal = folder, folder.journal
        self.turn = trio.Lock()
        self._begun_at: list[float] = []  # The mark of a halt does not wait its turn.

    @property
    def busy_since(self) -> float:
        return min(self._begun_at, default=math.inf)

    async def call(
        self,
        function: Callable[..., T],
        *arguments: object,
        meanwhile: Callable[[], None] | None = None,
    ) -> T:
        """Once begun, it cannot be cancelled, so the caller always learns what became of it.

        `meanwhile` runs on the loop while the disk is waited for, and must not raise.
        """
        token = trio.lowlevel.current_trio_token()

        def work() -> T:
            if meanwhile:  # Begun any sooner, it would keep the GIL from this thread.
                token.run_sync_soon(meanwhile)
            return function(*arguments)

        self._begun_at.append(now := trio.current_time())
        try:
            return await trio.to_thread.run_sync(work)
        except (OSError, sqlite3.Error) as error:
            reason = f"disk: cannot write to the state folder ({error}); is the disk full?"
            raise RefusalError(Code.STORAGE, reason) from error
        finally:
            self._begun_at.remove(now)
