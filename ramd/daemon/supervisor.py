"""Deadlines and reconnection, the same for every device and for the broker."""

from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress

import structlog
import trio

from ramd.daemon.changes import Changes
from ramd.interfaces import Device, DeviceError
from ramd.world.errors import UserError

log = structlog.get_logger()

OPEN_SECONDS, CLOSE_SECONDS = 15, 1
FIRST_RETRY_SECONDS, LONGEST_RETRY_SECONDS = 0.25, 2.0
HEALTHY_AFTER_SECONDS = 10
NOT_YET = "not connected yet"


@contextmanager
def deadline(seconds: float, complaint: str) -> Iterator[None]:
    with trio.move_on_after(seconds) as scope:
        yield
    if scope.cancelled_caught:
        raise DeviceError(f"{complaint} within {seconds:.3g} s")


class Supervisor:
    """Keeps one session with a device going, and knows what is wrong while it is not."""

    def __init__(self, name: str, changes: Changes) -> None:
        self.fault: str | None = NOT_YET
        self.name, self._changes = name, changes
        self.alive_at = trio.current_time()

    def clear(self) -> None:
        self.alive_at = trio.current_time()
        if self.fault is not None:
            log.info("connected", device=self.name)
            self.fault = None
            self._changes.notify()

    def report(self, error: Exception) -> None:
        expected = isinstance(error, DeviceError | UserError)
        fault = str(error) if expected else f"its driver failed: {error!r}"
        if fault != self.fault:
            log.warning("fault", device=self.name, cause=fault, exc_info=not expected and error)
            self.fault = fault
            self._changes.notify()

    @asynccontextmanager
    async def opened(self, device: Device) -> AsyncIterator[None]:
        try:
            with deadline(OPEN_SECONDS, "it did not open"):
                await device.open()
            yield
        except Exception as error:
            self.report(error)  # Now: the robot must not drive on while a slow device closes.
            raise
        finally:
            with trio.move_on_after(CLOSE_SECONDS, shield=True), suppress(Exception):
                await device.close()

    async def keep_running(self, session: Callable[[], Awaitable[None]]) -> None:
        pause = FIRST_RETRY_SECONDS
        while True:
            started = self.alive_at = trio.current_time()
            try:
                await session()
            except Exception as error:
                self.report(error)
            if trio.current_time() - started > HEALTHY_AFTER_SECONDS:
                pause = FIRST_RETRY_SECONDS
            await trio.sleep(pause)
            pause = min(2 * pause, LONGEST_RETRY_SECONDS)
