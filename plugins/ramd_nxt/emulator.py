"""The emulated brick on a pseudo-terminal, in real time, as a bound Bluetooth brick would be."""

import os
import select
import threading
import time
import tty
from typing import Self

from ramd_nxt.firmware import Firmware
from ramd_nxt.protocol import with_length

POLL_SECONDS = 0.005


class Emulator:
    """Within `with`, give `path` to the driver as its link. Faults can be set at any time."""

    def __init__(self, firmware: Firmware) -> None:
        self.firmware = firmware
        self.received: list[bytes] = []
        self.silent = False  # Obeys, but sends no reply.
        self.splits_replies = False
        self.corrupts_replies = False
        self.controller, self._terminal = os.openpty()
        tty.setraw(self._terminal)
        self.path = os.ttyname(self._terminal)
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._serve, name="nxt", daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._closing.set()
        self._thread.join()
        os.close(self.controller)
        os.close(self._terminal)

    def _serve(self) -> None:
        pending, then = b"", time.monotonic()
        while not self._closing.is_set():
            if select.select([self.controller], [], [], POLL_SECONDS)[0]:
                pending += os.read(self.controller, 4096)
            now = time.monotonic()
            self.firmware.advance(now - then)
            then = now
            while len(pending) >= (end := 2 + int.from_bytes(pending[:2], "little")):
                telegram, pending = pending[2:end], pending[end:]
                reply = self.firmware.handle(telegram)
                self.received.append(telegram)
                if reply and not self.silent:
                    self._reply(with_length(reply))

    def _reply(self, data: bytes) -> None:
        if self.corrupts_replies:
            data = bytes(byte ^ 0x55 for byte in data)
        size = 1 if self.splits_replies else len(data)
        for start in range(0, len(data), size):
            os.write(self.controller, data[start : start + size])
            time.sleep(0.001 * self.splits_replies)
