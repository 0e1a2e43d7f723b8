"""Find out whether another daemon already answers to our name."""

import asyncio
from contextlib import suppress

import aiomqtt

from ramd.links.client import connect
from ramd.links.connection import Connection
from ramd.mqtt.client import says_online

LISTEN_SECONDS = 2  # Several of a live daemon's health reports.


async def is_name_taken(base: str, connection: Connection) -> bool:
    """A retained `online` may be left over from a power cut, so listen for a heartbeat too.

    This uses a connection of its own, without a will: ours would mark the other daemon offline.
    """

    async def listen() -> bool:
        async with connect(connection.settings) as client:
            await client.subscribe(f"{base}/availability")
            # By the time that this second one is acknowledged, the first one's message is here.
            await client.subscribe(f"{base}/health")
            kept = [await anext(client.messages) for _ in range(len(client.messages))]
            if any(says_online(base, message) for message in kept):
                with suppress(TimeoutError):
                    async with asyncio.timeout(LISTEN_SECONDS):
                        async for message in client.messages:
                            if not message.retain:
                                return message.payload != b"offline"
        return False

    try:
        return await connection.bridge.run(listen)
    except aiomqtt.MqttError as error:
        raise connection.fault(error) from None
