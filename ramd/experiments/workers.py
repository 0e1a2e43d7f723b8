"""Where trials run: in this process, in local ones, or on a Dask cluster."""

import multiprocessing
import os
import signal
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from functools import partial
from typing import Any

from ramd.world.errors import UserError

Map = Callable[..., Iterator[Any]]  # Like the built-in: results come in order.
CONNECT_SECONDS = 10


@contextmanager
def local_workers(count: int) -> Iterator[Map]:
    if count <= 1:
        yield map
        return
    others = set(multiprocessing.active_children())
    with ProcessPoolExecutor(
        count, multiprocessing.get_context("spawn"), _serve_the_parent
    ) as pool:
        try:
            yield partial(_map_without_cancelling, pool)
        except BaseException:
            for worker in set(multiprocessing.active_children()) - others:
                worker.terminate()
            raise


@contextmanager
def dask_workers(address: str) -> Iterator[Map]:
    try:
        from distributed import Client
        from distributed.comm import get_address_host
    except ImportError:
        raise UserError("--dask needs an extra; run `pip install 'dask[distributed]'`") from None
    try:
        get_address_host(address)  # A client that is given a malformed one hangs as it closes.
        client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise UserError(f"--dask: no scheduler answers at {address}: {error}") from None
    with client:
        yield client.get_executor(pure=False).map


def _map_without_cancelling(
    pool: ProcessPoolExecutor, job: Callable[..., Any], *arguments: Iterable[Any]
) -> Iterator[Any]:
    """Python 3.11 prints a traceback if a pool's workers end while it holds a cancelled job."""
    waiting = deque(pool.submit(job, *each) for each in zip(*arguments, strict=False))
    while waiting:
        yield waiting.popleft().result()


def _serve_the_parent() -> None:
    """Leave Ctrl-C to the parent, and never outlive it."""

    def follow() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=follow, daemon=True).start()
