"""An emulated device in real time, at the far end of a line that can be made to misbehave."""

import os
import random
import select
import termios
import threading
import time
import tty
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Generic, Self, TypeVar

from ramd.sim.physics import Simulation
from ramd.testing.emulated import TICK_SECONDS, EmulatedDevice

D = TypeVar("D", bound=EmulatedDevice)
SPLIT_SECONDS = 0.003


@dataclass
class Faults:
    """What happens to the device's messages. Change them at any time."""

    split: bool = False  # Each arrives in pieces: on most lines, byte by byte.
    delay_seconds: float = 0
    drop: float = 0  # The share that is lost.
    corrupt: float = 0  # The share that has one byte changed.


class _Wire:
    """Bytes on their way, which keep their order."""

    def __init__(self) -> None:
        self._pieces = deque[tuple[float, bytes]]()

    def put(self, pieces: list[bytes], leaves_at: float, seconds_each: float) -> None:
        due = max(leaves_at, self._pieces[-1][0]) if self._pieces else leaves_at
        self._pieces.extend((due + n * seconds_each, each) for n, each in enumerate(pieces, 1))

    def arrived(self, now: float) -> Iterator[bytes]:
        while self._pieces and self._pieces[0][0] <= now:
            yield self._pieces.popleft()[1]


class Line(ABC, Generic[D]):
    """Within `with`, a thread runs the device. A subclass carries the bytes."""

    def __init__(self, device: D, seed: int = 0) -> None:
        self.device, self.faults = device, Faults()
        self.is_plugged_in = True
        self._random = random.Random(seed)
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._serve, name="emulator", daemon=True)

    @property
    def simulation(self) -> Simulation:
        return self.device.simulation

    def unplug(self) -> None:
        """Nothing passes any more, as when the host has died. The device runs on."""
        self.is_plugged_in = False

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._closing.set()
        self._thread.join()

    @abstractmethod
    def read(self, seconds: float) -> bytes:
        """Whatever the host sends within this time."""

    @abstractmethod
    def write(self, data: bytes) -> None:
        """To the host, without blocking."""

    def split(self, message: bytes) -> list[bytes]:
        return [bytes([byte]) for byte in message]

    def _serve(self) -> None:
        device, inward, outward, then = self.device, _Wire(), _Wire(), time.monotonic()
        while not self._closing.is_set():
            heard, now = self.read(TICK_SECONDS), time.monotonic()
            device.advance(now - then)
            then = now
            if heard and self.is_plugged_in:
                inward.put(self._pieces(heard, device.byte_seconds), now, device.byte_seconds)
            for piece in inward.arrived(now):
                device.receive(piece)
                if device.echoes:
                    self.write(piece)
            for message in device.take_sent():
                self._post(message, outward, now)
            for piece in outward.arrived(now):
                self.write(piece)

    def _post(self, message: bytes, wire: _Wire, now: float) -> None:
        faults, data = self.faults, bytearray(message)
        if self._random.random() < faults.corrupt:
            data[self._random.randrange(len(data))] ^= self._random.randrange(1, 256)
        if self._random.random() >= faults.drop and self.is_plugged_in:
            pace = max(self.device.byte_seconds, SPLIT_SECONDS * faults.split)
            wire.put(self._pieces(bytes(data), pace), now + faults.delay_seconds, pace)

    def _pieces(self, data: bytes, pace: float) -> list[bytes]:
        return self.split(data) if pace else [data]


class SerialLine(Line[D]):
    """A pseudo-terminal. Give `path` to the driver as its port."""

    def __enter__(self) -> Self:
        self._far_end, self._terminal = os.openpty()
        tty.setraw(self._terminal)
        os.set_blocking(self._far_end, False)
        self.path = os.ttyname(self._terminal)
        return super().__enter__()

    def __exit__(self, *_: object) -> None:
        super().__exit__()
        os.close(self._far_end)
        os.close(self._terminal)

    def read(self, seconds: float) -> bytes:
        has_come = select.select([self._far_end], [], [], seconds)[0]
        return self._at_the_hosts_rate(os.read(self._far_end, 4096)) if has_come else b""

    def write(self, data: bytes) -> None:
        with suppress(BlockingIOError):  # Nobody is reading.
            os.write(self._far_end, self._at_the_hosts_rate(data))

    def _at_the_hosts_rate(self, data: bytes) -> bytes:
        *_, rate, _ = termios.tcgetattr(self._terminal)
        agrees = self.device.baud is None or rate == getattr(termios, f"B{self.device.baud}")
        return data if agrees else bytes(byte | 0xF0 for byte in data)
