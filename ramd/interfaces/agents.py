"""Agents learn from steps and plan; policies act."""

from abc import ABC, abstractmethod
from collections.abc import Generator, Mapping, Sequence
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Protocol

from ramd.interfaces.settings import Plugin

if TYPE_CHECKING:
    from ramd.world.pose import Pose
    from ramd.world.steps import Step
    from ramd.world.tasks import Problem
    from ramd.world.terrain import TerrainMap


class Policy(Protocol):
    """An immutable snapshot. The loop uses it while the planner thread changes the agent."""

    def act(self, pose: "Pose", newest: "Step | None") -> str:
        """The name of the next action, quickly. `newest` is a step that the plan has not seen."""


class Report(NamedTuple):
    """What an agent says of its model. The daemon publishes it whenever it changes."""

    is_exploring: bool = True
    facts: Mapping[str, Any] = MappingProxyType({})  # Small, and fit for JSON.


class Agent(Plugin, ABC):
    """A learner. One thread at a time calls it, and it does no I/O.

    An agent serves one terrain. For a new map, a resumed run or a discarded episode, ramd makes
    a fresh agent and teaches it the journal. The constructor should be cheap, and should raise
    `UserError` when the settings do not suit the problem.
    """

    # Whether it plans during the next move. If not, the robot waits for it after every step.
    lags: ClassVar[bool] = True
    tasks: ClassVar[tuple[str, ...]] = ("goal", "light", "track")
    recalls: ClassVar[bool] = False  # Whether it can start from other runs' experience.
    # If its model forgets, a fresh one is taught only so many of the latest steps, and the first.
    remembers: ClassVar[int | None] = None

    @abstractmethod
    def __init__(self, settings: Any, problem: "Problem", seed: int) -> None: ...

    @classmethod
    def warm_up(cls) -> None:
        """Do slow one-off work, such as compiling, before the daemon says that it is ready."""

    @abstractmethod
    def learn(self, steps: "Sequence[Step]") -> None:
        """Take in experience. A batch must give the same model as its steps one by one."""

    def recall(self, steps: "Sequence[Step]", terrain: "Mapping[str, TerrainMap]") -> None:
        """Take in another run's steps, before any of this one's. Only their motion means anything.

        `terrain` has that run's maps under this one's names and class numbers. A class that looks
        like none of this run's is `NO_MATCH`.
        """
        raise NotImplementedError

    @abstractmethod
    def plan(self, problem: "Problem") -> Generator[None, None, Policy]:
        """Return a policy, yielding every few milliseconds so that it can be cancelled.

        The task, and which of the actions are allowed, may differ from call to call.
        """

    def report(self) -> Report:
        """It is called after each plan."""
        return Report()


def planned(agent: Agent, problem: "Problem") -> Policy:
    """Run a plan to its end."""
    plan = agent.plan(problem)
    try:
        while True:
            next(plan)
    except StopIteration as finished:
        policy: Policy = finished.value
        return policy
