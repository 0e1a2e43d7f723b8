"""Events for each viewer, over a WebSocket. The daemon only appends them to a list."""

import json
from collections.abc import Iterable, Mapping
from contextlib import suppress

import trio
from starlette.websockets import WebSocket, WebSocketDisconnect

from ramd.daemon.core import Daemon
from ramd.messages.events import Event
from ramd.messages.requests import Estop

MOST_VIEWERS, MOST_BEHIND = 100, 2000
# Events come as a step ends. By this much later, the next command has long been sent.
GATHER_SECONDS = 0.04


class _Viewer:
    def __init__(self, first: Iterable[Event]) -> None:
        self.unsent, self.has_news = list(first), trio.Event()
        self.scope = trio.CancelScope()

    def hear(self, event: Event) -> None:
        self.unsent.append(event)
        self.has_news.set()
        if len(self.unsent) > MOST_BEHIND:  # If it is alive, it will connect again and catch up.
            self.scope.cancel()

    def take(self) -> str:
        events, self.unsent, self.has_news = self.unsent, [], trio.Event()
        return f"[{','.join(f'[{json.dumps(e.topic)},{e.model_dump_json()}]' for e in events)}]"


class Feed:
    def __init__(self, daemon: Daemon, hello: Mapping[str, object]) -> None:
        self._daemon, self._hello = daemon, hello
        self._viewers = 0

    async def serve(self, socket: WebSocket) -> None:
        """Each message is a list of [topic, payload]. The first is `hello`.

        Any message from the viewer is an emergency stop. A browser makes only six requests at a
        time to one server, so a posted one may have to wait.
        """
        if self._viewers >= MOST_VIEWERS:
            return await socket.close()
        viewer, listeners = (
            _Viewer(self._daemon.retained_events()),
            self._daemon.parts.state.listeners,
        )
        listeners.append(viewer.hear)
        self._viewers += 1
        try:
            await socket.accept()
            with viewer.scope:
                async with trio.open_nursery() as nursery:
                    nursery.start_soon(self._tell, socket, viewer)
                    while (await socket.receive())["type"] != "websocket.disconnect":
                        self._daemon.submit(Estop(), lambda _: None)
                    viewer.scope.cancel()
        finally:
            listeners.remove(viewer.hear)
            self._viewers -= 1

    async def _tell(self, socket: WebSocket, viewer: _Viewer) -> None:
        with suppress(WebSocketDisconnect):
            await socket.send_json([["hello", self._hello]])
            while True:
                await socket.send_text(viewer.take())
                await viewer.has_news.wait()
                await trio.sleep(GATHER_SECONDS)
