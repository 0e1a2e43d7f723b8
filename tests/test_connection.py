import queue
import threading
from functools import partial
from types import SimpleNamespace

import aiomqtt
import pytest

from ramd.links import connection
from ramd.links.address import MqttSettings


@pytest.mark.trio
@pytest.mark.parametrize("patience", [100, 0])
async def test_a_flood_is_read_at_trios_pace_and_none_is_lost_if_trio_stalls(monkeypatch, patience):
    monkeypatch.setattr(connection, "LONGEST_WAIT_SECONDS", patience)
    handed, heard, backlogs = queue.Queue(), [], []
    bridge = SimpleNamespace(to_trio=lambda *call: handed.put(partial(*call)))
    inbox = connection.Connection(MqttSettings(), bridge)._inbox([("#", heard.append)])()
    payloads = [str(number).encode() for number in range(500)]

    def read():
        for payload in payloads:
            inbox.put_nowait(aiomqtt.Message("a", payload, 0, False, 0, None))

    (reader := threading.Thread(target=read, daemon=True)).start()
    reader.join(0.05 if patience else None)
    for _ in payloads:
        backlogs.append(handed.qsize())
        handed.get()()
    assert [message.payload for message in heard] == payloads
    assert (max(backlogs) <= connection.MOST_UNDELIVERED + 1) == bool(patience)
