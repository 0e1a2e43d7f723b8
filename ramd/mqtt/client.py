"""Send one request, or follow the events. This runs on asyncio, and imports little."""

import asyncio
import json
import uuid
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from functools import partial
from typing import Any, TypeVar

import aiomqtt
from pydantic import ValidationError

from ramd.links.address import MqttSettings
from ramd.links.client import connect
from ramd.messages.events import EpisodeEvent, Event, HealthEvent, StateEvent, StepEvent
from ramd.messages.wire import base_topic

T = TypeVar("T")

ABSENT_AFTER_SECONDS = 1


class NoAnswerError(Exception):
    pass


def says_online(base: str, message: aiomqtt.Message) -> bool:
    """amqtt also hands a new client retained messages that it never subscribed to."""
    return (message.topic.value, message.payload) == (f"{base}/availability", b"online")


@asynccontextmanager
async def _reaching(settings: MqttSettings, name: str) -> AsyncIterator[aiomqtt.Client]:
    """A client that hears the daemon's availability. A time-out within means that it is away."""
    host, port = settings.address
    absent = f"no ramd named {name!r} answers at {host}:{port}; is `ramd run` running?"
    try:
        async with connect(settings) as client:
            await client.subscribe(f"{base_topic(name)}/availability")
            yield client
    except aiomqtt.MqttError as error:
        raise NoAnswerError(f"{absent} The broker: {error}") from None
    except TimeoutError:
        raise NoAnswerError(absent) from None


async def send_request(
    settings: MqttSettings, name: str, request: str, fields: dict[str, Any], seconds: float
) -> dict[str, Any]:
    base, fields = base_topic(name), {"transaction": uuid.uuid4().hex} | fields
    async with _reaching(settings, name) as client:
        await client.subscribe(f"{base}/response/{request}", qos=1)
        send = partial(client.publish, f"{base}/request/{request}", json.dumps(fields), qos=1)
        await send()
        # Only a daemon that says it is online is worth the whole wait.
        loop, has_been_online = asyncio.get_running_loop(), False
        async with asyncio.timeout(min(seconds, ABSENT_AFTER_SECONDS)) as patience:
            while True:
                message = await anext(client.messages)
                # Only the first time: one that has restarted may have carried it out already.
                if says_online(base, message) and not has_been_online:
                    has_been_online = True
                    patience.reschedule(loop.time() + seconds)
                    if not message.retain:  # It has only just come, and missed the request.
                        await send()
                with suppress(ValueError, KeyError, TypeError):
                    response: dict[str, Any] = json.loads(message.payload)
                    if response["transaction"] == fields["transaction"]:
                        return response


async def follow(
    settings: MqttSettings, name: str, seconds: float, hear: Callable[[Event], T | None]
) -> T:
    """Pass on events until `hear` gives a result. The daemon may be silent for `seconds`."""
    base, loop = base_topic(name), asyncio.get_running_loop()
    kinds: list[type[Event]] = [StateEvent, StepEvent, EpisodeEvent, HealthEvent]
    wanted = {f"{base}/{kind.topic}": kind for kind in kinds}
    async with (
        _reaching(settings, name) as client,
        asyncio.timeout(ABSENT_AFTER_SECONDS) as patience,
    ):
        # Retained events outlast their daemon, so read none until it is known to be there.
        while not says_online(base, await anext(client.messages)):
            pass
        patience.reschedule(loop.time() + seconds)
        await client.subscribe([(topic, 1) for topic in wanted])
        while True:
            message = await anext(client.messages)
            if (message.topic.value, message.payload) == (f"{base}/availability", b"offline"):
                raise NoAnswerError(f"{name} has gone offline")
            if kind := wanted.get(message.topic.value):
                patience.reschedule(loop.time() + seconds)
                with suppress(ValidationError):
                    if (result := hear(kind.model_validate_json(message.payload))) is not None:
                        return result
