"""A run in progress, and the one door to its journal."""

import math
import sqlite3
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Self, TypeVar

import trio

from ramd.episodes import Progress
from ramd.interfaces import Agent
from ramd.journal.folder import StateFolder
from ramd.journal.records import RunRecord
from ramd.messages.requests import Code, RefusalError
from ramd.registry import AGENTS, make_agent
from ramd.world.errors import blaming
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
    discarded: set[int] = field(default_factory=set)
    # Whether the learner has this run's agent, and that agent has learned the journal.
    has_agent: bool = False
    # Where the last step ended. None once the robot may have moved in some other way.
    standing: Pose | None = None

    @classmethod
    def of(cls, id_: int, record: RunRecord, configured: Problem, queued: int) -> Self:
        problem = aiming_at(record.goal, replace(configured, terrain=record.terrain))
        return cls(id_, record, problem, record.progress, record.progress.steps > 0, queued)


def agent_for(record: RunRecord, problem: Problem) -> Agent:
    """It may import a plugin, so call it off the loop."""
    choice = AGENTS.choose(record.agent, record.agent_settings, "agent")
    with blaming("agent."):
        return make_agent(choice, problem, record.seed)


class Storage:
    """Disk work, off the loop. Hold `turn` across a write and the change in memory it records."""

    def __init__(self, folder: StateFolder) -> None:
        self.folder, self.journal = folder, folder.journal
        self.turn = trio.Lock()
        self.busy_since = math.inf

    async def call(self, function: Callable[..., T], *arguments: object) -> T:
        """Once begun, it cannot be cancelled, so the caller always learns what became of it."""
        self.busy_since = trio.current_time()
        try:
            return await trio.to_thread.run_sync(function, *arguments)
        except (OSError, sqlite3.Error) as error:
            reason = f"disk: cannot write to the state folder ({error}); is the disk full?"
            raise RefusalError(Code.STORAGE, reason) from error
        finally:
            self.busy_since = math.inf
