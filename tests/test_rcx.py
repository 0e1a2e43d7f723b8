"""The RCX driver, through the real pyserial, against the emulated brick and tower."""

import pytest
import trio
from hypothesis import given
from hypothesis import strategies as st

from ramd.plugin import Arena, DeviceError, Host, Move, Pose, TrackTask
from ramd.testing import Faults, LoopbackBus, SerialLine, check_pose_source, check_robot
from ramd.world.steps import Observation
from ramd.world.tasks import Moment
from ramd_rcx import protocol, tower
from ramd_rcx.driver import RcxPose, RcxRobot
from ramd_rcx.emulator import EmulatedRcx
from ramd_rcx.protocol import Op
from tests.rigs.devices import eventually, opened, simulation

ONE_MOTOR = {"left_motor": "A", "right_motor": "A"}
RECORDED = [  # From a real tower: the echo, the reply, and its data.
    ("55ff00 10ef 10ef", "55ff00 ef10 ef10", ""),
    ("55ff00 916e 04fb 956a", "55ff00 6e91 6e91", ""),
    ("55ff00 25da 00ff 00ff 00ff 04fb 00ff 29d6", "55ff00 da25 00ff da25", "00"),
]


def serving(name, monkeypatch):
    """With bytes that take no time. The live test has the true pace."""
    brick = EmulatedRcx(simulation(name))
    brick.byte_seconds = 0
    monkeypatch.setattr(tower, "QUIET_SECONDS", 0.015)
    return SerialLine(brick)


@pytest.fixture
def line(monkeypatch):
    with serving("two-slope", monkeypatch) as car:
        yield car


def starts(brick):
    return sum(command[0] & ~protocol.TOGGLE == Op.START_TASK for command in brick.obeyed)


def lose_one_reply(brick, opcode):
    send = brick.send

    def lossy(message):
        if (message[3] ^ 0xFF) & ~protocol.TOGGLE == opcode:
            brick.send = send
        else:
            send(message)

    brick.send = lossy


def test_both_sides_match_the_recordings():
    brick = EmulatedRcx(simulation())
    requests = [bytes([Op.PING]), bytes([Op.SELECT_PROGRAM, 4]), protocol.download(0, bytes(4))[0]]
    for request, recorded in zip(requests, RECORDED, strict=True):
        echo, reply, data = map(bytes.fromhex, recorded)
        brick.receive(echo)
        assert (protocol.frame(request), brick.take_sent()) == (echo, [reply])
        assert protocol.reply_in(echo, request) is None
        for lost in range(4):
            assert protocol.reply_in(echo + reply[lost:], request) == data


@given(st.binary(max_size=60), st.integers(3, 10), st.integers(1, 255))
def test_no_bytes_crash_the_parser_and_no_changed_byte_gets_past_it(noise, where, change):
    request = bytes([Op.BATTERY])
    echo, reply = protocol.frame(request), bytearray(protocol.frame(b"\xc7\x28\x23"))
    protocol.reply_in(noise, request)
    assert protocol.reply_in(echo + noise + reply, request) == b"\x28\x23"
    reply[where] ^= change
    assert protocol.reply_in(echo + reply, request) is None


@given(st.lists(st.tuples(st.sampled_from(Op), st.binary(min_size=5, max_size=5))), st.binary())
def test_no_commands_or_byte_code_crash_the_emulator(commands, noise):
    brick = EmulatedRcx(simulation())
    payloads = [bytes([op]) + data[: op & 7] for op, data in commands]
    for payload in (
        *protocol.download(1, b"".join(payloads)[:99] + noise[:99]),
        b"\x71\x01",
        *payloads,
    ):
        brick.receive(protocol.frame(payload))
        brick.advance(0.02)
    brick.receive(noise + protocol.frame(b"\x18") + protocol.frame(b"\x10"))
    assert brick.take_sent()[-1] == protocol.frame(b"\xef")


def test_the_robot_conforms_even_if_replies_lose_their_headers_and_come_in_pieces(monkeypatch):
    with serving("demo", monkeypatch) as line:
        line.faults.split, line.device.header = True, b""
        check_robot(RcxRobot, {"port": line.path}, line)


def test_the_rotation_sensor_conforms_and_keeps_its_count_when_reopened(line):
    keys, places = {"port": line.path, "metres_per_count": 0.001}, [Pose(0, 0, 0), Pose(0.7, 0, 0)]
    check_pose_source(RcxPose, keys, line.simulation, line.unplug, places=places)


@pytest.mark.trio
async def test_rolling_moves_change_power_without_a_gap_and_the_brick_ends_the_last(
    line, monkeypatch
):
    monkeypatch.setattr(tower, "REPLY_SECONDS", 30)  # A slow computer must cause no retry.
    brick, host = line.device, Host(LoopbackBus())
    sensor = opened(RcxPose, host, port=line.path, metres_per_count=0.001)
    robot = RcxRobot(RcxRobot.settings_type(port=line.path, **ONE_MOTOR), host)
    async with sensor as source:
        await robot.open()
        before = len(brick.obeyed)
        for speed, seconds in (0.5, 10), (0.5, 10), (0.875, 0.3):
            await robot.move(Move("roll", speed, speed, seconds, rolling=True))
        sent = [command.hex() for command in brick.obeyed[before:]]
        assert sent[:5] == ["140002e803", "13010203", "e181", "7101", "7901"]
        assert sent[5:] == ["1400021e00", "13010206", "7101"]
        await eventually(lambda: line.simulation.driven_seconds and not line.simulation.is_moving)
        assert (await robot.sense())[:2] == (9.0, False)
        await robot.close()
        assert (await source.read()).pose.x == pytest.approx(line.simulation.pose.x, abs=0.001)

        brick.carry_to(Pose(0, 0, 0))
        assert (await source.read()).pose.x > 0.02
        brick.press_run()
        await trio.sleep(0.02)
        assert ((await source.read()).pose.x, line.simulation.is_moving) == (0, False)
        monkeypatch.setattr(tower, "REPLY_SECONDS", 0.2)
        lose_one_reply(brick, Op.READ)
        assert (await source.read(), "loses replies" in source.why_unseen) == (None, True)


def test_a_track_step_is_not_charged_for_the_time_that_starting_takes():
    task = TrackTask(start=Pose(0, 0, 0), locations=3, spacing=0.1, goal_seconds=1)
    seen = [Observation(Pose(x, 0, 0), time=t) for x, t in [(0, 0), (0.01, 0.6), (0.1, 1.5)]]
    assert task.judge(Arena([(-1, -1), (1, -1), (0, 1)]), seen, Moment(1)).reward == 0


@pytest.mark.trio
@pytest.mark.parametrize("answers_repeats", [True, False])
async def test_a_retried_move_is_made_once(line, answers_repeats):
    brick, move = line.device, Move("go", 1, 1, 0.05)
    async with opened(RcxRobot, port=line.path, **ONE_MOTOR) as robot:
        brick.answers_repeats = answers_repeats
        lose_one_reply(brick, Op.START_TASK)
        if answers_repeats:
            await robot.move(move)
        else:
            with pytest.raises(DeviceError, match="does not answer"):
                await robot.move(move)
    assert (starts(brick), line.simulation.is_moving) == (1, False)


@pytest.mark.trio
async def test_a_stop_cuts_in_on_the_retries_of_another_command(line, monkeypatch):
    async with opened(RcxRobot, port=line.path, **ONE_MOTOR) as robot:
        await robot.move(Move("roll", 0.2, 0.2, 10, rolling=True))
        monkeypatch.setattr(tower, "ATTEMPTS", 10**6)
        brick, send = line.device, line.device.send
        brick.send = lambda message: message[3] & 0xF0 == 0xD0 and send(message)

        async def renew():
            with pytest.raises(DeviceError):
                await robot.move(Move("roll", 1, 1, 10, rolling=True))

        async with trio.open_nursery() as nursery:
            nursery.start_soon(renew)
            await eventually(lambda: brick.motors[1].level == 7)
            await robot.stop()
    assert (starts(brick), brick.motors[1].is_on) == (1, False)


@pytest.mark.trio
async def test_retries_get_past_corrupt_replies_and_a_change_of_program_is_noticed(line):
    async with opened(RcxRobot, port=line.path, **ONE_MOTOR) as robot:
        line.faults = Faults(corrupt=0.3)
        assert [(await robot.sense()).battery_volts for _ in range(3)] == [9.0] * 3
        line.faults, line.device.program = Faults(), 0
        with pytest.raises(DeviceError, match="another program"):
            await robot.sense()


@pytest.mark.trio
@pytest.mark.parametrize(
    ("trouble", "remedy"),
    [
        ({"is_in_sight": False}, "turn it to the tower"),
        ({"is_in_sight": False, "echoes": False}, "9 V battery"),
        ({"firmware": (0, 0)}, "no firmware"),
        ({"free_bytes": 0}, "no room"),
    ],
)
async def test_each_way_of_failing_to_connect_names_its_remedy(line, monkeypatch, trouble, remedy):
    monkeypatch.setattr(tower, "ATTEMPTS", 2)
    vars(line.device).update(trouble)
    with pytest.raises(DeviceError, match=remedy):
        async with opened(RcxRobot, port=line.path):
            pass
