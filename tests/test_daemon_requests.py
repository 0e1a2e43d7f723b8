"""Every mode against every request, and requests that are not what they should be."""

import pytest
import trio
import trio.lowlevel

from ramd.messages.requests import REQUESTS, Query
from ramd.world.pose import Pose
from tests.rigs.virtual import run_on_virtual_time, virtual_daemon

pytestmark = pytest.mark.trio(run=run_on_virtual_time)

# Written out from the public contract, and not taken from the daemon's own table.
CONTRACT = {
    "idle": "start queue move set_goal survey save_setup reload",
    "running": "pause stop set_goal discard",
    "resetting": "resume pause stop set_goal discard move",
    "waiting": "pause stop",
    "paused": "resume stop move set_goal survey discard",
    "halted": "clear",
}
LEADS_TO = {"start": "running", "resume": "running", "pause": "paused", "stop": "idle"}
LEADS_TO |= {"estop": "halted", "clear": "paused", "queue": "running"}
FIELDS = {"move": {"action": "left"}, "set_goal": {"x": 1, "y": 1}}
FIELDS["queue"] = {"runs": [{"episodes": 1}]}


async def enter(rig, mode):
    if mode != "idle":
        await rig.ok("start", seed=1)
        await rig.until_steps(1)
    if mode == "resetting":
        rig.puts_back = False
        await rig.until(lambda: rig.episodes)
        rig.simulation.pose = Pose(1, 0.5, 0)
    elif mode == "waiting":
        rig.tracks = False
    elif mode in {"paused", "halted"}:
        await rig.ok("pause" if mode == "paused" else "estop")
    await rig.until_mode(mode)


@pytest.mark.parametrize("name", [n for n in REQUESTS if not issubclass(REQUESTS[n], Query)])
@pytest.mark.parametrize("mode", CONTRACT)
async def test_each_mode_accepts_what_the_contract_says(rig, mode, name):
    await enter(rig, mode)
    commands = len(rig.commands)
    response = await rig.request(name, **FIELDS.get(name, {}))
    accepted = name in {"status", "estop", *CONTRACT[mode].split()}
    assert response.get("code") == (None if accepted else "wrong_mode")
    assert rig.mode == (LEADS_TO.get(name, mode) if accepted else mode)
    if rig.mode != "running":
        await trio.sleep(5)
        assert len(rig.commands) - commands == (accepted and name == "move")


@pytest.mark.parametrize(
    ("name", "payload", "code"),
    [
        ("start", b"", "malformed"),
        ("start", b"{", "malformed"),
        ("start", b"[]", "malformed"),
        ("start", b"null", "malformed"),
        ("start", b"\xff\xfe{}", "malformed"),
        ("start", b'{"label": "\\ud800"}', "malformed"),
        ("start", b'{"label": "' + b"x" * 10**6 + b'"}', "malformed"),
        ("start", b'{"settings": ' + b"[" * 30000 + b"]" * 30000 + b"}", "malformed"),
        ("start", b'{"episode": 5}', "invalid"),
        ("start", b'{"episodes": 0}', "invalid"),
        ("start", b'{"episodes": true}', "invalid"),
        ("start", b'{"seed": 1e400}', "invalid"),
        ("start", b'{"transaction": NaN}', "invalid"),
        ("start", b'{"settings": {"discount": NaN}}', "invalid"),
        ("move", b"{}", "invalid"),
        ("set_goal", b'{"x": NaN, "y": 1}', "invalid"),
        ("set_goal", b'{"x": 1, "y": Infinity}', "invalid"),
        ("set_goal", b'{"x": 1e300, "y": 1}', "invalid"),
        ("set_goal", b'{"x": 2.01, "y": 1}', "invalid"),
        ("set_goal", b'{"x": 1, "y": 1, "radius": 0}', "invalid"),
        ("set_goal", b'{"x": 1, "y": 1, "radius": 50}', "invalid"),
        ("strat", b"{}", "unknown_request"),
        ("start/now", b"{}", "unknown_request"),
    ],
    ids=lambda value: str(value)[:30],
)
async def test_a_bad_request_gets_an_error_and_moves_nothing(rig, name, payload, code):
    rig.send(f"ramd/rover/request/{name}", payload)
    await trio.sleep(10)
    assert [(r["status"], r["code"]) for r in rig.responses(name)] == [("error", code)]
    assert (rig.mode, rig.commands) == ("idle", [])


async def test_a_retained_request_is_refused_but_estop_obeys_anything(rig):
    rig.send("ramd/rover/request/start", b'{"transaction": 7}', retained=True)
    await trio.sleep(5)
    assert (rig.responses("start", 7)[0]["code"], rig.commands) == ("retained", [])
    for payload, retained in (b"", False), (b"\xff", True), (b'{"x": 1}', False):
        rig.send("ramd/rover/request/estop", payload, retained)
        await rig.until_mode("halted", 0.1)
        await rig.ok("clear")
    assert [response["status"] for response in rig.responses("estop")] == ["ok"] * 3


async def test_a_repeat_is_carried_out_once_within_a_minute(rig):
    for _ in range(2):
        rig.post("move", action="left", transaction="a")
    await trio.sleep(50)
    await rig.ok("move", action="left", transaction="a")
    assert (len(rig.commands), len(rig.responses("move", "a"))) == (1, 3)
    await rig.ok("move", action="right", transaction="a")
    await trio.sleep(15)
    await rig.ok("move", action="left", transaction="a")
    assert len(rig.commands) == 3


@pytest.mark.parametrize(
    ("name", "undo"), [("stop", "start"), ("pause", "resume"), ("estop", "clear")]
)
async def test_a_repeated_way_of_stopping_is_always_carried_out(rig, name, undo):
    await rig.ok("start")
    for _ in range(2):
        await rig.ok(name, transaction="same")
        assert rig.mode == LEADS_TO[name]
        await rig.ok(undo)


async def test_estop_overtakes_a_flood_and_voids_it(rig):
    await rig.ok("start")
    await rig.until_mid_move()
    for _ in range(1000):
        rig.post("set_goal", x=1, y=1)
    rig.post("clear")
    asked_at, codes_before_the_stop, hear = trio.current_time(), [], rig.hear

    def listen(topic, payload):
        if topic == "robots/rover/stop" and not codes_before_the_stop:
            codes_before_the_stop.extend(each["code"] for each in rig.responses("set_goal"))
        return hear(topic, payload)

    rig.hear = listen
    await rig.ok("estop")
    assert rig.stop_times[-1] == asked_at
    assert codes_before_the_stop.count("wrong_mode") <= 1  # The one that was being served.
    await trio.sleep(5)
    assert (len(rig.responses("set_goal")), len(rig.commands), rig.mode) == (1000, 1, "halted")


async def test_a_clear_that_an_estop_overtook_on_the_way_does_not_undo_it(rig):
    [express] = [route for route in rig._routes if route[0].endswith("/estop")]
    main, rig._routes = [route for route in rig._routes if route is not express], [express]
    await rig.ok("estop")
    rig._routes = main
    assert await rig.refusal("clear") == "wrong_mode"
    rig.post("estop")
    await rig.ok("clear")


@pytest.mark.parametrize("name", ["start", "move"])
@pytest.mark.parametrize("yields", range(0, 24, 2))
async def test_nothing_is_sent_after_an_estop_however_they_interleave(rig, name, yields):
    rig.post(name, **FIELDS.get(name, {}))
    for number in range(yields):
        await trio.lowlevel.checkpoint()
        if number == 6:
            rig.send("robots/rover/pose", rig.pose())
    commands = len(rig.commands)
    await rig.ok("estop")
    await trio.sleep(5)
    await rig.ok("clear")
    await trio.sleep(5)
    assert (len(rig.commands), len(rig.responses(name))) == (commands, 1)


async def test_halted_lasts_across_restarts_until_cleared(tmp_path):
    async with virtual_daemon(tmp_path) as rig:
        await rig.ok("start")
        await rig.ok("estop")
    async with virtual_daemon(tmp_path) as rig:
        assert {state["mode"] for state in rig.states} == {"halted"}
        await rig.ok("clear")
    async with virtual_daemon(tmp_path) as rig:
        assert (rig.mode, rig.commands) == ("paused", [])
