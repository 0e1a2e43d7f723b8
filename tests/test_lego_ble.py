"""The hub's driver, through bleak's own BlueZ backend, against an emulated hub on a private bus."""

from contextlib import suppress
from types import SimpleNamespace

import pytest
import trio
from hypothesis import given
from hypothesis import strategies as st
from pybricksdev.ble.lwp3 import messages as oracle
from pylgbst.peripherals import EncodedMotor

from ramd.plugin import DeviceError, Move
from ramd.testing import Faults, check_robot
from ramd_lego_ble import driver, protocol, radio
from ramd_lego_ble.driver import LegoRobot
from ramd_lego_ble.emulator import EmulatedHub
from ramd_lego_ble.hub import HubState
from ramd_lego_ble.protocol import Progress
from tests.rigs.devices import eventually, on_the_air, opened, simulation

LEFT_TURN = Move("left", 0, 0.5, 0.1)


@pytest.fixture
def air():
    with on_the_air(EmulatedHub(simulation())) as bluez:
        yield bluez


def hearing(*messages):
    hub = HubState()
    hub.expect_move(1)
    for message in messages:
        hub.hear(bytes.fromhex(message))
    return hub


async def refuses(air, remedy, **keys):
    with pytest.raises(DeviceError, match=remedy):
        async with opened(LegoRobot, **{"address": air.address} | keys):
            pass


@given(st.integers(1, 80), st.integers(-4, 4), st.integers(-4, 4))
def test_a_timed_move_has_the_bytes_that_pylgbst_sends(eighths, left, right):
    sent = []
    motors = EncodedMotor(SimpleNamespace(send=sent.append), 0x10)
    motors.virtual_ports = 0, 1
    motors.timed(eighths / 8, left / 4, right / 4)
    assert protocol.timed_move(0x10, eighths / 8, left / 4, right / 4) == sent[0].bytes()


def test_pybricksdev_reads_every_other_message_of_both_sides_as_it_was_meant():
    hub = EmulatedHub(simulation())
    hub.greet()
    asked = [
        protocol.pair_up(0, 1),
        protocol.pair_up(0, 1),
        protocol.ask_battery(),
        protocol.select_degrees(1),
        protocol.ask_value(1),
        protocol.brake(1),
    ]
    hub.wheels[1].degrees = -720
    hub.receive(b"".join(asked))
    hub.switch_off()
    pair, _, battery, mode, poll, brake = map(oracle.parse_message, asked)
    assert (pair.port_a, pair.port_b, battery.prop.name) == (0, 1, "BATTERY_VOLTAGE")
    assert (mode.port, mode.mode, mode.notify, poll.port) == (1, 2, False, 1)
    assert (brake.port, brake.mode, brake.unpack("b")) == (1, 0, (127,))
    motor, _, _, paired, error, level, _, value, done, off = map(
        oracle.parse_message, hub.take_sent()
    )
    assert (motor.device.name, paired.port, paired.port_b) == ("TECHNIC_XL_MOTOR", 0x10, 1)
    assert (error.code.name, level.value, value.unpack("<i")) == ("INVALID", 80, (-720,))
    assert (done.port1, done.feedback1, off.action.name) == (1, 0x0A, "WILL_POWER_OFF")


def test_recorded_messages_are_understood_and_an_end_needs_a_beginning():
    hub = hearing("0f000400012f000010000000100000", "060001060600", "0500056105", "050082010a")
    assert (hub.devices, hub.battery_percent, hub.fault, hub.ending) == ({0: 0x2F}, 0, None, None)
    assert hearing("0500820101", "050082010a").ending == Progress.COMPLETED | Progress.IDLE
    assert hearing("0500820105", "070082000a010c").ending == Progress.DISCARDED | Progress.IDLE
    assert hearing("8201 0045" + "00" * 126 + "06 00 01", "06 06 07").battery_percent == 7
    assert "too much current" in hearing("0500058107").fault


FRAMED = st.builds(
    lambda kind, body: protocol.encode(kind, *body),
    st.sampled_from(protocol.Kind),
    st.lists(st.sampled_from([0, 1, 2, 6, 0x0A, 0x10, 0x51, 0xFF]), max_size=10),
)


@given(st.lists(FRAMED | st.binary(max_size=20)))
def test_no_bytes_crash_either_side(pieces):
    state, hub = HubState(), EmulatedHub(simulation(), "boost")
    for piece in pieces:
        state.hear(piece)
        hub.receive(piece)
        hub.advance(0.004)
    assert state.battery_percent is None or 0 <= state.battery_percent <= 100


def test_a_technic_hub_conforms_even_if_its_messages_come_late_and_in_pieces(air):
    air.faults = Faults(split=True, delay_seconds=0.09)
    check_robot(LegoRobot, {"address": air.address.lower()}, air)


@pytest.mark.trio
@pytest.mark.parametrize(("model", "pair"), [("boost", 0x10), ("early-boost", 0x39)])
async def test_a_boost_hubs_own_pair_is_used_in_its_own_order(model, pair):
    hub = EmulatedHub(simulation(), model)
    hub.battery_percent, keys = 9, {"left_motor": "B", "right_motor": "A", "reversed": "right"}
    with on_the_air(hub) as air:
        async with opened(LegoRobot, address=air.address, **keys) as robot:
            await robot.move(LEFT_TURN)
            senses = await robot.sense()
    [move] = [message for message in hub.received if message[0] in (0x61, 0x81)]
    assert (move[1], move[6:8], senses.battery_percent, senses.battery_low) == (
        pair,
        b"\xce\0",
        9,
        True,
    )


@pytest.mark.trio
async def test_without_feedback_the_encoders_say_whether_it_moved(air, monkeypatch):
    monkeypatch.setattr(driver, "FEEDBACK_SECONDS", 0.05)
    air.device.gives_feedback = False
    async with opened(LegoRobot, address=air.address) as robot:
        await robot.move(LEFT_TURN)
        assert (air.simulation.pose.heading > 0, air.simulation.is_moving) == (True, False)
        air.device.obeys_moves = False
        with pytest.raises(DeviceError, match="ignored a move"):
            await robot.move(LEFT_TURN)


@pytest.mark.trio
async def test_it_rolls_on_and_reports_a_hub_that_switches_off_and_finds_it_again(air, monkeypatch):
    hub = air.device
    async with opened(LegoRobot, address=air.address) as robot, trio.open_nursery() as nursery:
        await refuses(air, "another ramd")
        await robot.move(Move("roll", 0.1, 0.1, 10, rolling=True))

        async def switch_off_in_mid_move():
            await eventually(lambda: hub.wheels[1].speed == 0.5)
            hub.switch_off()

        nursery.start_soon(switch_off_in_mid_move)
        with pytest.raises(DeviceError, match="switched itself off"):
            await robot.move(LEFT_TURN._replace(seconds=10))
        assert protocol.brake(0)[2:] not in hub.received
        await eventually(lambda: not air.is_linked)
        with pytest.raises(DeviceError, match="lost"):
            await robot.stop()
        await robot.close()
        with monkeypatch.context() as patch:
            patch.setattr(radio, "SCAN_SECONDS", 0.1)
            await refuses(air, "press its button")
        hub.is_on = True
        await robot.open()
        await robot.move(LEFT_TURN)


@pytest.mark.trio
async def test_a_link_that_a_dead_process_left_is_dropped(air):
    async with opened(LegoRobot, address=air.address) as robot:
        robot._radio._client = None
        await robot.close()
        assert air.is_linked
        await robot.open()
        assert (await robot.sense()).battery_percent == 80


@pytest.mark.trio
async def test_lost_or_corrupt_replies_and_writes_that_hang_meet_their_deadlines(air, monkeypatch):
    async with opened(LegoRobot, address=air.address) as robot:
        with monkeypatch.context() as patch:
            patch.setattr(driver, "REPLY_SECONDS", 0.05)
            air.faults.drop = 1
            with pytest.raises(DeviceError, match="does not answer"):
                await robot.sense()
            air.faults = Faults(corrupt=1)
            for _ in range(5):  # There is no checksum, so some changes cannot be noticed.
                with suppress(DeviceError):
                    assert 0 <= (await robot.sense()).battery_percent <= 100
            patch.setattr(radio, "WRITE_SECONDS", 0.05)
            air.hangs = True
            with pytest.raises(DeviceError, match="does not respond"):
                await robot.stop()


@pytest.mark.trio
async def test_motors_that_cannot_be_timed_or_paired_and_a_radio_that_is_off_are_named(
    air, tmp_path, monkeypatch
):
    air.device.wheels[0].kind = 0x01
    await refuses(air, "port A has no motor that the hub can time")
    air.device.wheels[0].kind = 0x2E
    await refuses(air, "two of one kind")
    with on_the_air(air.device, is_powered=False):
        await refuses(air, "switched off")
    monkeypatch.setenv("DBUS_SYSTEM_BUS_ADDRESS", f"unix:path={tmp_path}/none")
    await refuses(air, "not running")
