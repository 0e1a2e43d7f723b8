"""The real daemon completes a run through each driver and emulator, and is killed in mid-move."""

import os
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest

from ramd.app.demo import free_port
from ramd.plugin import Pose
from ramd.sim.world import Tracking
from ramd.testing import SerialLine, Simulation
from ramd_khepera.emulator import EmulatedKhepera
from ramd_lego_ble.emulator import EmulatedHub
from ramd_nxt.emulator import EmulatedNxt
from ramd_rcx.emulator import EmulatedRcx
from ramd_vicon.emulator import EmulatedTracker, UdpStream
from tests.rigs.configs import BASE, write_config
from tests.rigs.devices import on_the_air, simulation, world
from tests.rigs.live import LiveRig, quick, service, until

TEMPLATE = Path(__file__).parents[1] / "plugins/template"
LONG = {"left": 0.2, "right": 0.2, "seconds": 0.5}
# The demo's robot at five times the speed, in moves a fifth as long, and a goal that is near.
FAST = {"top_speed": 1.25}
NEAR_GOAL = {
    "actions": {name: move | {"seconds": 0.1} for name, move in BASE["actions"].items()},
    "task.goal": {"x": 0.85, "y": 0.5, "radius": 0.3},
    "agent.known_after": 1,
}

pytestmark = pytest.mark.usefixtures("broker")


@contextmanager
def daemon_under_vicon(folder, port, simulated, changes, **environment):
    udp = free_port()
    pose = {"source": "vicon", "object": "rover", "sender": "127.0.0.1", "listen": "127.0.0.1"}
    changes = changes | {"pose": pose | {"port": udp}, "robot.settle_seconds": 0.03}
    with (
        UdpStream(EmulatedTracker(simulated), udp),
        daemon(folder, port, simulated, changes, **environment) as both,
    ):
        yield both


@contextmanager
def daemon(folder, port, simulated, changes, **environment):
    changes = quick(port) | changes | {"actions.long": LONG, "task.reset_only": ["long"]}
    with LiveRig(port) as rig, service(write_config(folder, changes), **environment) as process:
        rig.simulation, rig.start = simulated, simulated.pose  # It puts the robot back.
        rig.until(lambda: [each for each in rig.heard["ramd/rover/health"] if not each["faults"]])
        assert simulated.driven_seconds == 0
        yield rig, process


def complete_a_run(rig, episodes, **fields):
    run = rig.ok("start", episodes=episodes, seed=1, **fields)["run"]
    rig.until(lambda: rig.state["reason"] == f"run {run} is complete" or rig.mode == "paused")
    results = [episode["result"] for episode in rig.episodes if episode["run"] == run]
    assert len(results) == episodes, rig.state
    return results


def kill_in_mid_move(rig, process, bound_seconds):
    simulated = rig.simulation
    until(lambda: not simulated.is_moving)
    before = simulated.driven_seconds
    rig.client.publish("ramd/rover/request/move", '{"action": "long"}')
    until(lambda: simulated.driven_seconds > before + 0.05)
    process.kill()
    until(lambda: not simulated.is_moving or simulated.driven_seconds > before + bound_seconds)
    assert 0.7 * LONG["seconds"] < simulated.driven_seconds - before <= bound_seconds


def test_an_nxt(tmp_path, port):
    with SerialLine(EmulatedNxt(simulation(**FAST))) as line:
        changes = NEAR_GOAL | {"robot": {"driver": "nxt", "link": line.path}}
        with daemon_under_vicon(tmp_path, port, line.simulation, changes) as (rig, process):
            assert "goal" in complete_a_run(rig, 2)
            line.device.motors[2].jammed = True
            moves = [rig.request("move", action="forward") for _ in range(3)]
            assert [move.get("error", "")[:15] for move in moves] == ["", "", "jammed: motor C"]
            line.device.motors[2].jammed = False
            kill_in_mid_move(rig, process, 0.5 * 1.25 + 0.1)


def test_a_lego_hub(tmp_path, port):
    with on_the_air(EmulatedHub(simulation(**FAST))) as air:
        changes = NEAR_GOAL | {"robot": {"driver": "lego-ble", "address": air.address}}
        with daemon_under_vicon(tmp_path, port, air.simulation, changes) as (rig, process):
            assert "goal" in complete_a_run(rig, 2)
            assert rig.heard["ramd/rover/health"][-1]["battery_percent"] == 80
            kill_in_mid_move(rig, process, 0.5)


def test_a_khepera_turns_square_and_backs_off_a_wall_in_the_light_task(tmp_path, port):
    arena = world("khepera").model_copy(update={"tracker": Tracking(error_deg=0, error_metres=0)})
    simulated, setup = Simulation(arena), arena.setup
    simulated.pose = Pose(0.49, 0.1, 0)
    with SerialLine(EmulatedKhepera(simulated)) as line:
        changes = setup | {
            "robot": {"driver": "khepera", "port": line.path, "top_speed": 12, "acceleration": 255},
            "task.start": {"x": 0.49, "y": 0.1},
            "task.max_steps": 1,
            "task.still_seconds": 0.02,
            "agent": {},
        }
        with daemon_under_vicon(tmp_path, port, simulated, changes) as (rig, process):
            for action in "left", "forward":
                complete_a_run(rig, 1, agent="fixed", settings={"actions": [action]})
            turn, bump = rig.steps
            assert turn["after"]["heading_deg"] == pytest.approx(90, abs=5)  # Alone, it makes 112.
            assert (bump["reward"], bump["after"]["x"] < 0.5) == (-1, True)
            complete_a_run(rig, 1)
            kill_in_mid_move(rig, process, 0.5 + 0.32 + 0.15)


def test_an_rcx_rolls_down_the_track_by_its_rotation_sensor(tmp_path, port):
    with SerialLine(EmulatedRcx(simulation("two-slope"))) as line:
        changes = {
            "robot": {"driver": "rcx", "port": line.path, "right_motor": "A", "settle_seconds": 0},
            "actions": {
                f"power{n}": {"left": n / 8, "right": n / 8, "seconds": 1.5} for n in (6, 8)
            },
            "pose": {"source": "rcx", "port": line.path, "metres_per_count": 0.001},
            "arena": world("two-slope").setup["arena"],
            "task": {"kind": "track", "locations": 3, "spacing": 0.06, "goal_seconds": 0.8},
            "task.start": {"x": 0, "y": 0},
            "task.still_seconds": 0.02,
            "agent": {"name": "naive"},
        }
        with daemon(tmp_path, port, line.simulation, changes) as (rig, process):
            assert complete_a_run(rig, 1) == ["goal"]
            assert rig.steps[-1]["after"]["x"] >= 0.18
            kill_in_mid_move(rig, process, 0.5 + 0.02)


def test_the_template_installs_by_itself_passes_its_tests_and_learns(tmp_path, port, monkeypatch):
    def run(*command):
        done = subprocess.run([sys.executable, "-m", *command], capture_output=True, check=False)
        assert done.returncode == 0, done

    site = str(tmp_path / "site")
    run(
        "pip",
        "install",
        "--no-index",
        "--no-deps",
        "--no-build-isolation",
        "--target",
        site,
        TEMPLATE,
    )
    monkeypatch.setenv("PYTHONPATH", site, prepend=os.pathsep)
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    run("pytest", "-p", "no:cacheprovider", TEMPLATE)
    monkeypatch.syspath_prepend(site)
    from ramd_buggy.emulator import EmulatedBuggy

    with SerialLine(EmulatedBuggy(simulation(**FAST))) as line:
        changes = NEAR_GOAL | {"robot": {"driver": "buggy", "port": line.path}}
        changes["agent"] = {"name": "greedy", "known_after": 1}
        with daemon_under_vicon(tmp_path, port, line.simulation, changes) as (rig, _):
            assert complete_a_run(rig, 2)[-1] == "goal"
