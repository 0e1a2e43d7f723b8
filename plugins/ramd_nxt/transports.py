"""Links to a brick, in the shape that `nxt.brick.Brick` wants, with a deadline on every call.

nxt-python's own Bluetooth transports wait for ever, and misread a reply that arrives in pieces.
"""

import re
import socket
import threading
import time
from abc import ABC, abstractmethod

import serial
import usb.core
from nxt.backend.usb import ID_PRODUCT_NXT, ID_VENDOR_LEGO, USBSock
from nxt.brick import Brick

from ramd.interfaces import DeviceError
from ramd_nxt.protocol import LONGEST_TELEGRAM, with_length

EXCHANGE_SECONDS = 1.0  # The same as pyusb's.
CONNECT_SECONDS = 10
RFCOMM_CHANNEL = 1
BLUETOOTH_ADDRESS = re.compile(r"([0-9A-Fa-f]{2}:){5}[0-9A-Fa-f]{2}")


def open_brick(link: str) -> Brick:
    if link == "usb":
        return _open_usb()
    return Brick(BluetoothSocket(link) if BLUETOOTH_ADDRESS.fullmatch(link) else SerialPort(link))


def _open_usb() -> Brick:
    try:
        device = usb.core.find(idVendor=ID_VENDOR_LEGO, idProduct=ID_PRODUCT_NXT)
    except usb.core.NoBackendError:
        raise DeviceError("libusb is missing; install libusb-1.0-0") from None
    if device is None:
        raise DeviceError("no NXT is on USB; plug it in and switch it on")
    return USBSock(device).connect()


class _Stream(ABC):
    type, bsize = "bluetooth", 118

    def __init__(self) -> None:
        self._sending = threading.Lock()

    @abstractmethod
    def _write(self, data: bytes) -> None: ...

    @abstractmethod
    def _read_some(self, most: int) -> bytes:
        """At least one byte, or none after `EXCHANGE_SECONDS`."""

    def send(self, data: bytes) -> None:
        with self._sending:  # A stop from another thread must not land inside this telegram.
            self._write(with_length(data))

    def recv(self) -> bytes:
        deadline = time.monotonic() + EXCHANGE_SECONDS
        length = int.from_bytes(self._read(2, deadline), "little")
        if not 3 <= length <= LONGEST_TELEGRAM:
            raise DeviceError("the brick's reply is garbled")
        return self._read(length, deadline)

    def _read(self, count: int, deadline: float) -> bytes:
        data = b""
        while len(data) < count:
            if time.monotonic() > deadline or not (piece := self._read_some(count - len(data))):
                raise DeviceError("the brick does not answer; is it on and in range?")
            data += piece
        return data


class SerialPort(_Stream):
    """A bound /dev/rfcomm device, or any other terminal."""

    def __init__(self, path: str) -> None:
        super().__init__()
        self._port = serial.Serial(
            path, timeout=EXCHANGE_SECONDS, write_timeout=EXCHANGE_SECONDS, exclusive=True
        )

    def _write(self, data: bytes) -> None:
        self._port.write(data)

    def _read_some(self, most: int) -> bytes:
        return self._port.read(most)

    def close(self) -> None:
        self._port.close()


class BluetoothSocket(_Stream):
    def __init__(self, address: str) -> None:
        super().__init__()
        self._socket = _connect_rfcomm(address)
        self._socket.settimeout(EXCHANGE_SECONDS)

    def _write(self, data: bytes) -> None:
        self._socket.sendall(data)

    def _read_some(self, most: int) -> bytes:
        try:
            return self._socket.recv(most)
        except TimeoutError:
            return b""

    def close(self) -> None:
        self._socket.close()


def _connect_rfcomm(address: str) -> socket.socket:
    if not hasattr(socket, "AF_BLUETOOTH"):
        raise DeviceError("this Python has no Bluetooth; bind the brick to /dev/rfcomm0 instead")
    link = socket.socket(socket.AF_BLUETOOTH, socket.SOCK_STREAM, socket.BTPROTO_RFCOMM)
    link.settimeout(CONNECT_SECONDS)
    link.connect((address, RFCOMM_CHANNEL))
    return link
