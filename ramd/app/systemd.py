"""Tell systemd how the service is doing. Without systemd, nothing happens."""

import os
import socket
from collections.abc import Awaitable, Callable
from contextlib import suppress

import structlog
import trio

log = structlog.get_logger()


def notify(message: str) -> None:
    if address := os.environ.get("NOTIFY_SOCKET"):
        with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as link, suppress(OSError):
            link.setblocking(False)
            link.sendto(message.encode(), f"\0{address[1:]}" if address[0] == "@" else address)


async def feed_watchdog(find_hung_task: Callable[[], Awaitable[str | None]]) -> None:
    """A task that dies takes the process with it; this catches one that hangs."""
    while period := int(os.environ.get("WATCHDOG_USEC", 0)) / 1e6:
        if hung := await find_hung_task():
            log.critical("a task hangs, so the watchdog goes unfed", task=hung)
        else:
            notify("WATCHDOG=1")
        await trio.sleep(period / 4)
