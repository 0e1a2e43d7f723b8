"""One aiomqtt connection, made as the [mqtt] table says. This runs on asyncio."""

import asyncio
import socket
import ssl
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from typing import Any

import aiomqtt

from ramd.links.address import MqttSettings
from ramd.world.errors import UserError

# A broker that takes longer to acknowledge anything could not pass on an emergency stop either.
REPLY_SECONDS = 2
KEEPALIVE_SECONDS = 10


def tls_context(settings: MqttSettings) -> ssl.SSLContext | None:
    """The broker's certificate and name are always verified."""
    if not settings.uses_tls:
        return None
    key = "ca_file"
    try:
        context = ssl.create_default_context(cafile=settings.ca_file)
        if settings.cert_file:
            key = "cert_file or key_file"
            context.load_cert_chain(settings.cert_file, settings.key_file, password="")
    except OSError as error:
        raise UserError(f"mqtt.{key}: not a readable, unencrypted PEM file: {error}") from None
    return context


@asynccontextmanager
async def connect(settings: MqttSettings, **options: Any) -> AsyncIterator[aiomqtt.Client]:
    """After an exception the socket is cut without a goodbye, so the broker sends the will."""
    client = aiomqtt.Client(
        *settings.address,
        username=settings.user,
        password=settings.read_password(),
        tls_context=tls_context(settings),
        clean_session=True,
        timeout=REPLY_SECONDS,
        keepalive=KEEPALIVE_SECONDS,
        max_inflight_messages=0,  # With a limit, QoS 0 would overtake queued QoS 1 messages.
        socket_options=[(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)],
        **options,
    )
    client.pending_calls_threshold = sys.maxsize
    try:
        yield await client.__aenter__()
    except BaseException:
        _cut(client)
        raise
    await client.__aexit__(None, None, None)


def _cut(client: aiomqtt.Client) -> None:
    """aiomqtt has no public way to do this, and leaves a failed connection's socket open."""

    def ignore(future: asyncio.Future[None]) -> object:
        return future.cancelled() or future.exception()

    client._disconnected.add_done_callback(ignore)
    client._connected.add_done_callback(ignore)
    if isinstance(raw := client._client.socket(), socket.socket):
        with suppress(OSError):
            socket.socket.shutdown(raw, socket.SHUT_RDWR)
