"""An emulated hub behind a stand-in for BlueZ, on a private D-Bus, for bleak's real backend.

It needs the program dbus-daemon. Like BlueZ, it keeps a link whose process has died.
"""

import asyncio
import queue
import secrets
import subprocess
import tempfile
import threading
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Self

from dbus_fast import Message, MessageType, Variant
from dbus_fast.aio import MessageBus

from ramd.testing import Line
from ramd_lego_ble import protocol
from ramd_lego_ble.emulator import EmulatedHub

ADAPTER, DEVICE = "org.bluez.Adapter1", "org.bluez.Device1"
SERVICE, CHARACTERISTIC = "org.bluez.GattService1", "org.bluez.GattCharacteristic1"
ADVERTISING_SECONDS = 0.02
_BUS_CONFIG = """<busconfig><listen>unix:path={folder}/bus</listen><auth>EXTERNAL</auth>
<policy context="default"><allow own="*"/><allow send_destination="*"/><allow receive_sender="*"/>
</policy></busconfig>"""


class Bluez(Line[EmulatedHub]):
    """Give the driver `address`, and its process `environment` before it first uses Bluetooth."""

    def __init__(self, device: EmulatedHub, is_powered: bool = True) -> None:
        super().__init__(device)
        self.address = f"90:84:2B:{secrets.token_bytes(3).hex(':').upper()}"
        self._paths = paths = {ADAPTER: "/org/bluez/hci0"}
        paths[DEVICE] = f"{paths[ADAPTER]}/dev_{self.address.replace(':', '_')}"
        paths[SERVICE] = f"{paths[DEVICE]}/service000c"
        paths[CHARACTERISTIC] = f"{paths[SERVICE]}/char000d"
        self.hangs = False  # Writes are then never answered.
        self._written = queue.SimpleQueue[bytes]()
        self._is_notifying = False
        advertised = Variant("ay", bytes([0, 0x40 if device.is_boost else 0x80, 6, 0, 0x61, 0]))
        self._objects = {
            ADAPTER: {"Powered": Variant("b", is_powered), "Roles": Variant("as", ["central"])},
            DEVICE: {
                "Address": Variant("s", self.address),
                "Alias": Variant("s", "rover"),
                "Adapter": Variant("o", paths[ADAPTER]),
                "Connected": Variant("b", False),
                "ServicesResolved": Variant("b", False),
                "UUIDs": Variant("as", [protocol.SERVICE]),
                "ManufacturerData": Variant("a{qv}", {protocol.LEGO: advertised}),
            },
            SERVICE: {
                "UUID": Variant("s", protocol.SERVICE),
                "Device": Variant("o", paths[DEVICE]),
            },
            CHARACTERISTIC: {
                "UUID": Variant("s", protocol.CHARACTERISTIC),
                "Service": Variant("o", paths[SERVICE]),
                "Flags": Variant("as", ["write", "write-without-response", "notify"]),
            },
        }

    @property
    def is_linked(self) -> bool:
        return bool(self._objects[DEVICE]["Connected"].value)

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            folder = stack.enter_context(tempfile.TemporaryDirectory())
            (config := Path(folder, "bus.conf")).write_text(_BUS_CONFIG.format(folder=folder))
            command = ["dbus-daemon", "--nofork", "--print-address", f"--config-file={config}"]
            daemon = stack.enter_context(
                subprocess.Popen(command, stdout=subprocess.PIPE, text=True)
            )
            stack.callback(daemon.terminate)
            assert daemon.stdout is not None
            address = daemon.stdout.readline().strip()
            self.environment = {"DBUS_SYSTEM_BUS_ADDRESS": address}
            self._loop = stack.enter_context(
                asyncio.Runner(loop_factory=asyncio.new_event_loop)
            ).get_loop()
            self._loop.run_until_complete(self._join(address))
            thread = threading.Thread(target=self._loop.run_until_complete, args=[self._radiate()])
            thread.start()
            stack.callback(thread.join)
            self._leave = stack.pop_all()
        return super().__enter__()

    def __exit__(self, *_: object) -> None:
        super().__exit__()
        self._leave.close()

    def read(self, seconds: float) -> bytes:
        with suppress(queue.Empty):
            return self._written.get(timeout=seconds)
        return b""

    def write(self, data: bytes) -> None:
        self._loop.call_soon_threadsafe(self._notify, data)

    async def _join(self, address: str) -> None:
        self._bus = await MessageBus(address).connect()
        self._bus.add_message_handler(self._answer)
        await self._bus.request_name("org.bluez")

    async def _radiate(self) -> None:
        """A link outlasts its hub for a moment, as a real one does until it times out."""
        while not self._closing.is_set():
            was_away = not (self.device.is_on and self.is_plugged_in)
            await asyncio.sleep(ADVERTISING_SECONDS)
            if was_away:
                await asyncio.sleep(5 * ADVERTISING_SECONDS)
                self._link(False)
            elif not self.is_linked:
                self._change(DEVICE, RSSI=Variant("n", -50))
        self._bus.disconnect()

    def _answer(self, call: Message) -> Message | bool | None:
        if call.message_type is not MessageType.METHOD_CALL:
            return None
        match call.member:
            case "GetManagedObjects":
                tree = {path: {kind: self._objects[kind]} for kind, path in self._paths.items()}
                return Message.new_method_return(call, "a{oa{sa{sv}}}", [tree])
            case "Connect" | "Disconnect":
                self._link(call.member == "Connect")
            case "StartNotify" if not self._is_notifying:
                self._is_notifying = True
                self.device.greet()
            case "WriteValue" if self.hangs:
                return True
            case "WriteValue":
                self._written.put(bytes(call.body[0]))
        return Message.new_method_return(call)

    def _link(self, is_up: bool) -> None:
        if is_up != self.is_linked:
            self._is_notifying = False
            self._change(
                DEVICE, Connected=Variant("b", is_up), ServicesResolved=Variant("b", is_up)
            )

    def _notify(self, data: bytes) -> None:
        if self._is_notifying:
            self._change(CHARACTERISTIC, Value=Variant("ay", data))

    def _change(self, kind: str, **values: Variant) -> None:
        self._objects[kind] |= values
        signal = "org.freedesktop.DBus.Properties", "PropertiesChanged", "sa{sv}as"
        self._bus.send(Message.new_signal(self._paths[kind], *signal, [kind, values, []]))
