"""The NXT driver, through the real nxt-python, against the emulated brick."""

import array
import errno
import os
import queue
import socket
import threading
from contextlib import suppress
from types import SimpleNamespace
from unittest import mock

import nxt.locator
import pytest
import trio
import usb.core
from hypothesis import given
from hypothesis import strategies as st
from nxt.brick import Brick
from nxt.motor import Mode, Port, RegulationMode, RunState

from ramd.devices.mqtt_robot import MqttRobot
from ramd.plugin import DeviceError, JamError, Move, Pose
from ramd.testing import Faults, SerialLine, check_robot
from ramd_nxt import driver, protocol, sensors, transports
from ramd_nxt.driver import NxtRobot, NxtSettings
from ramd_nxt.emulator import EmulatedNxt
from tests.rigs.devices import eventually, opened, simulation
from tests.rigs.live import until
from tests.rigs.virtual import run_on_virtual_time, virtual_daemon

FORWARD = Move("forward", 0.6, 0.6, 0.5)


@pytest.fixture
def line():
    with SerialLine(EmulatedNxt(simulation())) as serving:
        yield serving


def connected(link, **settings):
    robot = NxtRobot(NxtSettings(link=link, **settings), host=None)
    robot.stopped = threading.Event()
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


def test_the_emulator_takes_the_documented_bytes_from_nxt_pythons_own_backend(line):
    with nxt.locator.find(backends=["devfile"], filename=line.path, config=None) as real:
        mode = Mode.ON | Mode.BRAKE | Mode.REGULATED
        real.set_output_state(Port.B, 60, mode, RegulationMode.SPEED, 0, RunState.RUNNING, 270)
        until(lambda: line.simulation.driven_seconds and not line.simulation.is_moving)
        *_, state, limit, count, _, _ = real.get_output_state(Port.B)
    on_the_wire = protocol.with_length(line.device.telegrams[0]).hex(" ")
    assert on_the_wire == "0c 00 80 04 01 3c 07 01 00 20 0e 01 00 00"
    assert (state, limit, 270 < count < 300) == (RunState.IDLE, 270, True)


@given(st.floats(-1, 1), st.floats(1e-6, 10))
def test_a_powered_wheel_never_gets_the_limit_that_means_for_ever(speed, seconds):
    power, limit = protocol.wheel_command(speed, seconds)
    assert (limit > 0) == (power != 0)


@given(st.lists(st.binary(max_size=16)))
def test_the_firmware_survives_any_telegrams(telegrams):
    firmware = EmulatedNxt(simulation())
    firmware.receive(b"".join(telegrams))
    for telegram in telegrams:
        reply = firmware.handle(telegram)
        assert reply is None or reply[:2] == bytes([2, telegram[1]])


@pytest.mark.parametrize("version", [(1, 29), (1, 5)])
@pytest.mark.parametrize("earlier", [1, -1])
def test_unused_limit_never_carries_into_the_move_that_the_host_dies_in(
    monkeypatch, version, earlier
):
    firmware = EmulatedNxt(simulation(), version)
    robot = wired_to(firmware, monkeypatch)
    for _ in range(10):
        robot.start(Move("cut short", earlier, earlier, 2))
        firmware.advance(0.05)
        robot.brake()
    before = firmware.motors[1].rotation
    robot.start(FORWARD)
    firmware.advance(3)
    assert not firmware.simulation.is_moving
    assert 300 < firmware.motors[1].rotation - before < 300 * 1.25 + 20


def test_the_emulator_would_show_a_limit_that_carried_over(monkeypatch):
    firmware = EmulatedNxt(simulation())
    robot = wired_to(firmware, monkeypatch)
    monkeypatch.setattr(robot, "_clear_limit", lambda _: None)
    robot.start(FORWARD)
    robot.start(FORWARD)
    firmware.advance(3)
    assert firmware.motors[1].rotation > 2 * 300


@pytest.mark.parametrize(
    ("settings", "ahead", "turn"),
    [
        ({}, 1, 1),
        ({"reversed": "left"}, 1, 1),
        ({"reversed": "right"}, -1, -1),
        ({"reversed": True}, -1, -1),
        ({"left_motor": "C", "right_motor": "B"}, 1, -1),
    ],
)
def test_left_is_left(monkeypatch, settings, ahead, turn):
    firmware = EmulatedNxt(simulation())
    wired_to(firmware, monkeypatch, **settings).start(Move("left", 0, 1, 0.5))
    firmware.advance(0.5)
    x, _, heading = firmware.simulation.pose
    assert ((x - 0.25) * ahead > 0.03, heading * turn > 0.5) == (True, True)


def test_it_conforms_even_if_replies_come_late_and_in_pieces(line):
    line.faults = Faults(split=True, delay_seconds=0.03)
    check_robot(NxtRobot, {"link": line.path}, line)


def test_sensing_reports_the_battery_and_keeps_the_brick_awake(monkeypatch):
    brick = EmulatedNxt(simulation())
    robot, brick.sleep_seconds, brick.millivolts = wired_to(brick, monkeypatch), 2, 6200
    for _ in range(3):
        brick.advance(1.5)
        assert robot.read_senses()[:2] == (6.2, True)
    brick.advance(2.5)
    assert brick.is_asleep


def test_bumpers_and_the_ultrasonic_sensor_give_nearness(monkeypatch):
    walled = simulation("khepera", proximity_deg=[0, 180], proximity_metres=0.3)
    brick = EmulatedNxt(walled, sensors={1: 0, 2: 1, 4: 0})
    monkeypatch.setattr(sensors, "time", SimpleNamespace(sleep=brick.advance))
    robot = wired_to(brick, monkeypatch, touch_ports=[1, 2], ultrasonic_ports=[4])
    for x, near in (0.1, (0, 0, 0)), (0.311, (0, 0, 0.6)), (0.51, (1, 0, 1)):
        walled.pose = Pose(x, 0.05, 0)
        assert robot.read_senses().proximity == pytest.approx(near)
    with pytest.raises(DeviceError, match="no ultrasonic sensor answers on port 3"):
        wired_to(brick, monkeypatch, ultrasonic_ports=[3]).read_senses()
    monkeypatch.setattr(sensors, "time", mock.Mock())
    with pytest.raises(DeviceError, match="touch sensor on port 1"):
        wired_to(brick, monkeypatch, touch_ports=[1]).read_senses()


def test_a_bump_is_no_jam_but_three_stalls_in_a_row_are(monkeypatch):
    brick = EmulatedNxt(simulation())
    robot = wired_to(brick, monkeypatch)

    def move(jammed):
        brick.motors[2].jammed = jammed
        robot.start(FORWARD)
        brick.advance(FORWARD.seconds)
        robot.brake()
        robot.confirm(FORWARD)

    for jammed in True, True, False, True, True:
        move(jammed)
    with pytest.raises(JamError, match="motor C"):
        move(jammed=True)
    assert brick.motors[2].speed == 0


@pytest.mark.trio(run=run_on_virtual_time)
async def test_a_jam_pauses_the_run_and_voids_that_step(tmp_path, plug_in):
    class Jams(MqttRobot):
        async def move(self, move):
            if rig.jammed:
                raise JamError("motor C does not turn")
            return await super().move(move)

    plug_in("jams", Jams)
    async with virtual_daemon(
        tmp_path, {"robot.driver": "jams", "agent": {"name": "q-learning"}}
    ) as rig:
        rig.jammed = True
        await rig.ok("start")
        await rig.until_mode("paused")
        assert (rig.state["reason"], rig.steps) == ("jammed: motor C does not turn", [])
        rig.jammed = False
        await rig.ok("resume")
        await rig.until_steps(2)


@pytest.mark.trio
async def test_a_stop_does_not_wait_behind_a_call_to_a_silent_brick(line, monkeypatch):
    monkeypatch.setattr(transports, "EXCHANGE_SECONDS", 600)
    robot, brick = connected(line.path), line.device
    robot.start(FORWARD._replace(seconds=10))
    line.faults.drop = 1
    async with trio.open_nursery() as nursery:
        nursery.start_soon(robot.sense)
        await eventually(lambda: brick.telegrams[-1][1] == 0x0B)
        await robot.stop()
        await eventually(lambda: brick.motors[2].settings[0] == 0)
        assert nursery.child_tasks
        nursery.cancel_scope.cancel()


@pytest.mark.trio
async def test_a_lost_reply_is_a_device_error_and_reopening_mends_it(line, monkeypatch):
    async with opened(NxtRobot, link=line.path) as robot:
        line.faults.drop = 1
        with monkeypatch.context() as patch:
            patch.setattr(transports, "EXCHANGE_SECONDS", 0.05)
            with pytest.raises(DeviceError, match="does not answer"):
                await robot.sense()
        await eventually(lambda: line.device.telegrams[-1][1] == 0x0B)
        await robot.close()
        line.faults.drop = 0
        await robot.open()
        assert (await robot.sense()).battery_volts == 8.1


class Recording(transports.BoundPort):
    def __init__(self, data):
        self._write, self.close, self._data = len, list, data

    def _read(self, count, seconds):
        piece, self._data = self._data[:count], self._data[count:]
        return piece


@given(st.lists(st.binary(max_size=24), min_size=6, max_size=6), st.binary(max_size=40))
def test_no_reply_crashes_the_driver(payloads, noise):
    def replies(*opcodes):
        pairs = zip(opcodes, payloads, strict=False)
        return b"".join(protocol.with_length(bytes([2, code, 0]) + data) for code, data in pairs)

    for data in noise, replies(0x06, 0x06), replies(0x0B, 0x07, 0x0F, 0x0E, 0x10):
        for call in NxtRobot.read_senses, lambda robot: robot.confirm(FORWARD):
            brick = Brick(Recording(protocol.with_length(bytes([2, 0x21, 0])) + data))
            with (
                mock.patch.object(driver, "open_brick", return_value=brick),
                mock.patch.object(sensors, "time"),
                suppress(DeviceError),
            ):
                call(connected("usb", touch_ports=[1], ultrasonic_ports=[2]))


def test_each_way_of_failing_to_connect_names_its_remedy(monkeypatch, tmp_path, line):
    def fails(link, remedy):
        with pytest.raises(DeviceError, match=remedy):
            connected(link)

    monkeypatch.setattr("usb.core.find", lambda **_: None)
    fails("usb", "plug it in")
    denied = mock.Mock(bus=1, address=2)
    denied.reset.side_effect = usb.core.USBError("Access denied", errno=errno.EACCES)
    monkeypatch.setattr("usb.core.find", lambda **_: denied)
    fails("usb", "udev rule")
    fails(str(tmp_path / "rfcomm0"), "No such file")
    fails(__file__, "not a serial port")
    holder = connected(line.path)
    fails(line.path, "another program")
    holder.disconnect()
    for number, remedy in [
        (errno.ECONNREFUSED, "not paired"),
        (errno.EHOSTUNREACH, "Bluetooth is off"),
        (errno.EHOSTDOWN, "switch it on"),
    ]:
        monkeypatch.setattr(
            transports, "_connect_rfcomm", mock.Mock(side_effect=OSError(number, ""))
        )
        fails("00:16:53:01:02:03", remedy)
    monkeypatch.setattr(
        "serial.serialposix.os.open", mock.Mock(side_effect=OSError(errno.EACCES, ""))
    )
    fails(line.path, "group dialout")


def test_a_bluetooth_socket_carries_the_same_bytes_and_notices_a_hang_up(line, monkeypatch):
    near, far = socket.socketpair()
    monkeypatch.setattr(transports, "_connect_rfcomm", lambda _: near)
    terminal = os.open(line.path, os.O_RDWR | os.O_NOCTTY)

    def relay_two_exchanges():
        with far:
            for size in 5, 8:  # The second has a keep-alive before it.
                os.write(terminal, far.recv(size, socket.MSG_WAITALL))
                far.sendall(os.read(terminal, 100))

    threading.Thread(target=relay_two_exchanges, daemon=True).start()
    robot = connected("00:16:53:01:02:03")
    assert robot.read_senses().battery_volts == 8.1
    with pytest.raises(DeviceError):
        robot.read_senses()
    os.close(terminal)
