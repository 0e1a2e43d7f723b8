"""A run as lines on a terminal."""

import asyncio
import json
import re

from rich.console import Console
from rich.text import Text

from ramd.cli.terminal import printable
from ramd.config.identity import Identity
from ramd.messages.events import EpisodeEvent, Event, HealthEvent, Mode, StateEvent
from ramd.mqtt.client import follow

_AT_REST = {Mode.IDLE, Mode.PAUSED, Mode.HALTED}
_STYLES = {Mode.WAITING: "yellow", Mode.PAUSED: "yellow", Mode.HALTED: "bold red"}


def progress_line(state: StateEvent) -> Text:
    where = f"run {state.run}, episode {state.episode}, step {state.step}: " if state.run else ""
    return Text(f"{where}{state.mode}")


def episode_line(event: EpisodeEvent) -> Text:
    return Text(
        f"episode {event.episode:3}  {event.result.replace('_', ' '):13}  "
        f"{event.steps:3} steps  reward {event.reward:+.2f}",
        "green" if event.result == "goal" else "yellow",
    )


def watch(daemon: Identity, seconds: float, to_end: bool, as_json: bool) -> bool:
    """It returns only with `to_end`: whether the run was completed."""
    console = Console(soft_wrap=True, quiet=as_json)
    said: dict[type[Event], str] = {}

    def say_once(event: Event, line: str, style: str) -> None:
        if line != said.get(type(event), ""):
            said[type(event)] = line
            console.print(Text(printable(line or "no faults"), style))

    with console.status("connecting") as status:

        def hear(event: Event) -> bool | None:
            if as_json and not isinstance(event, HealthEvent):
                print(json.dumps({"topic": event.topic} | event.model_dump()), flush=True)
            if isinstance(event, EpisodeEvent):
                console.print(episode_line(event))
            elif isinstance(event, HealthEvent):
                faults = "; ".join(f"{name}: {fault}" for name, fault in event.faults.items())
                say_once(event, faults, "red" if faults else "dim")
            elif isinstance(event, StateEvent):
                status.update(progress_line(event))
                line = f"{event.mode}: {event.reason}" if event.reason else event.mode
                say_once(event, line, _STYLES.get(event.mode, "dim"))
                if to_end and event.mode in _AT_REST:
                    return bool(re.fullmatch(r"idle: run \d+ is complete", line))
            return None

        return asyncio.run(follow(daemon.mqtt, daemon.name, seconds, hear))
