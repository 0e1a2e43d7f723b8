"""Robots, cameras and pose sources. Times are on trio's clock.

ramd puts a deadline on every call. After any exception or missed deadline it closes the device,
waits, and opens it again, so a driver needs no retry logic of its own.
"""

from abc import ABC, abstractmethod
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

from ramd.interfaces.settings import Plugin
from ramd.world.pose import Pose
from ramd.world.steps import Move, Senses

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

    from ramd.interfaces.host import Host

    Image = NDArray[np.uint8]  # Rows of blue, green and red, as in OpenCV.
else:
    Image = Any  # Importing numpy would take a third of the time of `ramd ctl`.


class DeviceError(Exception):
    """An expected fault. Users see the message, so say what is wrong and what to try."""


class JamError(DeviceError):
    """A wheel cannot turn. Trying again would only heat its motor, so the run pauses."""


class Frame(NamedTuple):
    image: Image
    captured_at: float


class Sighting(NamedTuple):
    pose: Pose
    captured_at: float


class Device(Plugin, ABC):
    # Its settings that change what a step means. A run does not resume once they differ.
    motion_keys: ClassVar[tuple[str, ...]] = ()

    @abstractmethod
    def __init__(self, settings: Any, host: "Host") -> None: ...

    @classmethod
    async def discover(cls) -> list[str]:
        """A line for each such device in reach, with the setting that chooses it."""
        return []

    async def open(self) -> None:
        """Connect, without moving anything."""

    async def close(self) -> None:
        """Let go of the device. It is also called after an `open` that failed."""


class Robot(Device):
    # Whether `sense` fails when the robot is away. If not, only a move can show that.
    answers_at_rest: ClassVar[bool] = True

    def longest_seconds(self, move: Move) -> float:
        """By when the robot has ended this move by itself, if no stop reaches it."""
        return move.seconds

    @abstractmethod
    async def move(self, move: Move) -> float:
        """Make one move, and return the time at which the robot acknowledged its end.

        The robot must stop by itself if this process dies. Never send a move twice.
        """

    @abstractmethod
    async def stop(self) -> None:
        """Stop the motors now. It is called at any time, also while another call hangs."""

    async def sense(self) -> Senses:
        """Read the robot's own sensors. It is called between moves, and to check the link."""
        return Senses()

    async def await_reset(self, start: Pose) -> None:
        """A run needs the robot put at `start`. People do that; a simulator can do it here."""


class Camera(Device):
    @abstractmethod
    async def read(self) -> Frame:
        """Wait for the next frame, in a new array. ramd reads without pause, so none queue up."""


class PoseSource(Device):
    uses_camera: ClassVar[bool] = False
    why_unseen: str | None = None  # For users, while `read` gives None.

    @classmethod
    def warm_up(cls) -> None:
        """Slow preparation, such as compiling. It runs in a thread, before the daemon is ready."""

    @abstractmethod
    async def read(self) -> Sighting | None:
        """Wait for the next measurement: None if it did not show the robot. Never guess."""
