"""One connection to a hub through bleak, which runs on asyncio, with a deadline on every call."""

import asyncio
import socket
import sys
from collections.abc import Awaitable, Callable
from contextlib import nullcontext
from typing import TypeVar

from bleak import BleakClient, BleakScanner
from bleak.backends.device import BLEDevice
from bleak.exc import BleakBluetoothNotAvailableError, BleakDBusError, BleakError

from ramd.plugin import Bridge, DeviceError
from ramd_lego_ble import protocol

T = TypeVar("T")
SCAN_SECONDS, CONNECT_SECONDS = 3, 12
WRITE_SECONDS = 1  # BlueZ itself would wait for ever.

_NO_BLUEZ = "Bluetooth is not running; install bluez, and `sudo systemctl start bluetooth`"
_DENIED = "Bluetooth is denied to this user; join the group bluetooth, and log in again"
_UNAVAILABLE = {
    "POWERED_OFF": "Bluetooth is switched off; try `bluetoothctl power on` and `rfkill list`",
    "NO_BLUETOOTH": "this computer has no Bluetooth adapter; plug one in",
    "NO_BLE_CENTRAL_ROLE": "the Bluetooth adapter is too old; use one for Bluetooth 4.0 or later",
}
_DBUS = {"ServiceUnknown": _NO_BLUEZ, "AccessDenied": _DENIED}


async def scan() -> list[str]:
    """A line for each hub that is waiting for a connection."""
    found = await _call(
        lambda: BleakScanner.discover(SCAN_SECONDS, return_adv=True), CONNECT_SECONDS
    )
    lines = []
    for device, advertisement in found.values():
        if protocol.SERVICE in advertisement.service_uuids:
            _, kind, *_ = advertisement.manufacturer_data.get(protocol.LEGO, b"").ljust(2)
            model = protocol.HUBS.get(kind, "LEGO")
            lines.append(f'a {model} hub named {device.name!r}: address = "{device.address}"')
    return lines


class Radio:
    """It is used from trio, and calls `on_bytes` and `on_loss` there."""

    def __init__(self, on_bytes: Callable[[bytes], None], on_loss: Callable[[], None]) -> None:
        self._on_bytes, self._on_loss = on_bytes, on_loss
        self._client: BleakClient | None = None
        self._claim: socket.socket | None = None

    async def connect(self, address: str) -> None:
        to_trio = Bridge.current().to_trio

        async def connect() -> None:
            if sys.platform == "linux":
                self._claim = _claim(address)
                await _drop_leftover_link(address)
            if not (device := await BleakScanner.find_device_by_address(address, SCAN_SECONDS)):
                raise DeviceError(
                    f"no hub is at {address}; press its button, close any app that has it, and "
                    "see `ramd doctor --list`"
                )
            self._client = client = BleakClient(device, lambda _: to_trio(self._on_loss))
            await client.connect()
            await client.start_notify(
                protocol.CHARACTERISTIC, lambda _, data: to_trio(self._on_bytes, bytes(data))
            )

        await _call(connect, CONNECT_SECONDS)

    async def disconnect(self) -> None:
        client, self._client = self._client, None
        claim, self._claim = self._claim, None
        with claim or nullcontext():
            if client:
                await _call(client.disconnect, WRITE_SECONDS)

    async def write(self, *messages: bytes) -> None:
        """With no response, since BlueZ would hold up a stop while one is awaited."""
        if not (client := self._client):
            raise DeviceError("the hub is not connected")

        async def write() -> None:
            for message in messages:
                await client.write_gatt_char(protocol.CHARACTERISTIC, message, response=False)

        await _call(write, WRITE_SECONDS)


def _claim(address: str) -> socket.socket:
    """BlueZ would let two processes share a hub. The kernel frees this name when its owner dies."""
    claim = socket.socket(socket.AF_UNIX)
    try:
        claim.bind(f"\0ramd-lego-ble-{address}")
    except OSError:
        claim.close()
        raise DeviceError(f"another ramd has the hub {address}; stop it") from None
    return claim


async def _drop_leftover_link(address: str) -> None:
    """BlueZ keeps the link of a process that was killed, and a linked hub cannot be scanned for."""
    from bleak.backends.bluezdbus.manager import get_global_bluez_manager

    bluez = await get_global_bluez_manager()
    path = f"{bluez.get_default_adapter()}/dev_{address.replace(':', '_')}"
    if bluez.is_connected(path):
        async with BleakClient(BLEDevice(address, None, {"path": path})):
            pass


async def _call(function: Callable[[], Awaitable[T]], seconds: float) -> T:
    async def in_time() -> T:
        return await asyncio.wait_for(function(), seconds)

    try:
        return await Bridge.current().run(in_time)
    except TimeoutError:
        fault = "Bluetooth does not respond; bring the hub nearer, or restart Bluetooth"
    except BleakBluetoothNotAvailableError as error:
        fault = _UNAVAILABLE.get(error.reason.name, _DENIED)
    except BleakDBusError as error:
        fault = _DBUS.get(error.dbus_error.rpartition(".")[2], f"Bluetooth failed: {error}")
    except BleakError as error:
        fault = f"the link to the hub is lost: {error}"
    except (OSError, EOFError):
        fault = _NO_BLUEZ
    raise DeviceError(fault)
