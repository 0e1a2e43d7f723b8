"""Links to a brick, in the shape that `nxt.brick.Brick` wants, with a deadline on every call.

nxt-python's own Bluetooth transports wait for ever, and misread a reply that arrives in pieces.
"""

import errno
import re
import socket
import threading
import time
from abc import ABC, abstractmethod
from contextlib import suppress
from typing import Any

import usb.core
from nxt.backend.usb import ID_PRODUCT_NXT, ID_VENDOR_LEGO, USBSock
from nxt.brick import Brick

from ramd.plugin import DeviceError, SerialPort
from ramd_nxt.protocol import LONGEST_TELEGRAM, with_length

EXCHANGE_SECONDS = 1.0  # The same as pyusb's.
CONNECT_SECONDS = 10
RFCOMM_CHANNEL = 1
BLUETOOTH_ADDRESS = re.compile(r"([0-9A-Fa-f]{2}:){5}[0-9A-Fa-f]{2}")


def open_brick(link: str) -> Brick:
    if link == "usb":
        return _open_usb()
    return Brick(BluetoothSocket(link) if BLUETOOTH_ADDRESS.fullmatch(link) else BoundPort(link))


def find_on_usb() -> Any:
    try:
        return usb.core.find(idVendor=ID_VENDOR_LEGO, idProduct=ID_PRODUCT_NXT)
    except usb.core.NoBackendError:
        raise DeviceError("libusb is missing; install libusb-1.0-0") from None


def _open_usb() -> Brick:
    if (device := find_on_usb()) is None:
        raise DeviceError("no NXT is on USB; plug it in and switch it on")
    try:
        return USBSock(device).connect()
    except OSError as error:
        if error.errno != errno.EACCES:
            raise
        raise DeviceError(
            "USB access to the NXT is denied; install the udev rule systemd/70-ramd.rules, join "
            "the group dialout, and plug it in again"
        ) from None


class _Stream(ABC):
    type, bsize = "bluetooth", 118

    @abstractmethod
    def _write(self, data: bytes) -> None:
        """All in one piece, even if another thread sends a stop meanwhile."""

    @abstractmethod
    def _read(self, count: int, seconds: float) -> bytes:
        """Fewer, if the time is up."""

    def send(self, data: bytes) -> None:
        self._write(with_length(data))

    def recv(self) -> bytes:
        deadline = time.monotonic() + EXCHANGE_SECONDS
        length = int.from_bytes(self._read_all(2, deadline), "little")
        if not 3 <= length <= LONGEST_TELEGRAM:
            raise DeviceError("the brick's reply is garbled")
        return self._read_all(length, deadline)

    def _read_all(self, count: int, deadline: float) -> bytes:
        if len(data := self._read(count, deadline - time.monotonic())) < count:
            raise DeviceError("the brick does not answer; is it on and in range?")
        return data


class BoundPort(_Stream):
    """A bound /dev/rfcomm device, or any other terminal."""

    def __init__(self, path: str) -> None:
        self._port = SerialPort(path)
        self._port.open()

    def _write(self, data: bytes) -> None:
        self._port.write(data)

    def _read(self, count: int, seconds: float) -> bytes:
        return self._port.read_until(lambda data: len(data) == count, seconds)

    def close(self) -> None:
        self._port.close()


class BluetoothSocket(_Stream):
    def __init__(self, address: str) -> None:
        self._sending = threading.Lock()
        self._socket = _connect_rfcomm(address)
        self._socket.settimeout(EXCHANGE_SECONDS)

    def _write(self, data: bytes) -> None:
        with self._sending:
            self._socket.sendall(data)

    def _read(self, count: int, seconds: float) -> bytes:
        data, deadline = b"", time.monotonic() + seconds
        with suppress(TimeoutError):
            while len(data) < count and (piece := self._socket.recv(count - len(data))):
                data += piece
                if time.monotonic() > deadline:
                    break
        return data

    def close(self) -> None:
        self._socket.close()


def _connect_rfcomm(address: str) -> socket.socket:
    if not hasattr(socket, "AF_BLUETOOTH"):
        raise DeviceError("this Python has no Bluetooth; bind the brick to /dev/rfcomm0 instead")
    link = socket.socket(socket.AF_BLUETOOTH, socket.SOCK_STREAM, socket.BTPROTO_RFCOMM)
    link.settimeout(CONNECT_SECONDS)
    link.connect((address, RFCOMM_CHANNEL))
    return link
