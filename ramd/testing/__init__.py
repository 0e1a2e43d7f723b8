"""For plugins' tests: conformance checks, and the parts of an emulator."""

from ramd.sim.physics import Simulation
from ramd.sim.world import load_world
from ramd.testing.device_checks import LoopbackBus, check_camera, check_pose_source, check_robot
from ramd.testing.emulated import EmulatedDevice, EmulatedRobot
from ramd.testing.learner_checks import check_agent, check_classifier
from ramd.testing.lines import Faults, Line, SerialLine
from ramd.testing.rules import ConformanceError

__all__ = [
    "ConformanceError",
    "EmulatedDevice",
    "EmulatedRobot",
    "Faults",
    "Line",
    "LoopbackBus",
    "SerialLine",
    "Simulation",
    "check_agent",
    "check_camera",
    "check_classifier",
    "check_pose_source",
    "check_robot",
    "load_world",
]
