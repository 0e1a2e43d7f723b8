"""What is known about a camera, and about the marker that it looks for."""

import cmath
from typing import NamedTuple

from ramd.world.arena import Floats
from ramd.world.pose import Pose, wrap
from ramd.world.view import FloorView


class Mount(NamedTuple):
    """Where the marker sits on the robot."""

    height: float = 0
    offset: complex = 0  # Of its centre, from the middle of the axle: ahead, and to the left.
    rotation: float = 0  # Of its top edge, to the left of straight ahead.

    def robot_under(self, marker: Pose) -> Pose:
        heading = marker.heading - self.rotation
        offset = self.offset * cmath.rect(1, heading)
        return Pose(marker.x - offset.real, marker.y - offset.imag, wrap(heading))


class Calibration(NamedTuple):
    view: FloorView
    mount: Mount = Mount()
    latency_seconds: float = 0
    floor_markers: tuple[tuple[str, Floats], ...] = ()  # Each one's letter and corners, in pixels.
