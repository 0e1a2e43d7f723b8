import pytest
from ramd_buggy.agent import Greedy
from ramd_buggy.emulator import EmulatedBuggy
from ramd_buggy.robot import Buggy, BuggySettings

from ramd.plugin import DeviceError
from ramd.testing import SerialLine, Simulation, check_agent, check_robot, load_world


@pytest.fixture
def line():
    with SerialLine(EmulatedBuggy(Simulation(load_world("demo")))) as serving:
        yield serving


def test_the_robot_conforms_even_if_its_answers_come_in_pieces(line):
    line.faults.split = True
    check_robot(Buggy, {"port": line.path}, line)


def test_a_garbled_answer_is_a_device_error(line):
    robot = Buggy(BuggySettings(port=line.path), host=None)
    robot.connect()
    assert robot.read_senses().battery_volts == 7.4
    line.faults.corrupt = 1
    with pytest.raises(DeviceError):
        robot.read_senses()
    robot.disconnect()


def test_the_agent_conforms():
    check_agent(Greedy, {"known_after": 1})
