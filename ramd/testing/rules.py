"""What all conformance checks share."""

from collections.abc import Mapping
from typing import Any

from ramd.interfaces import Plugin, Settings
from ramd.registry import GROUPS
from ramd.world.validation import validate

Keys = Mapping[str, Any]  # As in the plugin's table of a configuration.


class ConformanceError(AssertionError):
    """The message is the rule that the plugin broke."""


def require(condition: object, rule: str) -> None:
    if not condition:
        raise ConformanceError(rule)


def settings_for(plugin: type[Plugin], keys: Keys) -> Settings:
    group = next((each for each in GROUPS if issubclass(plugin, each.interface)), None)
    flaw = group.flaw_of(plugin) if group else "is not a subclass of any of ramd's interfaces"
    require(not flaw, f"{plugin.__name__} {flaw}")
    return validate(plugin.settings_type, keys, plugin.__name__)
