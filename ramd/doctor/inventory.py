"""The ports, cameras and other devices that this computer can see."""

import os
from pathlib import Path
from typing import Any

import trio
from serial.tools.list_ports import comports

from ramd.daemon.supervisor import OPEN_SECONDS, deadline
from ramd.doctor.census import load_all
from ramd.interfaces import Device, DeviceError
from ramd.links.bridge import Bridge
from ramd.registry import CAMERAS, POSE_SOURCES, ROBOTS, Group

VIDEO = Path("/sys/class/video4linux")
DEVICE_GROUPS: tuple[Group[Any], ...] = ROBOTS, CAMERAS, POSE_SOURCES


def ports() -> list[str]:
    return [_described(port.device, port.description, "dialout") for port in sorted(comports())]


def cameras() -> list[str]:
    """A webcam's second node carries no pictures, and has the index 1."""
    nodes = [each for each in sorted(VIDEO.glob("video*")) if _says(each / "index") == "0"]
    return [_described(f"/dev/{node.name}", _says(node / "name"), "video") for node in nodes]


async def take_inventory() -> dict[str, list[str]]:
    found = {"serial ports": ports(), "cameras": cameras()}

    async def ask(name: str, plugin: type[Device]) -> None:
        try:
            with deadline(OPEN_SECONDS, "it did not finish"):
                found[name] += await plugin.discover()
        except Exception as error:
            found[name].append(
                f"cannot look: {error if isinstance(error, DeviceError) else repr(error)}"
            )

    with Bridge():
        async with trio.open_nursery() as nursery:
            for group in DEVICE_GROUPS:
                for name, plugin in load_all(group)[0].items():
                    if plugin.discover.__qualname__ != Device.discover.__qualname__:
                        found.setdefault(name, [])
                        nursery.start_soon(ask, name, plugin)
    return found


def _says(path: Path) -> str:
    return path.read_text(errors="replace").strip()


def _described(path: str, name: str, group: str) -> str:
    remedy = f"; you have no access, so join the group {group} and log in again"
    return f"{path}: {name}{'' if os.access(path, os.R_OK | os.W_OK) else remedy}"
