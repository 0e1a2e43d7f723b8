"""Write a robot driver on a blocking library, with no knowledge of trio."""

import threading
from abc import abstractmethod
from collections.abc import Callable
from typing import TypeVar, final

import trio

from ramd.interfaces import Robot
from ramd.world.steps import Move, Senses

T = TypeVar("T")


async def in_thread(function: Callable[..., T], *arguments: object) -> T:
    """Make a call that may hang. If it is cancelled, its thread is left to finish alone.

    Each call has its own limiter, so that hung calls can never use up the threads of a stop.
    """
    limiter = trio.CapacityLimiter(1)
    return await trio.to_thread.run_sync(
        function, *arguments, abandon_on_cancel=True, limiter=limiter
    )


class BlockingRobot(Robot):
    """Each method runs in a thread. `brake` may overlap any other, so it must share no lock."""

    _interrupted: threading.Event | None = None

    @abstractmethod
    def connect(self) -> None: ...

    @abstractmethod
    def disconnect(self) -> None: ...

    @abstractmethod
    def start(self, move: Move) -> None:
        """Set the wheels going, with a limit on the device in case this process dies."""

    @abstractmethod
    def brake(self) -> None: ...

    def confirm(self) -> None:
        """Raise unless the device has ended the move. Its return is the acknowledgement."""

    def read_senses(self) -> Senses:
        return Senses()

    @final
    async def open(self) -> None:
        await in_thread(self.connect)

    @final
    async def close(self) -> None:
        await in_thread(self.disconnect)

    @final
    async def sense(self) -> Senses:
        return await in_thread(self.read_senses)

    @final
    async def move(self, move: Move) -> float:
        interrupted = self._interrupted = threading.Event()
        try:
            await in_thread(self._drive, move, interrupted)
        finally:
            interrupted.set()
        return trio.current_time()

    @final
    async def stop(self) -> None:
        if self._interrupted:
            self._interrupted.set()
        await in_thread(self.brake)

    def _drive(self, move: Move, interrupted: threading.Event) -> None:
        """Timed in the thread, so that a busy event loop cannot lengthen the move."""
        if interrupted.is_set():
            return
        try:
            self.start(move)
            interrupted.wait(move.seconds)
        finally:
            self.brake()  # Also covers a stop that got to the device just ahead of the start.
        if not interrupted.is_set():
            self.confirm()
