"""The live view's routes. Requests are decoded, judged and answered as they are over MQTT."""

import logging
import os
import subprocess
import sys
from collections.abc import AsyncIterator
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, cast

import hypercorn.trio
import trio
from hypercorn.typing import ASGIFramework
from starlette.applications import Starlette
from starlette.requests import ClientDisconnect, Request
from starlette.responses import PlainTextResponse, Response, StreamingResponse
from starlette.routing import Mount, Route, WebSocketRoute
from starlette.staticfiles import StaticFiles
from starlette.types import Receive, Scope, Send

from ramd.daemon.core import Daemon
from ramd.links.blocking import in_thread
from ramd.messages import requests
from ramd.messages.requests import Answer, Code, RefusalError
from ramd.messages.wire import MOST_REQUEST_BYTES, decode_request, encode_answer
from ramd.registry import AGENTS
from ramd.web.feed import Feed
from ramd.web.guard import API, Guard
from ramd.world.errors import UserError

if TYPE_CHECKING:
    from ramd.daemon.capture import Capture
    from ramd.web.door import Door
    from ramd.web.picture import Picture

MOST_EXPORTS, STALLED_SECONDS = 2, 60
FILL_SECONDS = 0.005  # For the pipe to fill: each chunk costs the daemon the same, however small.


async def serve(door: "Door", name: str, daemon: Daemon) -> None:
    capture = daemon.parts.capture
    picture = await in_thread(_picture_of, capture) if capture else None
    face = _Face(name, daemon, picture)
    hello = {"name": name, "picture": picture and picture.placement, "agents": AGENTS.names()}
    feed = Feed(daemon, hello)
    routes = [
        Route(API + "request/{name}", face.request, methods=["POST"]),
        WebSocketRoute(API + "events", feed.serve),
        Route(API + "picture.jpg", face.picture),
        Route(API + "runs/{run:int}.csv", face.export),
        Mount("/", StaticFiles(directory=Path(__file__).with_name("static"), html=True)),
    ]
    app = Guard(Starlette(routes=routes), door.token, door.table.hosts)
    config = hypercorn.Config.from_mapping(
        bind=f"fd://{os.dup(door.listener.fileno())}",
        errorlog=logging.getLogger("hypercorn"),
        graceful_timeout=0,
        websocket_max_message_size=1024,
    )
    await hypercorn.trio.serve(cast(ASGIFramework, app), config)


def _picture_of(capture: "Capture") -> "Picture | None":
    from ramd.web.picture import Picture  # Without a camera, OpenCV is never needed.

    with suppress(UserError):  # It has not been calibrated yet.
        return Picture(capture)
    return None


class _Face:
    def __init__(self, name: str, daemon: Daemon, picture: "Picture | None") -> None:
        self._name, self._daemon, self._picture = name, daemon, picture
        self._exports = trio.Semaphore(MOST_EXPORTS)

    async def request(self, visit: Request) -> Response:
        name = visit.path_params["name"]
        request, transaction = decode_request(name, await _body(visit), retained=False)
        answer: Answer
        if name == requests.Estop.name:  # Whatever its payload, and whichever robot was meant.
            request = requests.Estop()
        elif visit.query_params.get("robot", self._name) != self._name:
            request = RefusalError(Code.INVALID, f"this address now belongs to {self._name}")
        if isinstance(request, RefusalError):
            answer = request
        else:
            answer = await self._daemon.answer(request)
        status = 400 if isinstance(answer, RefusalError) else 200
        return Response(encode_answer(answer, transaction), status, media_type="application/json")

    async def picture(self, _: Request) -> Response:
        jpeg = self._picture and await self._picture.next_jpeg()
        return Response(jpeg, media_type="image/jpeg") if jpeg else Response(status_code=204)

    async def export(self, visit: Request) -> Response:
        run = visit.path_params["run"]
        if not 0 < run < 2**63 or isinstance(
            await self._daemon.answer(requests.History(run=run)), RefusalError
        ):
            return PlainTextResponse(f"There is no run {run}.", 404)
        return _Export(self._daemon.parts.storage.folder.path, run, self._exports)


class _Export(StreamingResponse):
    """`ramd export` in a process of its own: a long run would hold the GIL for many seconds."""

    def __init__(self, folder: Path, run: int, turn: trio.Semaphore) -> None:
        saving = {"Content-Disposition": f'attachment; filename="run-{run}.csv"'}
        super().__init__(self._chunks(), headers=saving, media_type="text/csv")
        export = ["export", "--results", str(folder), "--run", str(run)]
        self._command, self._turn = ["nice", sys.executable, "-Pm", "ramd", *export], turn
        self._patience = trio.CancelScope()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async with self._turn:
            self._process = await trio.lowlevel.open_process(self._command, stdout=subprocess.PIPE)
            try:
                with self._patience:
                    await super().__call__(scope, receive, send)
            finally:
                self._process.kill()
                with trio.CancelScope(shield=True):
                    await self._process.wait()

    async def _chunks(self) -> AsyncIterator[bytes]:
        assert self._process.stdout is not None
        async for chunk in self._process.stdout:
            self._patience.deadline = trio.current_time() + STALLED_SECONDS
            yield bytes(chunk)
            await trio.sleep(FILL_SECONDS)
        if await self._process.wait():  # The download must fail, and not look whole.
            raise RuntimeError("the export failed")


async def _body(visit: Request) -> bytes:
    """Enough of it to tell that it is too long. One that was cut off counts as empty."""
    body = b""
    with suppress(ClientDisconnect):
        async for chunk in visit.stream():
            if len(body := body + chunk) > MOST_REQUEST_BYTES:
                break
        return body
    return b""
