"""What the daemon lends to a device."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol, TypeVar

from ramd.interfaces.devices import Frame

if TYPE_CHECKING:
    from ramd.world.calibration import Calibration

T = TypeVar("T")


class Message(NamedTuple):
    topic: str
    payload: bytes
    retained: bool
    received_at: float


class Bus(Protocol):
    """The daemon's connection to its broker. Messages keep their order, in both directions."""

    def subscribe(self, topic: str, handle: Callable[[Message], None]) -> None:
        """Call `handle` on the loop for every match. Subscribe in the device's constructor."""

    def publish(self, topic: str, payload: bytes, *, qos: int = 0, retain: bool = False) -> bool:
        """Send now or never: without a connection, drop the message and return False."""


class CameraFeed(Protocol):
    @property
    def resolution(self) -> tuple[int, int]:
        """The width and height that the camera must deliver."""

    @property
    def calibration(self) -> "Calibration":
        """Its `view` maps pixels to the floor. It raises `UserError` if there is none yet."""

    async def wait_frame(self, after: float) -> Frame:
        """The newest frame, once there is one captured later than `after`."""


@dataclass
class Host:
    bus: Bus
    camera: CameraFeed | None = None
    folder: Path | None = None  # The state folder, for files that explain a fault.
    _shared: dict[Hashable, Any] = field(default_factory=dict)

    def shared(self, key: Hashable, make: Callable[[], T]) -> T:
        """One object for all of this daemon's devices that ask with the same key."""
        if key not in self._shared:
            self._shared[key] = make()
        found: T = self._shared[key]
        return found
