"""Send one request and wait for its response. This runs on asyncio, and imports little."""

import asyncio
import json
import uuid
from contextlib import suppress
from functools import partial
from typing import Any

import aiomqtt

from ramd.links.address import MqttSettings
from ramd.links.client import connect
from ramd.mqtt.wire import base_topic


class NoAnswerError(Exception):
    pass


def says_online(base: str, message: aiomqtt.Message) -> bool:
    """amqtt also hands a new client retained messages that it never subscribed to."""
    return (message.topic.value, message.payload) == (f"{base}/availability", b"online")


async def send_request(
    settings: MqttSettings, name: str, request: str, fields: dict[str, Any], seconds: float
) -> dict[str, Any]:
    base, (host, port) = base_topic(name), settings.address
    fields = {"transaction": uuid.uuid4().hex} | fields
    absent = f"no ramd named {name!r} answers at {host}:{port}; is `ramd run` running?"
    try:
        async with connect(settings) as client:
            await client.subscribe(f"{base}/availability")
            await client.subscribe(f"{base}/response/{request}", qos=1)
            send = partial(client.publish, f"{base}/request/{request}", json.dumps(fields), qos=1)
            await send()
            # Only a daemon that says it is online is worth the whole wait.
            loop = asyncio.get_running_loop()
            async with asyncio.timeout(min(seconds, 1)) as patience:
                async for message in client.messages:
                    if says_online(base, message):
                        patience.reschedule(loop.time() + seconds)
                        if not message.retain:  # It has only just come, and missed the request.
                            await send()
                    with suppress(ValueError, KeyError, TypeError):
                        response: dict[str, Any] = json.loads(message.payload)
                        if response["transaction"] == fields["transaction"]:
                            return response
    except aiomqtt.MqttError as error:
        raise NoAnswerError(f"{absent} The broker: {error}") from None
    except TimeoutError:
        pass
    raise NoAnswerError(absent)
