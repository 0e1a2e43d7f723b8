"""Announce the robot to Home Assistant, by its device-based MQTT discovery."""

import re

from ramd import __version__
from ramd.messages.events import Mode
from ramd.messages.wire import base_topic

_BUTTONS = {
    "start": ("Start", "mdi:play"),
    "pause": ("Pause", "mdi:pause"),
    "resume": ("Resume", "mdi:play-pause"),
    "estop": ("Emergency stop", "mdi:alert-octagon"),
}
_MEASURED = {"state_class": "measurement"}
_DIAGNOSTIC = _MEASURED | {"entity_category": "diagnostic"}
# For each: its name, its event and field, and how to show it.
_SENSORS: dict[str, tuple[str, str, str, dict[str, object]]] = {
    "mode": ("Mode", "state", "mode", {"device_class": "enum", "options": list(Mode)}),
    "reason": (
        "Reason",
        "state",
        "reason and value_json.reason[:255]",
        {"icon": "mdi:information"},
    ),
    "episode": ("Episode", "state", "episode", {"icon": "mdi:counter"}),
    "reward": ("Reward", "episode", "reward", {"suggested_display_precision": 2, **_MEASURED}),
    "battery": (
        "Battery voltage",
        "health",
        "battery_volts",
        {"device_class": "voltage", "unit_of_measurement": "V", **_DIAGNOSTIC},
    ),
    "charge": (
        "Battery",
        "health",
        "battery_percent",
        {"device_class": "battery", "unit_of_measurement": "%", **_DIAGNOSTIC},
    ),
}


def discovery(prefix: str, name: str, web_url: str | None) -> tuple[str, dict[str, object]]:
    """The topic, and the device's description."""
    # An id holds only ASCII letters, digits, - and _, and two names must not share one.
    id_ = "ramd_" + re.sub(r"[^A-Za-z0-9-]", lambda match: f"_{ord(match[0]):x}_", name)
    base = base_topic(name)
    components: dict[str, dict[str, object]] = {}
    for key, (title, topic, field, extra) in _SENSORS.items():
        reading = {
            "state_topic": f"{base}/{topic}",
            "value_template": f"{{{{ value_json.{field} }}}}",
        }
        components[key] = {"platform": "sensor", "name": title, **reading, **extra}
    for key, (title, icon) in _BUTTONS.items():
        press = {"command_topic": f"{base}/request/{key}", "payload_press": "{}", "qos": 1}
        components[key] = {"platform": "button", "name": title, "icon": icon, **press}
    is_reachable = web_url and not web_url.startswith(("http://127.", "http://[::1]"))
    device = {"identifiers": [id_], "name": name, "model": "ramd", "sw_version": __version__}
    return f"{prefix}/device/{id_}/config", {
        "device": device | ({"configuration_url": web_url} if is_reachable else {}),
        "origin": {"name": "ramd", "sw_version": __version__},
        "availability_topic": f"{base}/availability",
        "components": {k: c | {"unique_id": f"{id_}_{k}"} for k, c in components.items()},
    }
