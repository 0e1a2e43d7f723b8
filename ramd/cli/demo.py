"""The demo, and how it shows its progress."""

import sys
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ramd.world.errors import UserError

if TYPE_CHECKING:
    from ramd.messages.events import Event


def demo(
    episodes: Annotated[
        int | None, typer.Option(min=1, max=10**9, help="[default: until Ctrl-C]")
    ] = None,
    speed: Annotated[float, typer.Option(min=1, max=1000, help="Times real time.")] = 5,
    seed: Annotated[int, typer.Option(min=0, max=2**32)] = 0,
    world: Annotated[str, typer.Option(help="A bundled world, or a world file.")] = "demo",
    agent: Annotated[str | None, typer.Option(help="[default: the task's usual one]")] = None,
    picture: Annotated[Path, typer.Option(help="Where to draw the run.")] = Path("ramd-demo.png"),
    port: Annotated[int, typer.Option(min=0, max=65535, help="The live view's.")] = 8750,
    as_json: Annotated[
        bool, typer.Option("--json", help="Print each episode as JSON, and nothing else.")
    ] = False,
) -> None:
    """Watch a simulated robot learn: the real daemon, with its own broker."""
    import logging

    from rich.console import Console

    from ramd.app.demo import demo_config, free_port, run_demo
    from ramd.app.logs import configure_logs
    from ramd.cli.watch import episode_line, progress_line
    from ramd.messages.events import EpisodeEvent, InfoEvent, StateEvent

    if picture.suffix.lower() not in {".png", ".svg", ".pdf"}:
        raise UserError(f"--picture: {picture} should end in .png, .svg or .pdf")
    configure_logs(logging.ERROR)
    console = Console(stderr=as_json, highlight=False, markup=False, soft_wrap=True)
    broker, is_introduced = free_port(), False
    console.print("A simulated robot learns to reach its goal, seen only through a camera.")

    def introduce(web_url: str | None) -> None:
        if web_url:
            console.print(f"Watch it:   {web_url}", style="bold")
        console.print(f"Follow it:  mosquitto_sub -h 127.0.0.1 -p {broker} -t 'ramd/demo/#' -v")
        console.print(f"Steer it:   ramd ctl --url mqtt://127.0.0.1:{broker} --name demo pause\n")

    with console.status("starting; the first start compiles the planner") as status:

        def show(event: "Event") -> None:
            nonlocal is_introduced
            if isinstance(event, InfoEvent) and not is_introduced:
                is_introduced = True
                introduce(event.web)
            elif isinstance(event, StateEvent):
                status.update(progress_line(event))
            elif isinstance(event, EpisodeEvent) and as_json:
                print(event.model_dump_json(), file=sys.__stdout__, flush=True)
            elif isinstance(event, EpisodeEvent):
                console.print(episode_line(event))

        configure = partial(demo_config, world, agent, broker, port, speed, seed)
        recording = run_demo(configure, episodes, seed, show)

    if recording.problem and recording.steps:
        from ramd.plots.runs import plot_run

        try:
            plot_run(recording.problem, recording.steps, recording.episodes, picture)
            console.print(f"\nThe paths and the reward curve are in {picture}")
        except OSError as error:
            console.print(f"\nCould not save {picture}: {error.strerror}")
