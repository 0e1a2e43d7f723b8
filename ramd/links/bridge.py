"""One asyncio thread, for the libraries that do not run on trio."""

import asyncio
import threading
from collections.abc import Callable, Coroutine
from contextlib import suppress
from typing import Any, Self, TypeVar

import trio

T = TypeVar("T")
CLEANUP_SECONDS = 2
_current = trio.lowlevel.RunVar["Bridge"]("bridge")


class Bridge:
    """Enter it, as a context manager, from within trio."""

    @staticmethod
    def current() -> "Bridge":
        """The one that the daemon has entered. A driver may ask for it from `open` on."""
        return _current.get()

    def __enter__(self) -> Self:
        self._before = _current.set(self)
        self._token = trio.lowlevel.current_trio_token()
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._serve, name="asyncio", daemon=True)
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        _current.reset(self._before)
        self.to_asyncio(self._loop.stop)
        self._thread.join(CLEANUP_SECONDS)

    def _serve(self) -> None:
        """The runner ends the tasks that a library has left, which would otherwise be logged."""
        with asyncio.Runner(loop_factory=lambda: self._loop):
            self._loop.run_forever()

    def to_asyncio(self, function: Callable[..., object], *arguments: object) -> None:
        self._loop.call_soon_threadsafe(function, *arguments)

    def to_trio(self, function: Callable[..., object], *arguments: object) -> None:
        """Calls arrive in order. They must not raise."""
        with suppress(trio.RunFinishedError):
            self._token.run_sync_soon(function, *arguments)

    async def run(self, function: Callable[[], Coroutine[Any, Any, T]]) -> T:
        """Await an asyncio coroutine from trio. Cancelling this cancels it, and lets it tidy up."""
        tasks: list[asyncio.Task[T]] = []
        finished = trio.Event()

        def start() -> None:
            tasks.append(self._loop.create_task(function()))
            tasks[0].add_done_callback(lambda _: self.to_trio(finished.set))

        self.to_asyncio(start)
        try:
            await finished.wait()
        except trio.Cancelled:
            self.to_asyncio(lambda: tasks[0].cancel())
            with trio.move_on_after(CLEANUP_SECONDS, shield=True):
                await finished.wait()
            raise
        return tasks[0].result()
