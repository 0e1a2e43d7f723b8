"""`ramd init`."""

import itertools
import re

import pytest
from typer.testing import CliRunner

from ramd.app.wiring import make_setup
from ramd.cli import app
from ramd.config.loading import load_config
from ramd.config.starter import ROBOTS
from ramd.registry import ROBOTS as DRIVERS
from ramd.world.errors import UserError

HUB = "90:84:2B:01:02:03"
CAMERAS = ["0", "/dev/video2", "rtsp://me:secret@camera.example/1", "mqtt", "vicon"]


def init(path, *flags, answers=None):
    arguments = ["init", "--config", str(path), *flags]
    return CliRunner().invoke(app, arguments, input=answers, catch_exceptions=False)


def test_it_offers_every_driver_that_is_shipped():
    assert sorted(ROBOTS) == DRIVERS.names()


@pytest.mark.parametrize("robot", sorted(ROBOTS.keys() - {"sim"}))
def test_every_combination_is_valid_and_its_next_commands_exist(tmp_path, robot):
    commands = {command.callback.__name__ for command in app.registered_commands}
    for number, (camera, table) in enumerate(itertools.product(CAMERAS, ["", "1.6x0.8"])):
        flags = ["--robot", robot, "--camera", camera, "--table", table]
        flags += ["--vicon-sender", "192.0.2.1", *(["--link", HUB] if robot == "lego-ble" else [])]
        printed = init(path := tmp_path / f"{number}.toml", *flags).output
        config = load_config(path)
        arena = make_setup(config).arena
        assert (config.robot.name, config.lacks is None) == (robot, False)
        following = re.findall(r"^  ramd (\w+)", printed, re.MULTILINE)
        assert set(following) <= commands
        assert following[0] == ("marker" if config.camera else "doctor")
        assert "secret" not in camera or path.stat().st_mode & 0o077 == 0
        assert (arena is not None) == bool(table)
        if table:
            (left, bottom), _, (right, top), _ = arena.safe
            assert (right - left <= 1.6, top - bottom <= 0.8) == (True, True)
            assert arena.may_move_from(arena.bounds.left + 1e-3, arena.bounds.top - 1e-3)


def test_the_simulated_robot_is_ready_to_start(tmp_path):
    init(path := tmp_path / "new" / "config.toml", "--robot", "sim")
    assert make_setup(load_config(path)).notes == []


def test_questions_give_the_same_file_as_flags(tmp_path):
    answers = f"LEGO-BLE\n {HUB}\n2\n\n1.6 m \N{MULTIPLICATION SIGN} .8 m\n"
    init(asked := tmp_path / "a.toml", answers=answers)
    flags = "--robot", "lego-ble", "--link", HUB, "--camera", "2", "--table", "1.6x0.8"
    init(told := tmp_path / "b.toml", *flags)
    assert asked.read_text() == told.read_text()


def test_what_is_typed_stays_text(tmp_path):
    init(path := tmp_path / "config.toml", "--robot", "rcx", "--link", link := 'C:\\"\n[web]')
    assert load_config(path).robot.settings.port == link


@pytest.mark.parametrize(
    ("flags", "complaint"),
    [
        ("--robot nxtt", "did you mean 'nxt'"),
        ("--robot lego-ble", "--link: missing.*doctor --list"),
        ("--robot nxt --link COM3", "robot.link: should be"),
        ("--robot nxt --camera vicon", "--vicon-sender: missing"),
        ("--robot nxt --table 160x80", "--table.*in metres"),
        ("--robot nxt --table 1,6x0,8", "--table.*as 1.6x0.8"),
        ("--robot nxt --table 1x0.4", "needs at least 0.65 m"),
        ("--robot nxt --name a/b", "name: should be"),
        ("--robot sim --table 2x2", "its own world"),
    ],
)
def test_a_mistake_is_named_and_nothing_is_written(tmp_path, flags, complaint):
    with pytest.raises(UserError, match=complaint):
        init(tmp_path / "config.toml", *flags.split())
    assert list(tmp_path.iterdir()) == []


def test_it_never_overwrites(tmp_path):
    (path := tmp_path / "config.toml").write_text("mine")
    with pytest.raises(UserError, match="already exists"):
        init(path, "--robot", "sim")
    assert path.read_text() == "mine"
