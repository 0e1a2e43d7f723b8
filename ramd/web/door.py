"""The live view's port. The server behind it is imported only when someone first knocks."""

import errno
import ipaddress
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from importlib import import_module

import structlog
import trio

from ramd.config.web import WebTable
from ramd.daemon.core import Daemon
from ramd.links.blocking import in_thread

log = structlog.get_logger()

PORTS_TRIED = 100
RESTART_SECONDS = 1


@dataclass(frozen=True)
class Door:
    table: WebTable
    token: str | None
    listener: socket.socket

    @property
    def url(self) -> str:
        host, port = self.listener.getsockname()[:2]
        if ipaddress.ip_address(host).is_unspecified:
            host = socket.gethostname()
        return f"http://{f'[{host}]' if ':' in host else host}:{port}/"

    async def serve(self, name: str, daemon: Daemon) -> None:
        """No failure in here is worth ending a robot's run for."""
        while True:
            await trio.lowlevel.wait_readable(self.listener)
            try:
                server = await in_thread(import_module, "ramd.web.server")
                await server.serve(self, name, daemon)
            except Exception:
                log.exception("the live view failed, and starts again")
            await trio.sleep(RESTART_SECONDS)


@contextmanager
def open_door(table: WebTable) -> Iterator[Door | None]:
    """None if the page is off or cannot listen. A port that is taken gives way to the next."""
    token = table.read_token()
    listener = _listen(table) if table.enabled else None
    if listener is None:
        yield None
        return
    with listener:
        door = Door(table, token, listener)
        if table.port in (0, listener.getsockname()[1]):
            log.info("the live view is up", url=door.url)
        else:
            log.warning(f"web.port {table.port} is taken, so the live view has moved", url=door.url)
        yield door


def _listen(table: WebTable) -> socket.socket | None:
    family = socket.AF_INET6 if ":" in table.listen else socket.AF_INET
    for port in range(table.port, min(table.port + PORTS_TRIED, 2**16)):
        try:
            return socket.create_server((table.listen, port), family=family)
        except OSError as error:
            cause = str(error)
            if error.errno != errno.EADDRINUSE:
                break
    log.error("there is no live view; correct web.listen or web.port", cause=cause)
    return None
