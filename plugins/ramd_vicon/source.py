"""A Vicon object as the robot's pose."""

import ipaddress
import math
import os
import socket

import trio
from pydantic import Field, field_validator

from ramd.plugin import DeviceError, Host, Pose, PoseSource, Settings, Sighting, wrap
from ramd_vicon import protocol

SILENCE_SECONDS = 1.5
# Datagrams carry no time, so one that may have been in the queue for longer is thrown away.
LONGEST_WAIT_SECONDS = 0.1
# A frame number that is further behind than this means that the tracker has been restarted.
MOST_OVERTAKEN_FRAMES = 100
MOST_NAMES = 12
LONGEST_DATAGRAM = 65535


class ViconSettings(Settings):
    object: str = Field(min_length=1, max_length=protocol.LONGEST_NAME)
    sender: str  # The stream has no password, so only the tracker's own address is believed.
    listen: str = "0.0.0.0"
    port: int = Field(51001, ge=1, le=65535)
    heading_offset_deg: float = 0  # From the object's x axis to the robot's front.

    @field_validator("sender", "listen")
    @classmethod
    def _is_an_address(cls, address: str) -> str:
        try:
            return str(ipaddress.IPv4Address(address.strip()))
        except ValueError:
            raise ValueError('should be an IPv4 address, such as "192.168.10.1"') from None


class ViconPose(PoseSource):
    settings_type = ViconSettings
    motion_keys = ("heading_offset_deg",)

    def __init__(self, settings: ViconSettings, host: Host) -> None:
        self._settings = settings
        self._socket: socket.socket | None = None

    async def open(self) -> None:
        listen, port = self._settings.listen, self._settings.port
        self._frame, self._empty_at = -math.inf, -math.inf
        self._placement: protocol.Placement | None = None
        self._others: set[str] = set()
        self._socket = socket.socket(type=socket.SOCK_DGRAM)
        self._socket.setblocking(False)
        try:
            self._socket.bind((listen, port))
        except OSError as error:
            raise DeviceError(
                f"cannot listen on {listen}:{port}: {os.strerror(error.errno or 0)}; stop the "
                "program that has that port, or change pose.port or pose.listen"
            ) from None

    async def close(self) -> None:
        if self._socket:
            self._socket.close()

    async def read(self) -> Sighting | None:
        sender, port = self._settings.sender, self._settings.port
        complaint = (
            f"nothing arrives on UDP port {port}; in Tracker, aim the UDP object stream here"
        )
        with trio.move_on_after(SILENCE_SECONDS):
            while True:
                data, origin = await self._receive()
                if origin != sender:
                    complaint = f"datagrams come from {origin}, but pose.sender is {sender}"
                elif datagram := protocol.decode(data):
                    return self._look_at(datagram)
                else:
                    complaint = f"what {sender} sends to port {port} is not the UDP object stream"
        raise DeviceError(complaint)

    async def _receive(self) -> tuple[bytes, str]:
        """The next datagram that has not been waiting for long."""
        assert self._socket is not None
        while True:
            await trio.lowlevel.checkpoint()
            try:
                data, (origin, _) = self._socket.recvfrom(LONGEST_DATAGRAM)
            except BlockingIOError:
                self._empty_at = trio.current_time()
                with trio.move_on_after(LONGEST_WAIT_SECONDS / 2):
                    await trio.lowlevel.wait_readable(self._socket)
            else:
                if trio.current_time() - self._empty_at <= LONGEST_WAIT_SECONDS:
                    return data, origin

    def _look_at(self, datagram: protocol.Datagram) -> Sighting | None:
        name = self._settings.object
        if (placement := datagram.objects.get(name)) is None:
            self._others = set(sorted(self._others | set(datagram.objects))[:MOST_NAMES])
            if abs(datagram.frame - self._frame) > 1:  # A frame may take several datagrams.
                others = ", ".join(map(repr, sorted(self._others))) or "nothing"
                self.why_unseen = f"{name!r} is not in the stream, which has {others}"
            return None
        if 0 <= self._frame - datagram.frame < MOST_OVERTAKEN_FRAMES:
            self.why_unseen = "the stream repeats old frames; is Tracker paused?"
            return None
        doubt = protocol.doubt_about(placement, self._placement)
        self._frame, self._placement = datagram.frame, placement
        if doubt:
            self.why_unseen = f"{name!r} {doubt}"
            return None
        self.why_unseen = None
        heading = wrap(placement.yaw + math.radians(self._settings.heading_offset_deg))
        # It came after the queue was last found empty, and that is all that is known of its age.
        return Sighting(Pose(placement.x / 1000, placement.y / 1000, heading), self._empty_at)
