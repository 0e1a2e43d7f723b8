"""What a benchmark needs around the real daemon."""

import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from ramd.app.demo import free_port
from ramd.journal.reading import read_steps
from ramd.journal.schema import read_only
from tests.rigs.configs import write_config
from tests.rigs.live import LiveRig, mosquitto, quick


class Bench:
    """A broker, a robot and a configuration, all of its own."""

    def __init__(self, folder: Path, stack: ExitStack, changes: dict[str, Any]) -> None:
        self.folder, self.port = folder, free_port()
        self.config = write_config(folder, quick(self.port, **changes))
        self._broker = stack.enter_context(ExitStack())
        self.restart_broker()
        self.rig = stack.enter_context(LiveRig(self.port))

    def restart_broker(self) -> None:
        self._broker.close()
        self._broker.enter_context(mosquitto(self.folder, self.port))

    def resume(self) -> None:
        if self.rig.request("resume").get("code") == "out_of_bounds":
            self.rig.simulation.pose = self.rig.start
            self.rig.request("resume")

    def clear(self) -> None:
        self.rig.until(lambda: self.rig.request("clear")["status"] == "ok")  # Busy, in a flood.
        self.resume()

    def audit(self) -> tuple[int, int]:
        """How many published steps the journal lacks, and how many are there or were said twice."""
        with read_only(self.folder / "state") as database:
            rows = list(read_steps(database, 1))
        stored = {(row.episode, row.step, row.action, round(row.next_x, 6)) for row in rows}
        said = [(s["episode"], s["step"], s["action"], s["after"]["x"]) for s in self.rig.steps]
        # The robot's noise makes every true move differ.
        moves = {
            (row.x, row.y, row.heading_deg, row.next_x, row.next_y, row.turn_deg) for row in rows
        }
        doubled = len(said) - len({step[:2] for step in said}) + len(rows) - len(moves)
        return len(set(said) - stored), doubled


@contextmanager
def bench(**changes: Any) -> Iterator[Bench]:
    with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
        yield Bench(Path(folder), stack, changes)
