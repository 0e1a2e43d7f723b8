"""Commands, requests and agents, at a usual size and at ten times that or more.

Commands are timed from outside, start-up included. An agent's figure is its CPU time for a step.
"""

import math
import sqlite3
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any
from urllib.request import urlopen

import cv2
import numpy as np
import shapely

from benchmarks.bench import Bench, bench
from benchmarks.learning.worlds import Draft
from benchmarks.report import print_table
from ramd.registry import AGENTS, make_agent
from ramd.scenarios.clockless import run_episodes
from ramd.scenarios.loading import Scenario
from ramd.world.pose import Pose
from tests.rigs.configs import write_config
from tests.rigs.live import RAMD, quick, service
from tests.rigs.room import MARKER, Room

Row = tuple[str, float, float]

AGENT_STEPS = 300
GOAL_AGENTS = "ram-adaptive", "ram-rmax", "scram-rmax", "corl", "rmax", "q-learning", "dyna-qs"
REQUESTS: dict[str, dict[str, Any]] = {
    "status": {},
    "runs": {},
    "history": {"run": 1},
    "replay": {"run": 1, "episode": 2},
    "terrain": {},
    "inspect": {"layer": "policy"},
}


def seconds(work: Callable[[], object]) -> float:
    started = time.monotonic()
    work()
    return time.monotonic() - started


def command(*words: object, repeats: int = 1) -> float:
    call = partial(subprocess.run, [*RAMD, *map(str, words)], check=True, stdout=subprocess.DEVNULL)
    return min(seconds(call) for _ in range(repeats))


def lengthen(place: Bench, steps: int) -> None:
    """A real run, whose finished episodes are then repeated."""
    with service(place.config):
        place.rig.until_online()
        place.rig.ok("start", seed=1)
        place.rig.until(lambda: len(place.rig.episodes) > 20)
    with closing(sqlite3.connect(place.folder / "state/journal.sqlite3")) as database, database:
        for table in "steps", "episodes":
            database.execute(f"DELETE FROM {table} WHERE episode > 20")
            database.execute(f"CREATE TEMP TABLE some_{table} AS SELECT * FROM {table}")
        for _ in range(steps // database.execute("SELECT count(*) FROM steps").fetchone()[0]):
            for table in "steps", "episodes":
                database.execute(f"UPDATE some_{table} SET episode = episode + 20")
                database.execute(f"INSERT INTO {table} SELECT * FROM some_{table}")


def with_a_journal(steps: int) -> dict[str, float]:
    with bench(agent=None, web={"port": 0}) as place:
        lengthen(place, steps)
        rig, config, figures = place.rig, ("--config", place.config), {}
        rig.until(lambda: rig.availability[-1] == "offline")
        rig.simulation.pose, commands = rig.start, len(rig.commands)
        with service(place.config):
            figures["start-up"] = seconds(rig.until_online)
            figures["resume, to the first move"] = seconds(place.resume) + seconds(
                lambda: rig.until(lambda: len(rig.commands) > commands)
            )
            rig.ok("pause")
            for name, fields in REQUESTS.items():
                figures[f"request {name}"] = seconds(partial(rig.ok, name, **fields))
            figures["the page, first visit"] = seconds(lambda: urlopen(rig.web_url).read())
            figures["ctl status"] = command("ctl", *config, "status", repeats=5)
        figures["runs"] = command("runs", *config, repeats=2)
        figures["export"] = command("export", *config)
        figures["plot"] = command("plot", *config, "--out", place.folder / "plots")
    return figures


def with_daemons(count: int) -> dict[str, float]:
    with bench(agent=None) as place, ExitStack() as stack:
        for number in range(count):
            (folder := place.folder / str(number)).mkdir()
            changes = quick(place.port, name=f"other{number}" if number else "rover", agent=None)
            config = write_config(folder, changes)
            stack.enter_context(service(config))
            log = config.with_name("ramd.log")
            place.rig.until(lambda: '"broker"' in log.read_text())  # noqa: B023
        place.rig.until_online()
        return {
            "request status": float(
                np.median([seconds(partial(place.rig.ok, "status")) for _ in range(50)])
            )
        }


def with_a_photo(zoom: float, folder: Path, seed: int) -> dict[str, float]:
    photo, out = folder / "photo.jpg", folder / "labels.png"
    picture = Room(seed).picture(Pose(0.6, 0.5, 1))
    cv2.imwrite(
        str(photo), cv2.resize(picture, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_CUBIC)
    )
    return {
        "segment": command("segment", photo, "--out", out, repeats=2),
        "locate": command("locate", photo, "--marker", MARKER, repeats=2),
    }


def enlarged(what: str, seed: int) -> Scenario:
    draft = Draft(np.random.default_rng(seed))
    if what == "arena":
        draft.width, draft.height = draft.width * math.sqrt(10), draft.height * math.sqrt(10)
    while what == "classes" and len(draft.floors) < 25:
        draft.lay(
            shapely.centroid(draft.patch()).buffer(0.12, 2), traction=draft.rng.uniform(0.5, 1)
        )
    for number, inner in enumerate(np.linspace(-0.9, 0.9, 27 * (what == "actions"))):
        draft.wheels[f"arc{number}"] = (inner, 1.0) if number % 2 else (1.0, inner)
    return draft.scenario(what)


def agent_rows(seed: int) -> Iterator[tuple[str | float, ...]]:
    worlds = [enlarged(what, seed) for what in ("usual", "arena", "classes", "actions")]
    for name in GOAL_AGENTS:
        choice, costs = AGENTS.choose(name, {}, "agent"), []
        choice.plugin.warm_up()
        for world, steps in [
            *((each, AGENT_STEPS) for each in worlds),
            (worlds[0], 10 * AGENT_STEPS),
        ]:
            advances = run_episodes(world, make_agent(choice, world.problem, seed), steps, seed)
            started = time.thread_time()
            taken = len(list(islice(advances, steps)))
            costs.append((time.thread_time() - started) / taken * 1e3)
        yield name, *costs


def run(seed: int) -> dict[str, float]:
    rows: list[Row] = []

    def compare(sizes: str, usual: dict[str, float], large: dict[str, float]) -> None:
        rows.extend((f"{name}: {sizes}", usual[name], large[name]) for name in usual)

    compare("100,000 or a million steps", with_a_journal(100_000), with_a_journal(1_000_000))
    compare("3 or 30 daemons", with_daemons(3), with_daemons(30))
    with bench(agent=None) as place:
        compare("0.3 or 12 MP", *(with_a_photo(zoom, place.folder, seed) for zoom in (1, 6.25)))
        alone = {
            "--help": command("--help", repeats=5),
            "check": command("check", "--config", place.config, repeats=2),
            "plugins": command("plugins", repeats=2),
            "marker": command("marker", "--out", place.folder / "sheets.pdf"),
        }
    print_table(("seconds", "usual", "large"), [*rows, *alone.items()])
    print_table(
        ("ms a step", "usual", "10 x arena", "classes", "actions", "steps"), agent_rows(seed)
    )
    usual = {name.partition(":")[0]: value for name, value, _ in reversed(rows)}
    return {
        "help_seconds": round(alone["--help"], 3),
        "ctl_seconds": round(usual["ctl status"], 3),
        "resume_seconds": round(usual["resume, to the first move"], 2),
    }
