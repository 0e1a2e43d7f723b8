"""A half-finished configuration, and finishing it with `save_setup`."""

import tomllib

import pytest

from ramd.files.editing import edit_toml
from tests.rigs.configs import BASE, write_config
from tests.rigs.puppet import DAEMON
from tests.rigs.virtual import run_on_virtual_time, virtual_daemon

on_virtual_time = pytest.mark.trio(run=run_on_virtual_time)
BARE = {"arena": None, "task": None}
DRAWN = BASE["arena"] | BASE["task"]
TYPED = """\
# Our lab.
[arena]  # the mat
boundary = [
  [0, 0],    # by the door
  [2, 0],
  [2, 1.5],  # by the window
]
safe = [[0, 0], [3, 0], [3, 3]]

# Where to go.
[task]
goal = { x = 1, y = 1, radius = 0.10 }  # the red cup
max_steps = 50

[task.start]
x = 0.2  # the tape
y = 0.1
"""


@on_virtual_time
async def test_with_no_arena_it_moves_once_refuses_to_start_and_is_set_up_by_requests(tmp_path):
    async with virtual_daemon(tmp_path, BARE) as rig:
        assert "no [arena] or [task] yet" in rig.state["reason"]
        for name, fields in ("start", {}), ("survey", {}), ("set_goal", {"x": 1, "y": 1}):
            assert await rig.refusal(name, **fields) == "not_set_up"
        await rig.ok("move", action="left")

        await rig.ok("save_setup", **BASE["arena"])
        await rig.ok("reload")
        assert "no [task] yet" in rig.state["reason"]
        before = (tmp_path / "config.toml").read_text()
        outside = await rig.request("save_setup", **BASE["task"] | {"goal": {"x": 9, "y": 9}})
        assert outside["error"].startswith("task.goal: (9, 9) is outside the arena")
        assert [path.read_text() for path in tmp_path.glob("*config.toml*")] == [before]

        await rig.ok("save_setup", **BASE["task"])
        assert await rig.refusal("start") == "not_set_up"
        await rig.ok("reload")
        info = rig.heard[f"{DAEMON}/info"][-1]
        assert (info["task"]["goal"]["x"], info["notes"], rig.state["reason"]) == (1.75, [], None)
        await rig.ok("start")
        await rig.until_steps(1)
        assert await rig.refusal("save_setup", **DRAWN) == "wrong_mode"


@on_virtual_time
async def test_a_table_alone_already_guards_single_moves(tmp_path):
    changes = {"task": None, "arena.safe": BASE["arena"]["boundary"]}
    async with virtual_daemon(tmp_path, changes) as rig:
        assert await rig.refusal("move", action="forward") == "unsafe"
        await rig.ok("save_setup", safe=[])
        await rig.ok("reload")
        await rig.ok("move", action="forward")


@on_virtual_time
async def test_an_unfinished_run_waits_for_its_arena_to_come_back(tmp_path):
    async with virtual_daemon(tmp_path) as rig:
        await rig.ok("start")
        await rig.until_steps(2)
    async with virtual_daemon(tmp_path, BARE) as rig:
        assert rig.mode == "idle"
        write_config(tmp_path)
        await rig.ok("reload")
        assert (rig.mode, rig.state["step"], rig.commands) == ("paused", 2, [])


@on_virtual_time
async def test_a_file_that_cannot_be_written_is_said_to_be_so(rig, monkeypatch):
    def refuse(**_):
        raise OSError(30, "Read-only file system")

    monkeypatch.setattr("tempfile.mkstemp", refuse)
    response = await rig.request("save_setup", **DRAWN)
    assert (response["code"], "Read-only file system" in response["error"]) == ("storage", True)


@pytest.mark.parametrize(("encoding", "newline"), [("utf-8", "\n"), ("utf-8-sig", "\r\n")])
def test_saving_changes_only_the_values_that_differ(tmp_path, encoding, newline):
    (real := tmp_path / "real.toml").write_text(TYPED, encoding, newline=newline)
    real.chmod(0o640)
    (link := tmp_path / "config.toml").symlink_to(real)
    arena = {"boundary": [[0.0, 0.0], [2.5, 0.0], [2.0, 1.5]], "safe": None}
    task = {"goal": {"x": 1.5, "y": 1.0, "radius": 0.1}, "start": {"x": 0.3, "y": 0.1}}
    edit_toml(link, {"arena": arena, "task": task}, lambda _: None)
    wanted = TYPED.replace("[2, 0]", "[2.5, 0]").replace("safe = [[0, 0], [3, 0], [3, 3]]\n", "")
    wanted = wanted.replace("x = 1,", "x = 1.5,").replace("x = 0.2", "x = 0.3")
    assert real.read_bytes() == wanted.replace("\n", newline).encode(encoding)
    assert (link.is_symlink(), real.stat().st_mode & 0o777) == (True, 0o640)


@pytest.mark.parametrize(
    "text",
    [
        TYPED,
        "",
        "name = 'a'  # no final newline",
        "arena = { boundary = [[0, 0], [1, 0], [1, 1], [0, 1], [0, 0.5]] }\ntask = { start.x = 1 }",
        "arena.boundary = []\ntask.start.x = 1\nname = 'a'\ntask.goal.x = 2\n[robot]\n",
        "[task.start]\nx = 1\n[robot]\n[task.goal]\nx = 2\n",
        "[task.start]\nx = 1\n[robot]\n[task]\nmax_steps = 5\n",
    ],
)
def test_saving_works_however_the_tables_are_spelled(tmp_path, text):
    (path := tmp_path / "config.toml").write_text(text)
    arena = BASE["arena"] | {"holes": [[[1.0, 1.0], [1.1, 1.0], [1.0, 1.1]]]}
    edit_toml(path, {"arena": arena, "task": BASE["task"]}, lambda _: None)
    wanted = tomllib.loads(text)
    wanted["arena"] = wanted.get("arena", {}) | arena
    wanted["task"] = wanted.get("task", {}) | BASE["task"]
    assert tomllib.loads(path.read_text()) == wanted
