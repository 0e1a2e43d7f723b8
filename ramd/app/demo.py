"""The real daemon on a simulated arena, started at once."""

import socket
import tempfile
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path

import tomlkit

from ramd.app.service import run_service
from ramd.config.loading import Config, parse_config
from ramd.daemon.core import Daemon
from ramd.messages.events import EpisodeEvent, Event, Mode, StepEvent
from ramd.messages.requests import Start
from ramd.scenarios.loading import setup_tables
from ramd.sim.world import full_name, load_world, world_path
from ramd.world.errors import blaming
from ramd.world.steps import Episode, Step
from ramd.world.tasks import Problem

SHORTENED = [
    ("robot", "settle_seconds"),
    ("task", "still_seconds"),
    ("task", "goal_seconds"),
    ("task", "tick_seconds"),
]


@dataclass
class Recording:
    problem: Problem | None = None
    steps: list[Step] = field(default_factory=list)
    episodes: list[Episode] = field(default_factory=list)

    def add(self, event: Event) -> None:
        if isinstance(event, StepEvent):
            poses = event.before.pose, event.after.pose
            self.steps.append(Step(event.episode, event.step, event.action, *poses, event.reward))
        elif isinstance(event, EpisodeEvent):
            self.episodes.append(Episode(event.episode, event.steps, event.reward, event.result))


def free_port() -> int:
    """Never the usual 1883, where a real robot's requests might be sent."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])


def demo_config(
    world: str, agent: str | None, port: int, web_port: int, speed: float, seed: int, state: Path
) -> Config:
    """Speed shortens the robot's time. Deadlines are the computer's, and stay as they are."""
    with blaming("--world: "):
        loaded, path = load_world(world), world_path(world).absolute()
    with blaming(f"{path}: "):
        data = setup_tables(full_name(world), loaded)
    data |= {"name": "demo", "state_dir": str(state)}
    data |= {"mqtt": {"port": port}, "web": {"port": web_port}}
    data |= {"agent": {"name": agent}} if agent else {}
    usual = parse_config(data, path).resolved()
    data["robot"] |= {"speed": speed, "seed": seed}
    data["camera" if loaded.camera else "pose"]["speed"] = speed
    for table, key in SHORTENED:
        if key in usual[table]:
            data[table][key] = usual[table][key] / speed
    copy = state / "config.toml"  # For the set-up view, which must not write to the world's file.
    copy.write_text(tomlkit.dumps(data), "utf-8")
    return replace(parse_config(data, path), copy=copy)


def run_demo(
    configure: Callable[[Path], Config],
    episodes: int | None,
    seed: int,
    show: Callable[[Event], None],
) -> Recording:
    """`configure` is given a state folder that lasts as long as the demo."""
    recording = Recording()

    async def start_and_watch(daemon: Daemon) -> None:
        state = daemon.parts.state
        daemon.listen(recording.add)
        daemon.listen(show)
        for event in daemon.retained_events():
            show(event)
        await state.changes.wait_until(lambda: not daemon.parts.faults())
        await daemon.ask(Start(episodes=episodes, seed=seed, label="demo"))
        try:
            await state.changes.wait_until(lambda: episodes and state.mode is Mode.IDLE)
        finally:
            recording.problem = daemon.parts.problem

    with tempfile.TemporaryDirectory(prefix="ramd-demo-") as state:
        run_service(configure(Path(state)), start_and_watch)
    return recording
