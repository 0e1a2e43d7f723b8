"""The live view's server: who it lets in, and what a viewer can cost."""

import http.client
import json
import socket
from contextlib import closing
from types import SimpleNamespace
from urllib.parse import urlsplit

import numpy as np
import pytest
import trio
from starlette.requests import HTTPConnection

from ramd.app.wiring import make_setup
from ramd.config.loading import load_config
from ramd.config.web import WebTable
from ramd.messages.events import PoseEvent
from ramd.web.door import open_door
from ramd.web.feed import MOST_BEHIND, Feed
from ramd.web.guard import Guard
from ramd.web.picture import footprint
from ramd.world.errors import UserError
from ramd.world.view import FloorView
from tests.rigs.configs import write_config
from tests.rigs.live import LiveRig, quick, service
from tests.rigs.virtual import run_on_virtual_time

TOKEN = "0123456789abcdef"
UPGRADE = {
    "Connection": "Upgrade",
    "Upgrade": "websocket",
    "Sec-WebSocket-Version": "13",
    "Sec-WebSocket-Key": "AAAAAAAAAAAAAAAAAAAAAA==",
}


@pytest.mark.usefixtures("broker")
def test_with_its_port_taken_it_moves_and_serves_only_its_own_page(tmp_path, port):
    def visit(path, body=None, **headers):
        with closing(http.client.HTTPConnection(own, timeout=100)) as link:
            link.request("GET" if body is None else "POST", path, body, headers)
            response = link.getresponse()
            return response.status, response.read(), response.headers

    log = tmp_path / "ramd.log"
    with socket.create_server(("127.0.0.1", 0)) as squatter, LiveRig(port) as rig:
        taken = squatter.getsockname()[1]
        config = write_config(tmp_path, quick(port, web={"port": taken}))
        with service(config, PYTHONVERBOSE="1") as daemon:
            rig.until_online()
            own = urlsplit(rig.web_url).netloc
            assert f"web.port {taken} is taken" in log.read_text()
            assert "import 'hypercorn'" not in log.read_text()

            status, _, headers = visit("/")
            assert "import 'hypercorn'" in log.read_text()
            assert status == 200
            assert "frame-ancestors 'none'" in headers["content-security-policy"]
            for foreign in {"Origin": f"http://127.0.0.1:{taken}"}, {"Host": "other.example"}:
                assert visit("/api/request/start", "{}", **foreign)[0] == 403
                assert visit("/api/events", **UPGRADE, **foreign)[0] == 403
            assert visit("/api/events", **UPGRADE)[0] == 101
            assert visit("/api/request/start")[0] in (404, 405)
            assert visit("/api/request/start?robot=other", "{}")[0] == 400
            assert (visit("/api/runs/1.csv")[0], visit("/api/picture.jpg")[0]) == (404, 204)
            assert (rig.ok("status")["mode"], rig.commands) == ("idle", [])

            for name, fields in ("pause", {}), ("move", {"action": "up"}), ("start", {"x": 1}):
                over_mqtt = rig.request(name, **fields)
                body = json.dumps(fields | {"transaction": over_mqtt["transaction"]})
                assert json.loads(visit(f"/api/request/{name}", body)[1]) == over_mqtt
            assert b"malformed" in visit("/api/request/start", "{}" + " " * 70_000)[1]
            assert visit("/api/request/estop", "anything")[0] == 200
            rig.until_mode("halted")

            with closing(http.client.HTTPConnection(own)) as watcher:
                watcher.request("GET", "/api/events", headers=UPGRADE)
                assert watcher.getresponse().status == 101
                daemon.terminate()
                assert daemon.wait(100) == 0
    assert "Traceback" not in log.read_text()


@pytest.mark.parametrize(
    ("token", "query", "headers", "status"),
    [
        (None, "", {"host": "localhost:9", "origin": "http://localhost:9"}, None),
        (None, "", {"host": "[::1]:8750"}, None),
        (None, "", {"host": "192.0.2.1:8750"}, 403),
        (None, "", {"host": "127.0.0.1.other.example"}, 403),
        (None, "", {"host": "[bad"}, 403),
        (None, "", {}, 403),
        (None, "", {"host": "localhost", "origin": "null"}, 403),
        (None, "", {"host": "localhost", "sec-fetch-site": "same-site"}, 403),
        (TOKEN, "", {"host": "192.0.2.1"}, 401),
        (TOKEN, "token=%C3%A9", {"host": "localhost"}, 401),
        (TOKEN, f"token={TOKEN}", {"host": "192.0.2.1"}, None),
        (TOKEN, f"token={TOKEN}", {"host": "other.example"}, 403),
        (TOKEN, f"token={TOKEN}", {"host": "lab.example", "origin": "https://lab.example"}, None),
        (TOKEN, "", {"host": "lab.example", "authorization": f"Bearer {TOKEN}"}, None),
    ],
)
def test_the_guard_wants_our_host_our_origin_and_the_token(token, query, headers, status):
    raw = [(name.encode(), value.encode()) for name, value in headers.items()]
    scope = {"type": "http", "path": "/api/x", "headers": raw, "query_string": query.encode()}
    refusal = Guard(None, token, ["lab.example"])._refusal(HTTPConnection(scope))
    assert (refusal and refusal.status_code) == status


@pytest.mark.parametrize(
    ("table", "complaint"),
    [
        ({"listen": "0.0.0.0"}, "web: to serve beyond loopback, set token"),
        ({"hosts": ["lab.example"]}, "web: to serve beyond loopback, set token"),
        ({"listen": "::", "token": "short"}, "web.token: should be 16"),
        ({"listen": "::", "token_file": "empty"}, "web.token_file: should be 16"),
        ({"token_file": "absent"}, "web.token_file: cannot read"),
    ],
)
def test_beyond_loopback_it_needs_a_real_token(tmp_path, table, complaint):
    (tmp_path / "empty").touch()
    with pytest.raises(UserError, match=complaint):
        make_setup(load_config(write_config(tmp_path, {"web": table})))


def test_the_token_is_read_as_editors_save_it_and_is_never_recorded(tmp_path):
    (path := tmp_path / "token").write_text(f"{TOKEN}\r\n", "utf-8-sig")
    assert WebTable(token_file=path).read_token() == TOKEN
    assert TOKEN not in str(load_config(write_config(tmp_path, {"web.token": TOKEN})).resolved())


def test_with_no_port_left_there_is_no_page_and_no_error(monkeypatch):
    monkeypatch.setattr("ramd.web.door.PORTS_TRIED", 1)
    with (
        open_door(WebTable(port=0)) as first,
        open_door(WebTable(port=first.listener.getsockname()[1])) as second,
    ):
        assert second is None


@pytest.mark.trio(run=run_on_virtual_time)
async def test_a_viewer_that_never_reads_is_dropped_while_the_run_goes_on(rig):
    async def hang(*_):
        await trio.sleep_forever()

    state, done = rig.daemon.parts.state, trio.lowlevel.checkpoint
    dead = SimpleNamespace(accept=done, receive=hang, send_json=hang)
    listeners = len(state.listeners)
    async with trio.open_nursery() as nursery:
        nursery.start_soon(Feed(rig.daemon, {}).serve, dead)
        await rig.ok("start")
        await rig.until_steps(3)
        assert len(state.listeners) == listeners + 1
        for _ in range(MOST_BEHIND):
            state.emit(PoseEvent(x=0, y=0, heading_deg=0))
    assert len(state.listeners) == listeners


def test_a_camera_that_sees_the_horizon_shows_only_the_floor_near_it():
    pixels, floor = [(0, 479), (639, 479), (400, 250), (240, 250)], [(0, 0), (1, 0), (1, 2), (0, 2)]
    outline = footprint(FloorView.through(pixels, floor, (640, 480)))
    assert outline[:, 1].min() == pytest.approx(0, abs=1e-6)
    assert 2 < np.abs(outline).max() < 10
