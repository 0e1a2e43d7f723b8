"""The real daemon on a simulated arena, started at once."""

import socket
import tempfile
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from ramd.app.service import run_service
from ramd.config.loading import Config, parse_config
from ramd.daemon.core import Daemon
from ramd.files.toml import read_toml
from ramd.messages.events import EpisodeEvent, Event, Mode, StepEvent
from ramd.messages.requests import Start
from ramd.sim.world import load_world
from ramd.world.tasks import Problem

CONFIG = Path(__file__).with_name("demo.toml")


@dataclass
class Recording:
    problem: Problem | None = None
    steps: list[StepEvent] = field(default_factory=list)
    episodes: list[EpisodeEvent] = field(default_factory=list)

    def add(self, event: Event) -> None:
        if isinstance(event, StepEvent):
            self.steps.append(event)
        elif isinstance(event, EpisodeEvent):
            self.episodes.append(event)


def free_port() -> int:
    """Never the usual 1883, where a real robot's requests might be sent."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])


def demo_config(state: Path, port: int, speed: float, seed: int) -> Config:
    """Speed shortens the robot's time. Deadlines are the computer's, and stay as they are."""
    data = read_toml(CONFIG)
    data |= {"state_dir": state, "mqtt": {"port": port}}
    data["robot"] |= {"speed": speed, "seed": seed}
    data["robot"]["settle_seconds"] /= speed
    data["task"]["still_seconds"] /= speed
    calibration = load_world("demo").camera.model_dump(include={"resolution", "floor_points"})
    data["camera"] = {"driver": "sim", "speed": speed} | calibration
    return parse_config(data, CONFIG)


def run_demo(
    episodes: int | None, speed: float, seed: int, port: int, show: Callable[[Event], None]
) -> Recording:
    recording = Recording()

    async def start_and_watch(daemon: Daemon) -> None:
        state = daemon.parts.state
        daemon.listen(recording.add)
        daemon.listen(show)
        await state.changes.wait_until(lambda: not daemon.parts.faults())
        await daemon.ask(Start(episodes=episodes, seed=seed, label="demo"))
        try:
            await state.changes.wait_until(lambda: episodes and state.mode is Mode.IDLE)
        finally:
            recording.problem = daemon.parts.setup.problem

    with tempfile.TemporaryDirectory(prefix="ramd-demo-") as state:
        config = demo_config(Path(state), port, speed, seed)
        run_service(config, start_and_watch)
    return recording
