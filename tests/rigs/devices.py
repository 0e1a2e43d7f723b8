"""Drivers opened as the daemon opens them, and simulations for their emulators."""

import shutil
from contextlib import asynccontextmanager, contextmanager
from functools import cache

import pytest

from ramd.plugin import Bridge, Host, in_thread
from ramd.testing import LoopbackBus, Simulation, load_world
from ramd_lego_ble.bluez import Bluez
from tests.rigs.live import until

world = cache(load_world)


def simulation(name="demo", **body):
    usual = world(name)
    return Simulation(usual.model_copy(update={"robot": usual.robot.model_copy(update=body)}))


@asynccontextmanager
async def opened(plugin, host=None, **keys):
    device = plugin(plugin.settings_type(**keys), host or Host(LoopbackBus()))
    with Bridge():
        try:
            await device.open()
            yield device
        finally:
            await device.close()


async def eventually(condition):
    await in_thread(until, condition)


@contextmanager
def on_the_air(hub, **options):
    """Within it, this process and its children reach only the private bus."""
    if not shutil.which("dbus-daemon"):
        pytest.skip("dbus-daemon is not installed")
    with Bluez(hub, **options) as bluez, pytest.MonkeyPatch.context() as patch:
        for name, value in bluez.environment.items():
            patch.setenv(name, value)
        yield bluez


def altered(plugin, **methods):
    return type(f"Altered{plugin.__name__}", (plugin,), methods)
