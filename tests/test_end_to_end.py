"""The product as users start it."""

import json
import subprocess
from pathlib import Path

import PIL.Image

from ramd.sim.physics import Simulation
from ramd.sim.rendering import Renderer
from ramd.sim.world import load_world
from ramd.testing import SerialLine
from ramd_nxt.emulator import EmulatedNxt
from tests.rigs.configs import BASE, write_config
from tests.rigs.live import LiveRig, is_listening, ramd, service, until
from tests.rigs.stream import mjpeg_stream


def test_the_demo_learns_and_prints_only_episodes(tmp_path):
    done = ramd("demo", "--episodes", 10, "--speed", 20, "--json", cwd=tmp_path)
    episodes = [json.loads(line) for line in done.stdout.splitlines()]
    assert (done.returncode, [e["episode"] for e in episodes]) == (0, list(range(1, 11)))
    assert [episode["result"] for episode in episodes[-5:]].count("goal") >= 4
    assert "mosquitto_sub" in done.stderr
    assert PIL.Image.open(tmp_path / "ramd-demo.png").width > 500


def test_the_example_configuration_runs_and_answers_every_command(tmp_path, port):
    example = Path(__file__).parents[1].joinpath("config.toml").read_text()
    config = tmp_path / "config.toml"
    config.write_text(example.replace("[mqtt]", f"[mqtt]\nport = {port}"))

    def ctl(*words):
        done = ramd("ctl", "--config", config, *words)
        return done.returncode, json.loads(done.stdout or "{}")

    assert ramd("check", "--config", config).returncode == 0
    assert ctl("status")[0] == 3
    with service(config) as daemon:
        until(lambda: is_listening(port))
        with LiveRig(port) as rig:
            rig.until_online()
            assert ctl("status")[1]["data"]["mode"] == "idle"
            assert ctl("resume")[0] == 1
            assert ctl("survey")[1]["data"] == {"terrain": {"floor": 2}}
            assert ctl("start", "label==1+1", "seed=3", "settings.discount=0.99")[0] == 0
            rig.until_steps(2)
            assert ctl("stop")[0] == 0
            daemon.terminate()
            assert daemon.wait() == 0
    [run] = json.loads(ramd("runs", "--config", config, "--json").stdout)
    assert (run["label"], run["seed"], run["steps"]) == ("=1+1", 3, len(rig.steps))
    assert len(ramd("export", "--config", config).stdout.splitlines()) == len(rig.steps) + 1
    logs = [json.loads(line) for line in (tmp_path / "ramd.log").read_text().splitlines()]
    assert {"idle", "running", "stopped"} <= {line["event"] for line in logs}


def test_an_emulated_nxt_under_a_rendered_camera_learns_over_mosquitto(tmp_path, port, broker):
    # The demo's robot at five times the speed, in moves a fifth as long.
    world = load_world("demo")
    world = world.model_copy(update={"robot": world.robot.model_copy(update={"top_speed": 1.25})})
    simulation, renderer = Simulation(world), Renderer(world)
    with (
        SerialLine(EmulatedNxt(simulation)) as brick,
        mjpeg_stream(lambda: renderer.render(simulation.pose)) as url,
        LiveRig(port) as rig,
    ):
        rig.simulation = simulation  # It puts the robot back between episodes.
        changes = {
            "mqtt.url": f"mqtt://127.0.0.1:{port}",
            "robot": {"driver": "nxt", "link": brick.path, "settle_seconds": 0.05},
            "actions": {name: move | {"seconds": 0.1} for name, move in BASE["actions"].items()},
            "camera": {"source": url}
            | world.camera.model_dump(include={"resolution", "floor_points"}),
            "pose": {"marker": world.robot.marker, "latency_seconds": 0.1},
            "terrain.floor.method": "color",
            "task.still_seconds": 0.2,
        }
        with service(write_config(tmp_path, changes)):
            rig.until(lambda: [h for h in rig.heard["ramd/rover/health"] if not h["faults"]])
            assert simulation.pose == rig.start
            publish = ["mosquitto_pub", "-h", "127.0.0.1", "-p", str(port), "-q", "1"]
            subprocess.run([*publish, "-t", "ramd/rover/request/start", "-m", "{}"], check=True)

            def has_learned():
                last = rig.episodes[-3:]
                return [(e["result"], e["steps"] < 30) for e in last] == [("goal", True)] * 3

            while not has_learned():
                assert len(rig.episodes) < 25
                rig.until_steps(1)
            assert rig.heard["ramd/rover/info"][-1]["terrain"] == {"floor": 2}
            assert rig.heard["ramd/rover/health"][-1]["battery_volts"] == 8.1
