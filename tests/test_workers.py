import threading
import time

import pytest

from ramd.experiments.workers import local_workers


def test_an_interruption_with_jobs_waiting_ends_the_workers_quietly(monkeypatch):
    crashes = []
    monkeypatch.setattr(threading, "excepthook", crashes.append)

    def interrupt():
        with local_workers(2) as map_:
            next(map_(time.sleep, [0] + [1000] * 20))
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        interrupt()
    assert crashes == []
