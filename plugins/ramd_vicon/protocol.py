"""The datagrams of the object stream, and whether one really shows the robot."""

import math
import struct
from collections.abc import Mapping
from typing import NamedTuple

_HEADER = struct.Struct("<IB")  # frame number, item count
_ITEM = struct.Struct("<BH")  # id, size of what follows
_OBJECT = struct.Struct("<24s6d")
LONGEST_NAME = 24
DATAGRAM_BYTES = 1024

# Beyond this, the tracker has most likely fitted the markers upside down.
MOST_TILT = math.radians(45)
FARTHEST_MILLIMETRES = 1e6


class Placement(NamedTuple):
    x: float  # Millimetres.
    y: float
    z: float
    roll: float  # Radians.
    pitch: float
    yaw: float


class Datagram(NamedTuple):
    frame: int
    objects: Mapping[str, Placement]


def encode(datagram: Datagram) -> bytes:
    items = [
        _ITEM.pack(0, _OBJECT.size) + _OBJECT.pack(name.encode(), *placement)
        for name, placement in datagram.objects.items()
    ]
    return b"".join([_HEADER.pack(datagram.frame, len(items)), *items]).ljust(DATAGRAM_BYTES, b"\0")


def decode(data: bytes) -> Datagram | None:
    """None if it is something else. Padding follows the items, so go by their count."""
    objects, offset = {}, _HEADER.size
    try:
        frame, count = _HEADER.unpack_from(data)
        for _ in range(count):
            _, size = _ITEM.unpack_from(data, offset)
            if size != _OBJECT.size:
                return None
            name, *placement = _OBJECT.unpack_from(data, offset + _ITEM.size)
            objects[name.partition(b"\0")[0].decode(errors="replace")] = Placement(*placement)
            offset += _ITEM.size + size
    except struct.error:
        return None
    return Datagram(frame, objects)


def doubt_about(now: Placement, before: Placement | None) -> str | None:
    """The stream has no flag for a hidden object: it may repeat its last place, or give zeros."""
    is_in_range = all(abs(value) < FARTHEST_MILLIMETRES for value in now)
    if not is_in_range or not any(now[:3]):
        return "is at zero, or nowhere; are its markers hidden?"
    if now == before or before is None:  # A true measurement always has some noise.
        return "is frozen; are its markers hidden?"
    if math.cos(now.roll) * math.cos(now.pitch) < math.cos(MOST_TILT):
        return "is not level; define it with z up, from markers that are not symmetric"
    return None
