"""An emulated Vicon Tracker that watches the simulated robot, and its stream over UDP."""

import random
import socket
import time
from typing import Literal, Self

from ramd.testing import EmulatedDevice, Line, Simulation
from ramd_vicon.protocol import Datagram, Placement, decode, encode

HEIGHT_MILLIMETRES, JITTER_MILLIMETRES = 80, 0.05
WAND = Placement(-500, -500, 20, 0, 0, 0)


class EmulatedTracker(EmulatedDevice):
    """It only looks: the robot's own emulator drives the simulation."""

    def __init__(self, simulation: Simulation, name: str = "rover") -> None:
        super().__init__(simulation)
        # What a real one does with a hidden object is not known, so this can do each.
        self.hidden: Literal["vanishes", "freezes", "zero"] | None = None
        self.frame = 0
        self._name, self._due_in, self._random = name, 0.0, random.Random(0)
        self._last = self._measure()

    def receive(self, data: bytes) -> None:
        """The stream goes one way."""

    def advance(self, seconds: float) -> None:
        self._due_in -= seconds
        if self._due_in > 0:
            return
        self._due_in, self.frame = 1 / self.simulation.world.tracker.hz, self.frame + 1
        if not self.hidden:
            self._last = self._measure()
        robot = Placement(0, 0, 0, 0, 0, 0) if self.hidden == "zero" else self._last
        objects = {"wand": WAND} | ({} if self.hidden == "vanishes" else {self._name: robot})
        self.send(encode(Datagram(self.frame, objects)))

    def _measure(self) -> Placement:
        x, y, heading = self.simulation.tracked()
        height = self._random.gauss(HEIGHT_MILLIMETRES, JITTER_MILLIMETRES)
        return Placement(1000 * x, 1000 * y, height, 0, 0, heading)


class UdpStream(Line[EmulatedTracker]):
    """It sends from 127.0.0.1, to this port there."""

    def __init__(self, device: EmulatedTracker, port: int) -> None:
        super().__init__(device)
        self._address = "127.0.0.1", port

    def __enter__(self) -> Self:
        self._socket = socket.socket(type=socket.SOCK_DGRAM)
        return super().__enter__()

    def __exit__(self, *_: object) -> None:
        super().__exit__()
        self._socket.close()

    def read(self, seconds: float) -> bytes:
        time.sleep(seconds)
        return b""

    def write(self, data: bytes) -> None:
        self._socket.sendto(data, self._address)

    def split(self, message: bytes) -> list[bytes]:
        """A datagram for each object, as when a frame is too large for one."""
        frame, objects = decode(message) or (0, {})
        return [encode(Datagram(frame, {name: objects[name]})) for name in objects] or [message]
