"""The Khepera driver, through the real pyserial, against the emulated robot."""

from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ramd.plugin import DeviceError, JamError, Move, Pose
from ramd.testing import Faults, SerialLine, check_robot
from ramd_khepera import driver, emulator, protocol
from ramd_khepera.driver import KheperaRobot
from ramd_khepera.emulator import EmulatedKhepera
from tests.rigs.devices import eventually, opened, simulation

BRISK = {"acceleration": 255}
NUDGE = Move("nudge", 0.3, 0.3, 0.12)


@pytest.fixture
def line():
    with SerialLine(EmulatedKhepera(simulation("khepera"))) as serving:
        yield serving


def told(*commands):
    robot = EmulatedKhepera(simulation("khepera"))
    robot.receive("".join(commands).encode())
    return robot


def test_it_conforms_even_if_replies_come_late_and_in_pieces(line):
    line.faults = Faults(split=True, delay_seconds=0.01)
    check_robot(KheperaRobot, {"port": line.path} | BRISK, line)


def test_the_recorded_reply_and_both_refusals_are_understood():
    assert protocol.VERSIONS.search(b"b,5.01,5.00\r\n")
    _, *refusals = told("Q\r", "D,1\n").take_sent()
    assert refusals == [b"Command not found\r\n", b"z,Protocol error\r\n"]
    for refusal in refusals:
        with pytest.raises(DeviceError, match="refused"):
            protocol.reply_to("D", refusal.decode().strip())


def test_the_emulator_ramps_as_documented_and_lunges_if_its_counters_are_reset():
    robot = told("C,150,150\n")  # 12.5 mm, which takes half a second by the default profile.
    robot.advance(0.42)
    assert robot.simulation.is_moving
    robot.advance(0.1)
    assert [wheel.count for wheel in robot.wheels] == [150, 150]
    robot.receive(b"G,0,0\n")
    robot.advance(0.05)
    assert robot.simulation.is_moving


@given(
    st.tuples(st.floats(-1, 1), st.floats(-1, 1)),
    st.floats(0.001, 1),
    st.integers(1, 30),
    st.integers(40, 255),
)
def test_each_wheel_covers_its_distance_within_the_stated_time(speeds, seconds, top, acceleration):
    travels = protocol.travels(speeds, seconds, top, acceleration)
    for speed, travel in zip(speeds, travels, strict=True):
        wheel = emulator.Wheel(0, 0, travel.pulses, travel.speed, travel.acceleration)
        for _ in range(round(travel.seconds / 0.002) + 2):
            wheel.advance(0.002)
        assert wheel.is_on_target
        assert wheel.count == pytest.approx(speed * top * 100 * seconds, abs=0.51)


@given(st.text() | st.from_regex(r"[bhknd](,-?[0-9.e]{0,12}){0,9}", fullmatch=True), st.binary())
def test_no_bytes_crash_either_side(text, noise):
    for letter in "HKND":
        with suppress(DeviceError):
            values = protocol.reply_to(letter, text)
            assert values is None or len(values) == text.count(",")
    robot = told(text.upper(), "\n")
    robot.receive(noise + b"\nB\n")
    robot.advance(0.01)
    assert robot.take_sent()[-1] == b"b,5.02,5.01\r\n"


@pytest.mark.trio
async def test_it_connects_past_a_banner_and_half_a_command_and_then_notices_a_restart(
    line, monkeypatch
):
    monkeypatch.setattr(emulator, "BANNER", emulator.BANNER.strip())
    line.faults.delay_seconds = 0.05
    line.device.restart()
    line.device.receive(b"C,1000,10")
    async with opened(KheperaRobot, port=line.path) as robot:
        line.faults.delay_seconds, line.simulation.pose = 0, Pose(0.5, 0.1, 0)
        await robot.stop()  # Its reply is still unread.
        near = (await robot.sense()).proximity
        assert (len(near), near[2] > 0.7, near[7]) == (8, True, 0)
        line.device.restart()
        with pytest.raises(DeviceError, match="restarted"):
            await robot.sense()
    assert line.simulation.driven_seconds == 0


@pytest.mark.trio
async def test_a_wrong_baud_rate_is_named_and_so_is_silence(line, monkeypatch):
    monkeypatch.setattr(driver, "REPLY_SECONDS", 0.25)
    with pytest.raises(DeviceError, match=r"set robot\.baud = 9600"):
        async with opened(KheperaRobot, port=line.path, baud=38400):
            pass
    monkeypatch.setattr(driver, "REPLY_SECONDS", 0)
    line.unplug()
    with pytest.raises(DeviceError, match="at any baud rate"):
        async with opened(KheperaRobot, port=line.path):
            pass


@pytest.mark.trio
async def test_a_held_wheel_is_let_go_in_time_and_the_third_time_is_a_jam(line):
    async with opened(KheperaRobot, port=line.path, **BRISK) as robot:
        line.device.wheels[0].jammed = True
        await robot.move(NUDGE)
        await robot.move(NUDGE)
        with pytest.raises(JamError, match="left motor"):
            await robot.move(NUDGE)
    assert line.device.wheels[0].target is None


@pytest.mark.trio
async def test_corrupt_replies_never_lengthen_a_move(line, monkeypatch):
    async with opened(KheperaRobot, port=line.path, **BRISK) as robot:
        monkeypatch.setattr(driver, "REPLY_SECONDS", 0.1)
        line.faults = Faults(corrupt=0.3, drop=0.1)
        for _ in range(5):
            with suppress(DeviceError):
                await robot.move(NUDGE)
            await eventually(lambda: not line.simulation.is_moving)
            assert max(abs(wheel.count) for wheel in line.device.wheels) <= 36


@pytest.mark.trio
async def test_a_port_that_hangs_up_is_a_device_error():
    with SerialLine(EmulatedKhepera(simulation("khepera"))) as line:
        robot = KheperaRobot(driver.KheperaSettings(port=line.path), None)
        await robot.open()
    for call in robot.sense, robot.stop:
        with pytest.raises(DeviceError, match="cable"):
            await call()
