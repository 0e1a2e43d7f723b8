"""The embedded broker, for set-ups that have none of their own."""

import hmac
import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import trio
from amqtt.broker import Broker
from amqtt.errors import BrokerError
from amqtt.plugins.base import BaseAuthPlugin

from ramd.links.address import MqttSettings
from ramd.links.bridge import CLEANUP_SECONDS, Bridge
from ramd.world.errors import UserError


class OneAccount(BaseAuthPlugin):  # type: ignore[misc]
    """Admits the configured user, or anyone if there is none. amqtt's own plugin wants a file."""

    @dataclass
    class Config:
        account: str = field(default="", repr=False)

    async def authenticate(self, *, session: Any) -> bool:
        offered = f"{session.username}\0{session.password}".encode()
        return not self.config.account or hmac.compare_digest(offered, self.config.account.encode())


@asynccontextmanager
async def embedded_broker(settings: MqttSettings, bridge: Bridge) -> AsyncIterator[None]:
    account = f"{settings.user}\0{settings.read_password()}" if settings.user else ""
    broker = await bridge.run(partial(_start, settings, account))
    try:
        yield
    finally:
        with trio.move_on_after(CLEANUP_SECONDS, shield=True):
            await bridge.run(broker.shutdown)


async def _start(settings: MqttSettings, account: str) -> Any:
    bind = f"{settings.listen}:{settings.port}"
    broker = Broker(
        {
            "listeners": {"default": {"type": "tcp", "bind": bind}},
            "plugins": {f"{__name__}.{OneAccount.__name__}": {"account": account}},
        }
    )
    try:
        await broker.start()
    except BrokerError as error:
        raise UserError(
            f"mqtt.port: the embedded broker cannot listen on {bind}: "
            f"{os.strerror(getattr(error.__cause__, 'errno', 0))}. If another ramd or a broker is "
            f'there, set mqtt.url = "mqtt://{bind}" to share it, or choose another mqtt.port'
        ) from None
    return broker
