"""200 episodes in the demo arena with `reset = "drive"`: the real daemon, on a virtual clock.

Poses come from a simulated tracker, and the terrain is the demo camera's own segmentation.
"""

import logging
import tempfile
from pathlib import Path

import numpy as np
from PIL import Image

from benchmarks.report import print_table
from ramd.app.logs import configure_logs
from ramd.journal.reading import read_homing
from ramd.journal.schema import read_only
from ramd.scenarios.loading import Scenario
from ramd.sim.world import BUNDLED
from tests.rigs.virtual import run_on_virtual_time, virtual_daemon

EPISODES = 200


def drive_all_night(seed: int) -> dict[str, float]:
    configure_logs(logging.ERROR)
    demo = Scenario.load("demo")

    async def session() -> dict[str, float]:
        Image.fromarray((demo.problem.terrain["floor"].labels * 60).astype(np.uint8)).save(
            folder / "f.png"
        )
        (folder / "demo.toml").write_text((BUNDLED / "demo.toml").read_text() + "[tracker]\nhz = 8")
        changes = {key: demo.world.setup[key] for key in ("actions", "arena")} | {
            "robot": {"driver": "sim", "world": "demo.toml", "seed": seed},
            "pose": {"source": "sim", "world": "demo.toml"},
            "terrain.floor": {"method": "labels", "image": "f.png"},
            "task.goal": demo.world.setup["task"]["goal"],
            "task.reset": "drive",
            "agent": None,
        }
        async with virtual_daemon(folder, changes) as rig:
            rig.tracks, rig.pose_seconds, state = False, 1e6, rig.daemon.parts.state
            await rig.ok("start", episodes=EPISODES, seed=seed)
            await state.changes.wait_until(lambda: state.mode in ("idle", "paused"))
            with read_only(rig.folder.path) as database:
                moves = len(list(read_homing(database, 1)))
        asked = {
            s["episode"]
            for s in rig.states
            if "put the" in (s["reason"] or "") or s["mode"] == "paused"
        }
        return {
            "drive_episodes": len(rig.episodes),
            "drive_goals": sum(episode["result"] == "goal" for episode in rig.episodes),
            "drive_people_needed": len(asked),
            "drive_moves_a_trip": round(moves / max(len(rig.episodes) - 1, 1), 1),
        }

    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        return dict(run_on_virtual_time(session))


def run(seed: int) -> dict[str, float]:
    figures = drive_all_night(seed)
    print_table(("figure", "value"), figures.items())
    return figures
