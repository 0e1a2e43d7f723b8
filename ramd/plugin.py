"""The public names: all that a plugin imports from ramd. Its tests also have `ramd.testing`."""

from ramd.interfaces.agents import Agent, Policy, Report
from ramd.interfaces.classifiers import Classifier, Scene
from ramd.interfaces.devices import (
    Camera,
    DeviceError,
    Frame,
    JamError,
    PoseSource,
    Robot,
    Sighting,
)
from ramd.interfaces.host import Host, Message
from ramd.interfaces.insight import Explained, Fan, Values
from ramd.interfaces.settings import ExistingFile, Settings
from ramd.interfaces.wheels import JamWatch, WheelSettings
from ramd.links.blocking import BlockingRobot, in_thread
from ramd.links.bridge import Bridge
from ramd.links.serial_port import SerialPort, explained
from ramd.world.arena import Arena
from ramd.world.errors import UserError
from ramd.world.light import LightTask
from ramd.world.pose import Outcome, Pose, wrap
from ramd.world.steps import Move, Senses, Step
from ramd.world.tasks import GoalTask, Problem
from ramd.world.terrain import TerrainMap
from ramd.world.track import TrackTask

__all__ = [
    "Agent",
    "Arena",
    "BlockingRobot",
    "Bridge",
    "Camera",
    "Classifier",
    "DeviceError",
    "ExistingFile",
    "Explained",
    "Fan",
    "Frame",
    "GoalTask",
    "Host",
    "JamError",
    "JamWatch",
    "LightTask",
    "Message",
    "Move",
    "Outcome",
    "Policy",
    "Pose",
    "PoseSource",
    "Problem",
    "Report",
    "Robot",
    "Scene",
    "Senses",
    "SerialPort",
    "Settings",
    "Sighting",
    "Step",
    "TerrainMap",
    "TrackTask",
    "UserError",
    "Values",
    "WheelSettings",
    "explained",
    "in_thread",
    "wrap",
]
