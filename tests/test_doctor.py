"""`ramd doctor`, aimed at emulators, a private bus and brokers on free ports."""

import json
import socket
from functools import partial
from types import SimpleNamespace
from unittest import mock

import pytest
import trio
from typer.testing import CliRunner

from ramd.app.demo import free_port
from ramd.cli import app
from ramd.config.loading import load_config
from ramd.doctor import examination, inventory, wheels
from ramd.journal.folder import claim
from ramd.plugin import Move, Outcome, Pose
from ramd.testing import SerialLine
from ramd_lego_ble import radio
from ramd_lego_ble.emulator import EmulatedHub
from ramd_nxt.emulator import EmulatedNxt
from ramd_vicon.emulator import EmulatedTracker, UdpStream
from tests.rigs.configs import write_config
from tests.rigs.devices import on_the_air, simulation, world
from tests.rigs.live import LiveRig, mosquitto, quick, service

SIMULATED = {
    "robot": {"driver": "sim", "speed": 20, "settle_seconds": 0},
    "pose": {"source": "sim", "speed": 20},
}
CAMERA = {
    "camera": {"driver": "sim", "resolution": [800, 600]},
    "pose": {"marker": "aruco:DICT_4X4_50:7"},
}


@pytest.fixture(autouse=True)
def no_real_devices(tmp_path, monkeypatch):
    monkeypatch.setattr(inventory, "VIDEO", tmp_path)
    monkeypatch.setattr("ramd.app.logs.configure_logs", lambda _: None)
    monkeypatch.setattr("ramd.daemon.supervisor.log", mock.Mock())


@pytest.fixture
def doctor(tmp_path, port):
    def examine(changes, moves_wheels=False):
        config, found = load_config(write_config(tmp_path, {"mqtt.port": port} | changes)), []
        trio.run(examination.examine, config, moves_wheels, found.append)
        return {part: f"{status}: {text}" for part, status, text in found}

    return examine


def statuses(found):
    return [f"{part} {verdict.partition(':')[0]}" for part, verdict in found.items()]


def test_a_half_finished_set_up_is_told_its_next_steps_and_nothing_is_created(tmp_path, port):
    changes = SIMULATED | CAMERA | {"mqtt.port": port, "arena": None, "task": None}
    done = CliRunner().invoke(app, ["doctor", "-c", str(write_config(tmp_path, changes))])
    lines = done.stdout.splitlines()
    assert [" ".join(line[:23].split()) for line in lines[:6]] == [
        "broker ok", "robot ok", "camera ok", "calibration to do", "pose unchecked", "set-up to do",
    ]  # fmt: skip
    assert ("`ramd calibrate`" in lines[3], "no [arena] or [task]" in lines[5]) == (True, True)
    assert (done.exit_code, lines[-1]) == (1, "Next, see to: calibration, set-up.")
    assert [path.name for path in tmp_path.iterdir()] == ["config.toml"]


def test_a_whole_set_up_passes_and_a_wrong_resolution_does_not(doctor):
    points = {"camera.floor_points": world("demo").camera.model_dump()["floor_points"]}
    found = doctor(SIMULATED | CAMERA | points)
    assert {verdict[:2] for verdict in found.values()} == {"ok"}
    assert "x = 0.2" in found["pose"]
    found = doctor(SIMULATED | CAMERA | points | {"camera.resolution": [1024, 768]})
    assert ("failed" in found["camera"], "800" in found["camera"]) == (True, True)


def test_an_nxt_moves_only_when_asked_and_swapped_motors_are_found(doctor):
    udp = free_port()
    pose = {"source": "vicon", "object": "rover", "sender": "127.0.0.1", "listen": "127.0.0.1"}
    with (
        SerialLine(EmulatedNxt(simulation(top_speed=0.6))) as line,
        UdpStream(EmulatedTracker(line.simulation), udp),
    ):
        robot = {"driver": "nxt", "link": line.path, "left_motor": "C", "right_motor": "B"}
        changes = {"robot": robot | {"settle_seconds": 0.05}, "pose": pose | {"port": udp}}
        line.device.millivolts = 6000
        assert "6.0 V; charge" in doctor(changes)["robot"]
        assert line.simulation.driven_seconds == 0
        found = doctor(changes, moves_wheels=True)
    assert "the right wheel went forwards" in found["left wheel"]
    assert "swap robot.left_motor" in found["right wheel"]


@pytest.mark.parametrize(
    ("left", "right", "marker_turn", "remedy"),
    [
        (0.5, 0, 0, "the left wheel went forwards"),
        (-0.5, 0, 0, "change robot.reversed for the left"),
        (0, -0.5, 0, "back to front"),
        (0.5, 0, 1.57, "sideways"),
        (0.5, 0.5, 0, "one motor"),
        (0, 0, 0, "nothing moved"),
    ],
)
def test_each_miswiring_of_the_left_wheel_is_told_apart(left, right, marker_turn, remedy):
    robot = simulation()
    seen = lambda: Pose(*robot.pose[:2], robot.pose.heading + marker_turn)  # noqa: E731
    before = seen()
    robot.make(Move("", left, right, 0.5))
    assert remedy in wheels.judge("left", Outcome.between(before, seen()))[1]


def test_the_wheels_stay_still_near_an_edge_after_an_emergency_stop_and_under_a_daemon(
    doctor, tmp_path
):
    assert statuses(doctor(SIMULATED, True))[3:5] == ["left wheel ok", "right wheel ok"]
    table = {"arena.safe": [[0, 0], [2, 0], [2, 1.5], [0, 1.5]]}
    assert "unsafe" in doctor(SIMULATED | table, True)["left wheel"]
    with claim(tmp_path / "state") as folder:
        folder.set_halted(True)
        found = doctor(SIMULATED, True)
        assert statuses(found) == ["daemon failed", "wheels failed", "set-up ok"]
    assert "emergency stop" in doctor(SIMULATED, True)["wheels"]


def test_a_missing_port_and_each_trouble_with_a_broker_have_remedies(
    doctor, tmp_path, port, needs_mosquitto
):
    with socket.create_server(("127.0.0.1", port)) as taken:
        taken.listen(0)
        found = doctor(
            SIMULATED | {"robot": {"driver": "khepera", "port": str(tmp_path / "tty")}}, True
        )
    assert "choose another mqtt.port" in found["broker"]
    assert ("ramd doctor --list" in found["robot"], "mend the robot" in found["wheels"]) == (
        True,
        True,
    )
    outside = partial(doctor, SIMULATED | {"mqtt": {"url": f"mqtt://127.0.0.1:{port}"}})
    assert "start the broker" in outside()["broker"]
    with mosquitto(tmp_path, port, "allow_anonymous false"):
        assert "check mqtt.username" in outside()["broker"]


def test_an_mqtt_robot_is_tried_by_a_move_and_a_running_daemon_is_asked(
    doctor, tmp_path, port, broker
):
    changes = {"mqtt": {}} | quick(port)
    with LiveRig(port) as rig:
        found = doctor(changes, True)
        assert statuses(found)[1:5] == [
            "robot unchecked",
            "pose ok",
            "left wheel ok",
            "right wheel ok",
        ]
        rig.tracks = False
        with service(write_config(tmp_path, changes)):
            rig.until_online()
            found = doctor(changes, True)
        assert statuses(found)[:4] == ["daemon ok", "broker ok", "robot ok", "pose failed"]
        assert ("stop the daemon" in found["wheels"], len(rig.commands)) == (True, 2)


def test_the_list_has_ports_cameras_and_hubs(tmp_path, monkeypatch):
    for index in 0, 1:
        (node := tmp_path / f"video9{index}").mkdir()
        (node / "index").write_text(f"{index}\n")
        (node / "name").write_text("Webcam\n")
    adapter = SimpleNamespace(device=__file__, description="FT232R")
    monkeypatch.setattr(inventory, "comports", lambda: [adapter])
    monkeypatch.setattr("usb.core.find", lambda **_: object())
    monkeypatch.setattr(radio, "SCAN_SECONDS", 0.5)
    with on_the_air(EmulatedHub(simulation())) as air:
        done = CliRunner().invoke(app, ["doctor", "--list", "--json"])
    assert json.loads(done.stdout) == {
        "serial ports": [f"{__file__}: FT232R"],
        "cameras": [
            "/dev/video90: Webcam; you have no access, so join the group video and log in again"
        ],
        "lego-ble": [f"a Technic hub named 'rover': address = \"{air.address}\""],
        "nxt": ['an NXT: link = "usb"'],
    }
