"""Topics under ramd/<name>/: requests to the daemon, and its events to the broker."""

import hashlib
import json
from functools import partial

import aiomqtt
import trio

from ramd.daemon.core import Daemon
from ramd.interfaces import Message
from ramd.links.connection import Connection
from ramd.messages.events import Event
from ramd.messages.requests import Answer, Clear, Code, Estop, Pause, Query, RefusalError, Stop
from ramd.messages.wire import Transaction, base_topic, decode_request, encode_answer
from ramd.mqtt.home_assistant import discovery
from ramd.mqtt.namesake import is_name_taken
from ramd.mqtt.repeats import Repeats
from ramd.world.errors import UserError

# How long a flood can plausibly hold the bulk connection behind the main one.
LONGEST_BACKLOG_SECONDS = 10


class MqttFace:
    def __init__(
        self, name: str, connection: Connection, daemon: Daemon, discovery_prefix: str | None
    ) -> None:
        self._name, self._base = name, base_topic(name)
        self._connection, self._daemon = connection, daemon
        self._repeats = Repeats()
        self._name_is_ours = False
        # Each estop comes twice: at once, and on the bulk connection in its place among the others.
        self._estops_ahead, self._estop_at = 0, 0.0
        connection.subscribe(f"{self._base}/request/estop", self._on_estop)
        connection.subscribe(f"{self._base}/request/#", self._on_request, bulk=True)
        self._prefix = discovery_prefix
        if discovery_prefix:
            status = f"{discovery_prefix}/status"
            connection.subscribe(status, self._on_home_assistant, bulk=True, optional=True)
        daemon.listen(self._on_event)

    async def run(self) -> None:
        """Stay connected. Raises `UserError` if another daemon has this name."""
        with trio.CancelScope() as scope:
            await self._daemon.parts.broker.keep_running(partial(self._session, scope))
        raise UserError(
            f"name: another ramd is already online as {self._name!r} on this broker; stop it, or "
            "give each robot its own name"
        )

    async def say_goodbye(self) -> None:
        self._publish("availability", b"offline", retain=True)
        await self._connection.wait_sent()

    async def _session(self, give_up: trio.CancelScope) -> None:
        if not self._name_is_ours and await is_name_taken(self._base, self._connection):
            give_up.cancel()
            return
        self._name_is_ours, self._estops_ahead = True, 0
        will = aiomqtt.Will(f"{self._base}/availability", b"offline", qos=1, retain=True)
        await self._connection.serve(f"ramd:{self._name}", will, self._on_connected)

    def _on_connected(self) -> None:
        self._daemon.parts.broker.clear()
        for event in self._daemon.retained_events():
            self._on_event(event)
        self._publish("availability", b"online", retain=True)
        self._announce()

    def _on_home_assistant(self, message: Message) -> None:
        if message.payload == b"online" and not message.retained:
            self._announce()

    def _announce(self) -> None:
        if self._prefix:
            topic, description = discovery(self._prefix, self._name, self._daemon.parts.web_url)
            self._connection.publish(topic, json.dumps(description).encode(), qos=1, retain=True)

    def _on_event(self, event: Event) -> None:
        self._publish(event.topic, event.model_dump_json().encode(), event.qos, event.retained)

    def _on_estop(self, message: Message) -> None:
        self._count_estop(+1, message)
        transaction = decode_request(Estop.name, message.payload, retained=False).transaction
        self._daemon.submit(Estop(), partial(self._respond, Estop.name, transaction))

    def _on_request(self, message: Message) -> None:
        name = message.topic.removeprefix(f"{self._base}/request").removeprefix("/")
        if name == Estop.name:
            self._count_estop(-1, message)
            return
        request, transaction = decode_request(name, message.payload, message.retained)
        reply = partial(self._respond, name, transaction)
        if isinstance(request, RefusalError):
            reply(request)
        elif isinstance(request, Clear) and self._estops_ahead_of(message) > 0:
            reply(RefusalError(Code.WRONG_MODE, "a later emergency stop overtook it"))
        elif transaction is None or isinstance(request, Stop | Pause | Query):
            self._daemon.submit(request, reply)
        else:
            key = name, hashlib.sha256(f"{transaction!r} {request!r}".encode()).digest()
            if settle := self._repeats.admit(key, message.received_at, reply):
                self._daemon.submit(request, settle)

    def _count_estop(self, change: int, message: Message) -> None:
        self._estops_ahead = self._estops_ahead_of(message) + change
        self._estop_at = message.received_at

    def _estops_ahead_of(self, message: Message) -> int:
        """A flooded broker may drop the second copy, so an old count lapses."""
        is_recent = message.received_at - self._estop_at < LONGEST_BACKLOG_SECONDS
        return self._estops_ahead if is_recent else 0

    def _respond(self, name: str, transaction: Transaction, answer: Answer) -> None:
        self._publish(f"response/{name}", encode_answer(answer, transaction))

    def _publish(self, topic: str, payload: bytes, qos: int = 1, retain: bool = False) -> None:
        self._connection.publish(f"{self._base}/{topic}", payload, qos=qos, retain=retain)
