"""How the daemon's tasks wait for one another."""

from collections.abc import Callable

import trio


class Changes:
    """Tasks keep their latest values in plain attributes, and wait on conditions over them."""

    def __init__(self) -> None:
        self._waiters = trio.lowlevel.ParkingLot()

    def notify(self) -> None:
        self._waiters.unpark_all()

    async def wait_until(self, condition: Callable[[], object]) -> None:
        """On return, the condition holds and the caller has not been cancelled."""
        if condition():  # Or else parking is the checkpoint.
            await trio.lowlevel.checkpoint()
        while not condition():
            await self._waiters.park()
            await trio.lowlevel.checkpoint_if_cancelled()
