"""A configuration for a robot and a tracker that speak MQTT."""

import copy

import tomli_w

BASE = {
    "name": "rover",
    "state_dir": "state",
    "web": {"enabled": False},
    "robot": {"driver": "mqtt", "topic": "robots/rover", "settle_seconds": 0.25},
    "actions": {
        "left": {"left": 0.2, "right": 1.0, "seconds": 0.5},
        "forward": {"left": 1.0, "right": 1.0, "seconds": 0.5},
        "right": {"left": 1.0, "right": 0.2, "seconds": 0.5},
    },
    "pose": {"source": "mqtt", "topic": "robots/rover/pose"},
    "arena": {"boundary": [[0, 0], [2, 0], [2, 1.5], [0, 1.5]]},
    "task": {
        "start": {"x": 0.25, "y": 0.35, "heading_deg": 0},
        "goal": {"x": 1.75, "y": 1.1, "radius": 0.12},
    },
    "agent": {"name": "ram-rmax", "grid": {"columns": 40, "rows": 30, "headings": 16}},
}


def write_config(folder, changes=None):
    """`changes` maps dotted keys to values. None removes a key."""
    data = copy.deepcopy(BASE)
    for dotted, value in (changes or {}).items():
        *tables, key = dotted.split(".")
        table = data
        for name in tables:
            table = table.setdefault(name, {})
        table.pop(key, None)
        if value is not None:
            table[key] = copy.deepcopy(value)
    path = folder / "config.toml"
    path.write_text(tomli_w.dumps(data))
    return path
