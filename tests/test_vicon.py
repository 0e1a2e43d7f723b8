"""The Vicon pose source, over real UDP, against an emulated tracker."""

import math
import socket
import struct
from contextlib import asynccontextmanager

import pytest
import trio
import trio.testing
from hypothesis import given
from hypothesis import strategies as st

from ramd.plugin import DeviceError
from ramd.testing import Faults, check_pose_source
from ramd_vicon import protocol
from ramd_vicon.emulator import EmulatedTracker, UdpStream
from ramd_vicon.protocol import Datagram, Placement
from ramd_vicon.source import ViconPose
from tests.rigs.devices import opened, simulation

KEYS = {"object": "rover", "sender": "127.0.0.1", "listen": "127.0.0.1"}
HERE = Placement(1500, -250, 80, 0.01, -0.02, 3)


@asynccontextmanager
async def listening(port, **keys):
    """Gives a function that sends datagrams once a read is waiting, and returns that read."""
    async with opened(ViconPose, **KEYS | keys, port=port) as vicon:
        with socket.socket(type=socket.SOCK_DGRAM) as tracker:

            async def read(frame, objects, queued=()):
                async def send():
                    await trio.testing.wait_all_tasks_blocked()
                    data = (
                        objects
                        if isinstance(objects, bytes)
                        else protocol.encode(Datagram(frame, objects))
                    )
                    tracker.sendto(data, ("127.0.0.1", port))

                for data in queued:
                    tracker.sendto(data, ("127.0.0.1", port))
                async with trio.open_nursery() as nursery:
                    nursery.start_soon(send)
                    try:
                        return await vicon.read() or vicon.why_unseen
                    except DeviceError as error:
                        return str(error)

            yield read


@pytest.mark.parametrize("how", ["vanishes", "freezes", "zero"])
def test_it_conforms_however_a_hidden_object_shows(port, how):
    with UdpStream(EmulatedTracker(simulation()), port) as stream:
        stream.faults = Faults(split=True, drop=0.2, delay_seconds=0.01)
        hide = lambda: setattr(stream.device, "hidden", how)  # noqa: E731
        check_pose_source(ViconPose, KEYS | {"port": port}, stream.simulation, hide)


def test_the_fields_lie_at_the_documented_offsets():
    data = bytearray(b"\xee" * 1024)
    struct.pack_into("<IB", data, 0, 77, 2)
    for index, name in enumerate([b"wand", b"rover\0junk"]):
        struct.pack_into("<BH24s", data, 5 + 75 * index, 0, 72, name)
        struct.pack_into("<3d", data, 32 + 75 * index, *HERE[:3])
        struct.pack_into("<3d", data, 56 + 75 * index, *HERE[3:])
    expected = Datagram(77, {"wand": HERE, "rover": HERE})
    assert protocol.decode(bytes(data)) == protocol.decode(protocol.encode(expected)) == expected
    assert protocol.decode(bytes(data[:154])) is None


@given(st.binary(max_size=200), st.builds(Placement, *[st.floats()] * 6))
def test_no_bytes_crash_the_parser_and_only_finite_places_are_believed(noise, placement):
    protocol.decode(noise)
    protocol.decode(bytes([0, 0, 0, 0, 1, 0, 72, 0]) + noise)
    assert protocol.doubt_about(placement, HERE) or all(map(math.isfinite, placement))


@pytest.mark.trio
async def test_each_doubt_is_named_and_old_datagrams_are_not_believed(port, mock_clock):
    moved = HERE._replace(x=1501)
    async with listening(port, heading_offset_deg=90) as read:
        assert "frozen" in await read(500, {"rover": HERE})  # It cannot yet know otherwise.
        assert (await read(501, {"rover": moved})).pose == pytest.approx((1.501, -0.25, -1.712389))
        assert "old frames" in await read(500, {"rover": HERE})
        assert "frozen" in await read(502, {"rover": moved})
        assert "zero" in await read(503, {"rover": Placement(0, 0, 0, 0, 0, 1)})
        assert "not level" in await read(504, {"rover": HERE._replace(roll=3.1)})
        assert "not level" in await read(505, {"Rover": HERE})  # It may yet come in this frame.
        assert "has 'Rover'" in await read(506, {"Rover": HERE})
        assert (await read(1, {"rover": HERE})).pose.x == 1.5  # Tracker was restarted.
        mock_clock.jump(1)
        stale = [protocol.encode(Datagram(2, {"rover": HERE._replace(x=9)}))]
        assert (await read(3, {"rover": moved}, stale)).pose.x == 1.501


@pytest.mark.trio
async def test_a_stranger_another_format_and_a_busy_port_are_named(port, autojump_clock):
    autojump_clock.autojump_threshold = 0.002
    async with listening(port, sender="127.0.0.2") as read:
        assert "come from 127.0.0.1" in await read(1, {"rover": HERE})
    async with listening(port) as read:
        assert "not the UDP object stream" in await read(1, b"hello")
        with pytest.raises(DeviceError, match="already in use"):
            async with listening(port):
                pass
