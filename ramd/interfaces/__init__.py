"""What plugins implement, with no event loop. Outside ramd, import it from `ramd.plugin`."""

from ramd.interfaces.agents import Agent, Policy, Report
from ramd.interfaces.classifiers import Classifier, Scene
from ramd.interfaces.devices import (
    Camera,
    Device,
    DeviceError,
    Frame,
    Image,
    JamError,
    PoseSource,
    Robot,
    Sighting,
)
from ramd.interfaces.host import Bus, Host, Message
from ramd.interfaces.settings import ExistingFile, Plugin, Settings

__all__ = [
    "Agent",
    "Bus",
    "Camera",
    "Classifier",
    "Device",
    "DeviceError",
    "ExistingFile",
    "Frame",
    "Host",
    "Image",
    "JamError",
    "Message",
    "Plugin",
    "Policy",
    "PoseSource",
    "Report",
    "Robot",
    "Scene",
    "Settings",
    "Sighting",
]
