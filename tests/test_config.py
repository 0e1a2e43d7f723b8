import json
import subprocess
import sys
from pathlib import Path

import pytest

from ramd.app.wiring import make_setup
from ramd.config.loading import load_config
from ramd.sim.world import BUNDLED, load_world
from ramd.world.errors import UserError
from tests.rigs.configs import write_config
from tests.rigs.live import ramd

EXAMPLE = Path(__file__).parents[1] / "config.toml"
BOW_TIE = [[0, 0], [2, 1.5], [2, 0], [0, 1.5]]
HUGE = {"columns": 1000, "rows": 1000, "headings": 36}


@pytest.mark.parametrize(
    ("changes", "complaint"),
    [
        ({"nmae": "x"}, "nmae: unknown key; did you mean 'name'"),
        ({"task.max_step": 5}, "task.max_step: unknown key; did you mean 'max_steps'"),
        ({"actions.left.second": 1}, "actions.left.second: unknown key; did you mean 'seconds'"),
        ({"robot.settle_second": 1}, "robot.settle_second: .* did you mean 'settle_seconds'"),
        ({"agent.know_after": 1}, "agent.know_after: .* did you mean 'known_after'"),
        ({"robot.driver": "mqt"}, "robot.driver: .* did you mean 'mqtt'"),
        ({"agent.name": "RAM_Rmax"}, "agent.name: .* did you mean 'ram-rmax'"),
        ({"robot.topic": None}, "robot.topic: missing"),
        ({"robot.topic": "robots/#"}, "robot.topic: should be one topic"),
        ({"name": "a/b"}, "name: "),
        ({"task.goal.x": 2.5}, "task.goal: .* outside the arena"),
        ({"task.start.y": -1}, "task.start: .* outside the arena"),
        ({"task.goal.x": float("nan")}, "task.goal.x: "),
        ({"task.goal.radius": 5}, "task.start: it lies within the goal"),
        ({"arena.holes": [[[1.5, 1], [2, 1], [1.7, 1.4]]]}, "task.goal: .* outside the arena"),
        ({"arena.boundary": BOW_TIE}, "arena.boundary: it crosses itself"),
        ({"actions.left.seconds": 11}, "actions.left.seconds: .* 10"),
        ({"actions.left.left": 100}, "actions.left.left: "),
        ({"actions.left.seconds": True}, "actions.left.seconds: "),
        ({"actions.left": None, "actions.right": None}, "actions: give from 2"),
        ({"agent.grid": HUGE}, "agent.grid: .* over the limit"),
        ({"agent.classifiers": ["floor"]}, r"agent.classifiers: there is no \[terrain.floor\]"),
        ({"terrain.a": {"method": "labels", "image": "no.png"}}, "terrain.a.image: there is no"),
        ({"terrain.a": {"method": "labels", "image": "config.toml"}}, "terrain.a.image: cannot"),
        ({"terrain.a": {"method": "color"}}, "terrain.a.image: missing"),
        ({"terrain.a": {"method": "labels", "image": "a" * 300}}, "terrain.a.image: cannot read"),
        ({"state_dir": "~no-such-user/state"}, "state_dir: .* home"),
        ({"pose": {"marker": "aruco:4X4_50:1"}}, "camera: missing"),
        ({"robot": {"driver": "sim", "world": "dmeo"}}, "robot.world: .* did you mean 'demo'"),
        ({"robot": {"driver": "nxt", "link": "COM3"}}, "robot.link: "),
        ({"mqtt.url": "localhost:1883"}, "mqtt.url: should look like"),
        ({"mqtt.url": "mqtt://me:12/34@localhost"}, "mqtt.url: should look like"),
        ({"mqtt.listen": "192.0.2.1"}, "mqtt: to listen beyond loopback"),
        ({"mqtt": {"listen": "192.0.2.1", "username": "a"}}, "mqtt.password: missing"),
        ({"mqtt": {"username": "a", "password_file": "none"}}, "mqtt.password_file: cannot read"),
        ({"mqtt": {"url": "mqtts://localhost", "ca_file": "config.toml"}}, "mqtt.ca_file: "),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_mistake_names_the_file_the_key_and_the_remedy(tmp_path, changes, complaint):
    with pytest.raises(UserError, match=rf"config\.toml: {complaint}"):
        make_setup(load_config(write_config(tmp_path, changes)))


@pytest.mark.parametrize(
    ("content", "complaint"),
    [
        (b"name = rover", "line 1"),
        ('name = "a"'.encode("utf-16"), "UTF-8"),
        ('\nname\N{NO-BREAK SPACE}= "a"'.encode(), "Line 2 has a no-break space"),
        (b"a = " + b"[" * 5000, "nested"),
        (b"#" * 2_000_000, "limit"),
        (None, "No such file"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_unreadable_file_exits_2_without_a_traceback(tmp_path, content, complaint):
    if content:
        (tmp_path / "bad.toml").write_bytes(content)
    done = ramd("check", "--config", tmp_path / "bad.toml")
    assert (done.returncode, done.stderr.count("\n")) == (2, 1)
    assert ("bad.toml" in done.stderr, complaint in done.stderr) == (True, True)


def test_a_file_saved_on_windows_resolves_to_the_same_settings(tmp_path):
    resolved = []
    for content in (
        EXAMPLE.read_bytes(),
        b"\xef\xbb\xbf" + EXAMPLE.read_bytes().replace(b"\n", b"\r\n"),
    ):
        (tmp_path / "config.toml").write_bytes(content)
        resolved.append(ramd("check", "--config", tmp_path / "config.toml", "--json").stdout)
    assert resolved[0] == resolved[1]
    assert json.loads(resolved[0])["state_dir"] == str(tmp_path / "state")
    assert not (tmp_path / "state").exists()


def test_the_examples_keys_for_a_real_robot_and_webcam_are_valid(tmp_path):
    text = EXAMPLE.read_text().replace('driver = "sim"\nworld = "demo"', "")
    for key in "driver", "link", "left_motor", "right_motor", "source", "latency_seconds", "safe":
        text = text.replace(f"# {key} = ", f"{key} = ")
    (tmp_path / "config.toml").write_text(text)
    config = load_config(tmp_path / "config.toml")
    assert (config.robot.name, config.camera.name) == ("nxt", "opencv")


@pytest.mark.parametrize("command", ["check", "run"])
def test_check_refuses_what_a_device_would_refuse_in_run(tmp_path, port, command):
    changes = {"mqtt.port": port, "pose": {"marker": "aruco:4X4_50:1", "marker_height": 0.1}}
    view = load_world("demo").camera.model_dump(include={"resolution", "floor_points"})
    changes["camera"] = {"driver": "sim"} | view
    done = ramd(command, "--config", write_config(tmp_path, changes))
    assert done.returncode == 2
    assert "config.toml: pose.marker_height: it needs the camera's own height" in done.stderr


def test_a_first_file_is_valid_and_says_that_it_awaits_a_calibration(tmp_path):
    changes = {"camera": {}, "pose": {"marker": "aruco:4X4_50:1"}, "arena": None, "task": None}
    done = ramd("check", "--config", write_config(tmp_path, changes))
    assert (done.returncode, "run `ramd calibrate`" in done.stdout) == (0, True)


def test_a_users_own_world_is_found_beside_the_configuration_and_checked(tmp_path):
    world = (BUNDLED / "demo.toml").read_text()
    path = write_config(tmp_path, {"robot": {"driver": "sim", "world": "mine.toml"}})
    (tmp_path / "mine.toml").write_text(world)
    assert load_config(path).robot.settings.world == str(tmp_path / "mine.toml")
    (tmp_path / "mine.toml").write_text(world.replace("traction = 0.6", "tracton = 0.6"))
    with pytest.raises(UserError, match=r"mine\.toml: floors\.rocks\.tracton: .* 'traction'"):
        load_config(path)


def test_the_state_folder_defaults_to_systemds_and_then_to_the_users(tmp_path, monkeypatch):
    tables = load_config(write_config(tmp_path, {"state_dir": None})).tables
    monkeypatch.setenv("STATE_DIRECTORY", "/var/lib/ramd")
    assert tables.state_folder == Path("/var/lib/ramd")
    monkeypatch.delenv("STATE_DIRECTORY")
    assert tables.state_folder.parts[-2:] == ("ramd", "rover")


@pytest.mark.parametrize(
    ("command", "unwanted"),
    [
        (["ctl", "--help"], {"numba", "cv2", "numpy"}),
        (["ctl", "status"], {"numba", "cv2", "numpy"}),
        (["check"], {"nxt", "cv2", "hypercorn"}),
    ],
)
def test_a_command_imports_only_what_it_needs(tmp_path, port, command, unwanted):
    config = write_config(tmp_path, {"mqtt.port": port})
    timed = [sys.executable, "-X", "importtime", "-m", "ramd", *command, "--config", config]
    lines = subprocess.run(timed, capture_output=True, text=True, check=False).stderr.splitlines()
    imported = {line.rpartition("|")[2].strip() for line in lines}
    assert ("typer" in imported, imported & unwanted) == (True, set())
