"""The NXT driver, through the real nxt-python, against the emulated brick."""

import array
import os
import queue
import socket
import threading
from types import SimpleNamespace
from unittest import mock

import nxt.locator
import pytest
import trio
from hypothesis import given
from hypothesis import strategies as st
from nxt.motor import Mode, Port, RegulationMode, RunState

from ramd.interfaces import DeviceError
from ramd.links.blocking import in_thread
from ramd.sim.physics import Simulation
from ramd.sim.world import load_world
from ramd.world.steps import Move
from ramd_nxt import protocol, transports
from ramd_nxt.driver import NxtRobot, NxtSettings
from ramd_nxt.emulator import Emulator
from ramd_nxt.firmware import Firmware
from tests.rigs.live import until

WORLD = load_world("demo")
FORWARD = Move("forward", 0.6, 0.6, 0.5)


@pytest.fixture
def brick():
    with Emulator(Firmware(Simulation(WORLD))) as emulator:
        yield emulator


def connected(link, **settings):
    robot = NxtRobot(NxtSettings(link=link, **settings), host=None)
    robot.connect()
    return robot


def wired_to(firmware, monkeypatch, **settings):
    """Over USB, with pyusb's endpoints leading straight to a firmware whose time the test keeps."""
    replies = queue.SimpleQueue()

    def write(telegram):
        if reply := firmware.handle(telegram):
            replies.put(array.array("B", reply))

    endpoints = SimpleNamespace(write=write), SimpleNamespace(read=lambda _: replies.get_nowait())
    device = mock.Mock(bus=1, address=2, get_active_configuration=lambda: {(0, 0): endpoints})
    monkeypatch.setattr("usb.core.find", lambda **_: device)
    return connected("usb", **settings)


def test_the_emulator_takes_the_documented_bytes_from_nxt_pythons_own_backend(brick):
    with nxt.locator.find(backends=["devfile"], filename=brick.path, config=None) as real:
        mode = Mode.ON | Mode.BRAKE | Mode.REGULATED
        real.set_output_state(Port.B, 60, mode, RegulationMode.SPEED, 0, RunState.RUNNING, 270)
        until(lambda: brick.received and not brick.firmware.is_moving)
        *_, state, limit, count, _, _ = real.get_output_state(Port.B)
    on_the_wire = protocol.with_length(brick.received[0]).hex(" ")
    assert on_the_wire == "0c 00 80 04 01 3c 07 01 00 20 0e 01 00 00"
    assert (state, limit, 270 < count < 300) == (RunState.IDLE, 270, True)


@given(st.floats(-1, 1), st.floats(1e-6, 10))
def test_a_powered_wheel_never_gets_the_limit_that_means_for_ever(speed, seconds):
    power, limit = protocol.wheel_command(speed, seconds)
    assert (limit > 0) == (power != 0)


@given(st.lists(st.binary(max_size=16)))
def test_the_firmware_survives_any_telegrams(telegrams):
    firmware = Firmware(Simulation(WORLD))
    for telegram in telegrams:
        reply = firmware.handle(telegram)
        assert reply is None or reply[:2] == bytes([2, telegram[1]])


@pytest.mark.parametrize("version", [(1, 29), (1, 5)])
@pytest.mark.parametrize("earlier", [1, -1])
def test_unused_limit_never_carries_into_the_move_that_the_host_dies_in(
    monkeypatch, version, earlier
):
    firmware = Firmware(Simulation(WORLD), version)
    robot = wired_to(firmware, monkeypatch)
    for _ in range(10):
        robot.start(Move("cut short", earlier, earlier, 2))
        firmware.advance(0.05)
        robot.brake()
    before = firmware.motors[1].rotation
    robot.start(FORWARD)
    firmware.advance(60)
    assert not firmware.is_moving
    assert 300 < firmware.motors[1].rotation - before < 300 * 1.25 + 20


def test_the_emulator_would_show_a_limit_that_carried_over(monkeypatch):
    firmware = Firmware(Simulation(WORLD))
    robot = wired_to(firmware, monkeypatch)
    monkeypatch.setattr(robot, "_clear_limit", lambda _: None)
    robot.start(FORWARD)
    robot.start(FORWARD)
    firmware.advance(60)
    assert firmware.motors[1].rotation > 2 * 300


@pytest.mark.parametrize(
    ("settings", "ahead", "turn"),
    [({}, 1, 1), ({"reversed": True}, -1, -1), ({"left_motor": "C", "right_motor": "B"}, 1, -1)],
)
def test_left_is_left(monkeypatch, settings, ahead, turn):
    firmware = Firmware(Simulation(WORLD))
    wired_to(firmware, monkeypatch, **settings).start(Move("left", 0, 1, 0.5))
    firmware.advance(0.5)
    x, _, heading = firmware.simulation.pose
    assert ((x - WORLD.robot.start.x) * ahead > 0.03, heading * turn > 0.5) == (True, True)


@pytest.mark.trio
@pytest.mark.parametrize("split", [False, True])
async def test_the_host_ends_a_move_and_the_brick_confirms_it(brick, split):
    brick.splits_replies = split
    robot = connected(brick.path)
    await robot.move(FORWARD._replace(seconds=0.1))
    powers = [telegram[3] for telegram in brick.received if telegram[1] == 0x04]
    assert (powers, brick.firmware.is_moving) == ([60, 60, 0, 0], False)
    assert brick.firmware.simulation.pose.x > WORLD.robot.start.x
    brick.firmware.millivolts = 6200
    assert (await robot.sense())[:2] == (6.2, True)


@pytest.mark.trio
async def test_a_stop_does_not_wait_behind_a_call_to_a_silent_brick(brick, monkeypatch):
    monkeypatch.setattr(transports, "EXCHANGE_SECONDS", 600)
    robot = connected(brick.path)
    robot.start(FORWARD._replace(seconds=10))
    brick.silent = True
    async with trio.open_nursery() as nursery:
        nursery.start_soon(robot.sense)
        await in_thread(until, lambda: brick.received[-1][1] == 0x0B)
        await robot.stop()
        await in_thread(until, lambda: brick.firmware.motors[2].settings[0] == 0)
        assert nursery.child_tasks
        nursery.cancel_scope.cancel()


@pytest.mark.parametrize("fault", ["silent", "corrupts_replies"])
def test_a_bad_reply_or_none_is_a_device_error(brick, fault):
    robot = connected(brick.path)
    setattr(brick, fault, True)
    with pytest.raises(DeviceError, match=r"does not answer|garbled"):
        robot.confirm()
    robot.disconnect()
    setattr(brick, fault, False)
    robot.connect()
    assert robot.read_senses().battery_volts == 8.1


def test_a_missing_brick_is_named(monkeypatch, tmp_path):
    monkeypatch.setattr("usb.core.find", lambda **_: None)
    for link, complaint in ("usb", "plug it in"), (str(tmp_path / "rfcomm0"), "No such file"):
        with pytest.raises(DeviceError, match=complaint):
            connected(link)


def test_a_bluetooth_socket_carries_the_same_bytes_and_notices_a_hang_up(brick, monkeypatch):
    near, far = socket.socketpair()
    monkeypatch.setattr(transports, "_connect_rfcomm", lambda _: near)
    terminal = os.open(brick.path, os.O_RDWR | os.O_NOCTTY)

    def relay_two_exchanges():
        with far:
            for _ in range(2):
                os.write(terminal, far.recv(100))
                far.sendall(os.read(terminal, 100))

    threading.Thread(target=relay_two_exchanges, daemon=True).start()
    robot = connected("00:16:53:01:02:03")
    assert robot.read_senses().battery_volts == 8.1
    with pytest.raises(DeviceError):
        robot.read_senses()
    os.close(terminal)
