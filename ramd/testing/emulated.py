"""A device's firmware, with no clock and no I/O: bytes in, bytes out, and time as it is given."""

from abc import ABC, abstractmethod
from collections import deque

from ramd.sim.physics import Simulation

TICK_SECONDS = 0.002


class EmulatedDevice(ABC):
    baud: int | None = None  # On a serial line at any other rate, it hears and says only noise.
    byte_seconds = 0.0  # How long each byte takes on its way, in either direction.
    echoes = False  # Whether the host hears its own bytes, as with infrared.

    def __init__(self, simulation: Simulation) -> None:
        self.simulation = simulation
        self._outbox = deque[bytes]()  # A test's thread may add to it too.

    @abstractmethod
    def receive(self, data: bytes) -> None:
        """Take in bytes from the host, in pieces of any size. No input may raise."""

    @abstractmethod
    def advance(self, seconds: float) -> None: ...

    def send(self, message: bytes) -> None:
        self._outbox.append(message)

    def take_sent(self) -> list[bytes]:
        return [self._outbox.popleft() for _ in range(len(self._outbox))]


class EmulatedRobot(EmulatedDevice):
    """One whose motors drive the simulated robot."""

    @abstractmethod
    def tick(self, seconds: float) -> tuple[float, float]:
        """Let a moment pass. Returns the left and right wheels' speeds in it, from -1 to 1."""

    def advance(self, seconds: float) -> None:
        while seconds > 0:
            tick = min(seconds, TICK_SECONDS)
            self.simulation.set_wheels(*self.tick(tick))
            self.simulation.advance(tick)
            seconds -= tick
