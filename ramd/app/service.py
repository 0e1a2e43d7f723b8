"""The life of the process: come up, serve until told to end, and leave the robot at rest."""

import asyncio
import gc
import signal
import sys
from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack
from functools import partial

import structlog
import trio

from ramd import __version__
from ramd.agents.adaptive import RamAdaptive
from ramd.app import systemd
from ramd.app.wiring import make_daemon, make_mqtt_face, make_setup
from ramd.config.loading import Config
from ramd.daemon.core import Daemon
from ramd.journal.folder import claim
from ramd.links.blocking import in_thread
from ramd.links.bridge import Bridge
from ramd.links.connection import Connection
from ramd.messages.events import Event, StateEvent
from ramd.web.door import open_door
from ramd.world.errors import UserError, blaming, ungrouped

log = structlog.get_logger()

Companion = Callable[[Daemon], Awaitable[None]]
GOODBYE_SECONDS = 2


def run_service(config: Config, companion: Companion | None = None) -> None:
    """Serve until SIGTERM or SIGINT, or until `companion` returns."""
    # An emergency stop changes threads several times, and may wait this long for the GIL at each.
    sys.setswitchinterval(0.001)
    with ungrouped(UserError, BrokenPipeError):
        trio.run(_until_signalled, partial(_serve, config, companion))


async def _until_signalled(work: Callable[[trio.CancelScope], Awaitable[None]]) -> None:
    wanted = trio.CancelScope()
    # A closed terminal ends the daemon tidily, unless it was started with nohup.
    hang_up = [] if signal.getsignal(signal.SIGHUP) is signal.SIG_IGN else [signal.SIGHUP]
    with trio.open_signal_receiver(signal.SIGTERM, signal.SIGINT, *hang_up) as signals:

        async def watch() -> None:
            async for _ in signals:
                wanted.cancel()

        async with trio.open_nursery() as nursery:
            nursery.start_soon(watch)
            await work(wanted)
            nursery.cancel_scope.cancel()


async def _serve(config: Config, companion: Companion | None, wanted: trio.CancelScope) -> None:
    name, mqtt = config.tables.name, config.tables.mqtt
    setup = make_setup(config)
    async with AsyncExitStack() as stack:
        bridge = stack.enter_context(Bridge())
        with blaming(f"{config.path}: "):
            folder = stack.enter_context(claim(config.tables.state_folder))
            if mqtt.url is None:
                from ramd.links.broker import embedded_broker  # amqtt is slow to import.

                await stack.enter_async_context(embedded_broker(mqtt, bridge))
            door = stack.enter_context(open_door(config.tables.web))
        log.info("preparing the agent; the first start compiles its planner", version=__version__)
        systemd.notify("STATUS=preparing the agent")
        await in_thread(config.agent.plugin.warm_up)
        await in_thread(config.pose.plugin.warm_up)
        if setup.drives_home:
            await in_thread(RamAdaptive.warm_up)
        connection = Connection(mqtt, bridge)
        daemon = make_daemon(config, setup, folder, connection, door.url if door else None)
        face = make_mqtt_face(config, connection, daemon)
        daemon.listen(_show_in_systemd)
        gc.freeze()  # Each full collection would otherwise stall a stop while it walks the imports.

        # The link outlives the daemon, since an MQTT robot's last stop has to travel over it.
        async with trio.open_nursery() as link:
            link.start_soon(face.run)
            try:
                with wanted:
                    page = partial(door.serve, name) if door else None
                    await _operate(daemon, bridge, page, companion)
            finally:
                systemd.notify("STOPPING=1")
                with trio.move_on_after(GOODBYE_SECONDS, shield=True):
                    await face.say_goodbye()
            link.cancel_scope.cancel()
    log.info("stopped")


async def _operate(
    daemon: Daemon, bridge: Bridge, page: Companion | None, companion: Companion | None
) -> None:
    async def find_hung_task() -> str | None:
        await bridge.run(partial(asyncio.sleep, 0))  # If that thread hangs, so does the feeding.
        return daemon.hung_task()

    async with trio.open_nursery() as nursery:
        nursery.start_soon(daemon.run)
        nursery.start_soon(systemd.feed_watchdog, find_hung_task)
        if page:
            nursery.start_soon(page, daemon)
        systemd.notify("READY=1")
        if companion:
            await companion(daemon)
            nursery.cancel_scope.cancel()


def _show_in_systemd(event: Event) -> None:
    if isinstance(event, StateEvent):
        reason = " ".join((event.reason or "").split())
        systemd.notify(f"STATUS={event.mode}: {reason}".removesuffix(": "))
