"""What the stepping task and the request handlers both work with."""

from dataclasses import dataclass
from itertools import chain

from ramd.daemon.capture import Capture
from ramd.daemon.drive import Drive
from ramd.daemon.learner import Learner
from ramd.daemon.modes import State
from ramd.daemon.run import Run, Storage, agent_for
from ramd.daemon.setup import Setup
from ramd.daemon.supervisor import Supervisor
from ramd.daemon.tracker import Tracker
from ramd.interfaces import Agent
from ramd.journal.history import Lesson, read_history, recollect
from ramd.links.blocking import in_thread
from ramd.world.tasks import Problem


@dataclass
class Parts:
    state: State
    setup: Setup
    storage: Storage
    broker: Supervisor
    drive: Drive
    capture: Capture | None
    tracker: Tracker
    learner: Learner
    homer: Learner  # With a model of its own, for driving back to the start.
    web_url: str | None

    @property
    def problem(self) -> Problem | None:
        """The run's, or else the next run's."""
        return self.state.run.problem if self.state.run else self.setup.posed

    async def relearn(self, run: Run) -> None:
        """A fresh agent learns the journal. Hold the storage's turn, so that no step slips by."""
        run.has_agent, run.way_home = False, None
        self.teach(await in_thread(agent_for, run.record, run.problem), run)

    def teach(self, agent: Agent, run: Run) -> None:
        folder = self.storage.folder.path
        own = read_history(folder, run.id, run.progress, set(run.discarded), agent.remembers)
        history = chain(recollect(folder, run.record.from_runs, run.problem), map(Lesson, own))
        self.learner.begin(run.id, agent, run.problem, history)
        run.has_agent = True

    def faults(self) -> dict[str, str]:
        """What is wrong with each link, with causes before their effects."""
        faults = {
            "broker": self.broker.fault,
            "robot": self.drive.supervisor.fault,
            "camera": self.capture.supervisor.fault if self.capture else None,
            "pose": self.tracker.fault,
        }
        return {name: fault for name, fault in faults.items() if fault}

    def obstacle(self) -> str | None:
        """The fault that forbids a run to move the robot. With no broker, nobody could stop it."""
        for name, fault in self.faults().items():
            if name != "camera" or self.tracker.uses_camera:
                return f"{name}: {fault}"
        return None
