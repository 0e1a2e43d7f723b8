"""Run an experiment on a real robot: the daemon keeps the queue, and this only watches."""

import asyncio
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ramd.config.identity import load_identity
from ramd.experiments.design import Experiment
from ramd.files.toml import read_toml
from ramd.journal.records import completed_trials
from ramd.journal.schema import read_only
from ramd.mqtt.client import NoAnswerError, send_request
from ramd.world.errors import UserError

ANSWER_SECONDS = 60
POLL_SECONDS = 0.5


class RobotExperiment:
    def __init__(self, experiment: Experiment, config: Path) -> None:
        self._daemon = load_identity(config, "mqtt", "state_dir")
        self.folder = self._daemon.state_folder
        tables = read_toml(config)
        conditions = [tables.get(key) for key in ("robot", "actions", "arena", "terrain", "task")]
        self.runs = [
            entrant._asdict() | {"seed": seed, "trial": entrant.trial_name(conditions, seed)}
            for entrant, seed in experiment.interleaved()
        ]
        # Reports follow the file's order, whose first agent is the baseline.
        self._trials = [
            entrant.trial_name(conditions, seed)
            for entrant in experiment.entrants
            for seed in experiment.seeds
        ]

    def begin(self) -> None:
        """Queue whatever is still to do, unless the daemon is already at it."""
        if self._ask("status", {})["trial"] not in self._trials:
            self._ask("queue", {"runs": self.runs})

    def watch(self) -> Iterator[tuple[int | None, str]]:
        """How many runs are done, and what is happening. It waits out a restart of the daemon."""
        while True:
            try:
                status = self._ask("status", {})
            except NoAnswerError:
                yield None, "the daemon does not answer; waiting for it"
            else:
                if status["trial"] not in self._trials:
                    return
                doing = f"{status['label']}, episode {status['episode']}: {status['mode']}"
                reason = f" ({status['reason']})" if status["reason"] else ""
                yield len(self.runs) - status["queued"] - 1, doing + reason
            time.sleep(POLL_SECONDS)

    def completed(self) -> list[int]:
        with read_only(self.folder) as database:
            done = completed_trials(database)
        return [done[trial] for trial in self._trials if trial in done]

    def _ask(self, request: str, fields: dict[str, Any]) -> dict[str, Any]:
        daemon = self._daemon
        answer = asyncio.run(
            send_request(daemon.mqtt, daemon.name, request, fields, ANSWER_SECONDS)
        )
        if answer["status"] != "ok":
            raise UserError(f"the daemon refused the experiment: {answer['error']}")
        return dict(answer["data"])
