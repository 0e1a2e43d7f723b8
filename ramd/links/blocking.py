"""Write a robot driver on a blocking library, with no knowledge of trio."""

import atexit
import threading
import time
from abc import abstractmethod
from collections.abc import Callable
from typing import ClassVar, TypeVar, final

import trio

from ramd.interfaces import Robot
from ramd.world.steps import Move, Senses

T = TypeVar("T")

LAST_CALL_SECONDS = 1
_busy_threads: set[int] = set()


async def in_thread(function: Callable[..., T], *arguments: object) -> T:
    """Make a call that may hang. If it is cancelled, its thread is left to finish alone.

    Each call has its own limiter, so that hung calls can never use up the threads of a stop.
    """

    def call() -> T:
        _busy_threads.add(thread := threading.get_ident())
        try:
            return function(*arguments)
        finally:
            _busy_threads.discard(thread)

    limiter = trio.CapacityLimiter(1)
    return await trio.to_thread.run_sync(call, abandon_on_cancel=True, limiter=limiter)


@atexit.register
def _let_calls_finish() -> None:
    """A thread that comes back from C++ while Python shuts down aborts the process."""
    deadline = time.monotonic() + LAST_CALL_SECONDS
    while _busy_threads and time.monotonic() < deadline:
        time.sleep(0.005)


class BlockingRobot(Robot):
    """Each method runs in a thread. `brake` may overlap any other, so it must share no lock.

    A move is `start`, `wait`, `brake` and `confirm`, in that order.
    """

    # Whether the device times a move itself, and lets the next `start` take over without braking.
    rolls: ClassVar[bool] = False
    stopped: threading.Event  # Set once the move under way is no longer wanted.
    _newest_stopped: threading.Event | None = None

    @abstractmethod
    def connect(self) -> None: ...

    @abstractmethod
    def disconnect(self) -> None: ...

    @abstractmethod
    def start(self, move: Move) -> None:
        """Set the wheels going, with a limit on the device in case this process dies."""

    def wait(self, move: Move) -> None:
        """Return when it is time to brake."""
        self.stopped.wait(move.seconds)

    @abstractmethod
    def brake(self) -> None: ...

    def confirm(self, move: Move) -> None:
        """Raise unless the device has ended the move. Its return is the acknowledgement."""

    def read_senses(self) -> Senses:
        return Senses()

    @final
    async def open(self) -> None:
        # The brake of a move that was given up must not cut the next one short.
        self._driving = threading.Lock()
        await in_thread(self.connect)

    @final
    async def close(self) -> None:
        await in_thread(self.disconnect)

    @final
    async def sense(self) -> Senses:
        return await in_thread(self.read_senses)

    @final
    async def move(self, move: Move) -> float:
        stopped = self._newest_stopped = threading.Event()
        try:
            await in_thread(self._drive, move, stopped)
        finally:
            stopped.set()
        return trio.current_time()

    @final
    async def stop(self) -> None:
        if self._newest_stopped:
            self._newest_stopped.set()
        await in_thread(self.brake)

    def _drive(self, move: Move, stopped: threading.Event) -> None:
        """Timed in the thread, so that a busy event loop cannot lengthen the move."""
        with self._driving:
            if stopped.is_set():
                return
            self.stopped, rolls_on = stopped, False
            try:
                self.start(move)
                if rolls_on := move.rolling and self.rolls and not stopped.is_set():
                    return
                self.wait(move)
            finally:
                if not rolls_on:  # Also covers a stop that got there just ahead of the start.
                    self.brake()
            if not stopped.is_set():
                self.confirm(move)
