"""The daemon's link to its broker, as a `Bus` on trio.

It holds two connections. A broker queues messages for each client, so a flood of requests would
hold up whatever came the same way. Such topics are read on a bulk connection, which leaves the
main one free for the emergency stop, the devices, and all that is sent.
"""

import asyncio
import secrets
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache, partial
from typing import NamedTuple

import aiomqtt
import structlog
import trio
from paho.mqtt.client import topic_matches_sub

from ramd.interfaces import DeviceError, Message
from ramd.links.address import MqttSettings
from ramd.links.bridge import Bridge
from ramd.links.client import connect
from ramd.world.errors import ungrouped

log = structlog.get_logger()

# Reading waits for trio, so that a flood stays in the broker. Let in, its answers would pile up
# ahead of a robot's stop. The wait is limited, since others share the asyncio thread.
MOST_UNDELIVERED, LONGEST_WAIT_SECONDS = 4, 0.1

Handler = Callable[[Message], None]
_Routes = list[tuple[str, Handler]]
_Will = aiomqtt.Will | None
_matches = lru_cache(256)(topic_matches_sub)  # It builds a tree for each call.


class _Outgoing(NamedTuple):
    topic: str
    payload: bytes
    qos: int
    retain: bool


class Connection:
    def __init__(self, settings: MqttSettings, bridge: Bridge) -> None:
        self.settings, self.bridge = settings, bridge
        self._routes: _Routes = []
        self._bulk_routes: _Routes = []
        self._needed: set[str] = set()
        # Each connection has its own outbox, so nothing is ever sent late over the next one.
        self._outbox: asyncio.Queue[_Outgoing] | None = None

    def subscribe(
        self, topic: str, handle: Handler, *, bulk: bool = False, optional: bool = False
    ) -> None:
        """If the broker refuses a topic that is not `optional`, the connection fails."""
        (self._bulk_routes if bulk else self._routes).append((topic, handle))
        if not optional:
            self._needed.add(topic)

    def publish(self, topic: str, payload: bytes, *, qos: int = 0, retain: bool = False) -> bool:
        if self._outbox is not None:
            self.bridge.to_asyncio(self._outbox.put_nowait, _Outgoing(topic, payload, qos, retain))
        return self._outbox is not None

    async def wait_sent(self) -> None:
        if self._outbox is not None:
            await self.bridge.run(self._outbox.join)

    async def serve(self, client_id: str, will: _Will, on_ready: Callable[[], None]) -> None:
        """Connect, subscribe, call `on_ready`, and carry messages until a `DeviceError`."""
        if self.settings.url is None:
            # amqtt drops a client's subscriptions, and does not tell it, when anyone at all
            # connects with its id. Elsewhere a fixed id ends the session that a power cut left.
            client_id += f":{secrets.token_hex(8)}"
        try:
            with ungrouped(aiomqtt.MqttError):
                await self.bridge.run(partial(self._carry, client_id, will, on_ready))
        except aiomqtt.MqttError as error:
            raise self.fault(error) from None
        finally:
            self._outbox = None

    def fault(self, cause: BaseException) -> DeviceError:
        host, port = self.settings.address
        return DeviceError(f"no connection to {host}:{port}: {cause}")

    async def _carry(self, name: str, will: _Will, on_ready: Callable[[], None]) -> None:
        outbox: asyncio.Queue[_Outgoing] = asyncio.Queue()

        join, inbox = partial(connect, self.settings), self._inbox
        async with (
            join(identifier=name, queue_type=inbox(self._routes), will=will) as main,
            join(identifier=f"{name}:bulk", queue_type=inbox(self._bulk_routes)) as bulk,
            asyncio.TaskGroup() as tasks,
        ):
            # Retained requests arrive as soon as we subscribe, and each needs an answer.
            self.bridge.to_trio(setattr, self, "_outbox", outbox)
            for client, routes in (main, self._routes), (bulk, self._bulk_routes):
                tasks.create_task(_wait_disconnected(client))
                for topic in dict(routes):
                    if await _is_refused(client, topic) and topic in self._needed:
                        raise aiomqtt.MqttError(f"it does not allow reading {topic}")
            self.bridge.to_trio(on_ready)
            while True:
                tasks.create_task(_send(main, await outbox.get(), outbox))

    def _inbox(self, routes: _Routes) -> type[asyncio.Queue[aiomqtt.Message]]:
        """A queue that holds nothing: aiomqtt's own is drained more slowly than it can fill."""
        to_trio, room = self.bridge.to_trio, threading.BoundedSemaphore(MOST_UNDELIVERED)

        def deliver(item: aiomqtt.Message) -> None:
            _deliver(routes, item)
            with suppress(ValueError):  # Its wait ran out.
                room.release()

        class Inbox(asyncio.Queue[aiomqtt.Message]):
            def put_nowait(self, item: aiomqtt.Message) -> None:
                to_trio(deliver, item)
                room.acquire(timeout=LONGEST_WAIT_SECONDS)

        return Inbox


def _deliver(routes: _Routes, received: aiomqtt.Message) -> None:
    topic = received.topic.value
    message = Message(topic, received.payload, bool(received.retain), trio.current_time())
    for pattern, handle in routes:
        if _matches(pattern, topic):
            try:
                handle(message)
            except Exception:
                log.exception("a message could not be handled", topic=topic)


async def _is_refused(client: aiomqtt.Client, topic: str) -> bool:
    return any(code.is_failure for code in await client.subscribe(topic, qos=1))  # type: ignore[union-attr]


async def _wait_disconnected(client: aiomqtt.Client) -> None:
    await anext(client.messages)


async def _send(client: aiomqtt.Client, message: _Outgoing, box: asyncio.Queue[_Outgoing]) -> None:
    with suppress(ValueError):  # The answer to a request whose topic was as long as MQTT allows.
        await client.publish(*message)
    box.task_done()
