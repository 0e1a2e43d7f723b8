"""From a configuration to a daemon. No device is touched here."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import trio

from ramd.config.loading import Config, parse_config
from ramd.config.tables import ArenaTable
from ramd.daemon.capture import Capture
from ramd.daemon.changes import Changes
from ramd.daemon.core import Daemon
from ramd.daemon.drive import Drive
from ramd.daemon.learner import Learner
from ramd.daemon.modes import State
from ramd.daemon.parts import Parts
from ramd.daemon.run import Storage
from ramd.daemon.setup import Setup
from ramd.daemon.supervisor import Supervisor
from ramd.daemon.tracker import Tracker
from ramd.files.toml import read_toml
from ramd.interfaces import Bus, Camera, Host, PoseSource, Robot
from ramd.interfaces.classifiers import map_terrain
from ramd.journal.folder import StateFolder
from ramd.links.bridge import Bridge
from ramd.links.client import tls_context
from ramd.links.connection import Connection
from ramd.messages.requests import Code, RefusalError, SaveSetup
from ramd.mqtt.face import MqttFace
from ramd.registry import make_agent
from ramd.world.errors import UserError, blaming
from ramd.world.tasks import Problem
from ramd.world.terrain import TerrainMap

RELOADABLE = {
    "actions",
    "arena",
    "terrain",
    "task",
    "agent",
    "robot.max_move_metres",
    "robot.radius",
}


def make_setup(config: Config) -> Setup:
    """Read every file that the configuration names, and check all that can be checked at rest."""
    with blaming(f"{config.path}: "):
        _check_credentials(config)
        classifiers = config.classifiers()
        setup = Setup(
            classifiers,
            config.agent,
            config.moves,
            config.resolved(),
            _meaning(config),
            config.notes,
            config.arena if config.tables.arena else None,
        )
        if config.lacks:
            return setup
        task, scene = config.task, config.scene
        terrain = map_terrain(classifiers, scene)
        problem = Problem(task.build(), config.arena, terrain, config.actions)
        blank = dict.fromkeys(classifiers, TerrainMap.uniform(config.arena.bounds))
        with blaming("agent."):
            make_agent(config.agent, replace(problem, terrain=blank | terrain), 0)
    still, drives = task.still_seconds, task.reset == "drive"
    return replace(setup, posed=problem, scene=scene, still_seconds=still, drives_home=drives)


def make_daemon(
    config: Config, setup: Setup, folder: StateFolder, bus: Bus, web_url: str | None = None
) -> Daemon:
    tables, changes = config.tables, Changes()
    capture = Capture(tables.camera, changes) if tables.camera else None
    robot, camera, source = _make_devices(config, Host(bus, capture, folder.path))
    state = State(changes, setup.agent.name, folder.is_halted)
    parts = Parts(
        state,
        setup,
        Storage(folder),
        Supervisor("broker", changes),
        Drive(robot, tables.robot.settle_seconds, changes),
        capture,
        Tracker(source, tables.pose.latency_seconds, changes, lambda: state.may_move),
        Learner(changes),
        Learner(changes),
        web_url,
    )
    return Daemon(parts, camera, _ConfigFile(config))


def check_devices(config: Config) -> None:
    """Make them as the daemon would, since a constructor may refuse what its settings allow."""

    async def make() -> None:
        table, never_connected = config.tables.camera, Connection(config.tables.mqtt, Bridge())
        _make_devices(config, Host(never_connected, Capture(table, Changes()) if table else None))

    trio.run(make)


def make_mqtt_face(config: Config, connection: Connection, daemon: Daemon) -> MqttFace:
    home = config.tables.home_assistant
    return MqttFace(config.tables.name, connection, daemon, home.prefix if home.enabled else None)


def _make_devices(config: Config, host: Host) -> tuple[Robot, Camera | None, PoseSource]:
    with blaming(f"{config.path}: "):
        return (
            config.robot.plugin(config.robot.settings, host),
            config.camera.plugin(config.camera.settings, host) if config.camera else None,
            config.pose.plugin(config.pose.settings, host),
        )


def _check_credentials(config: Config) -> None:
    mqtt = config.tables.mqtt
    tls_context(mqtt)
    config.tables.web.read_token()
    if not mqtt.read_password() and mqtt.user and not mqtt.url:
        raise UserError("mqtt.password: missing; the embedded broker needs one for its username")


@dataclass(frozen=True)
class _ConfigFile:
    running: Config

    @property
    def _path(self) -> Path:
        return self.running.copy or self.running.path

    def reread(self) -> Setup:
        with blaming(f"{self._path}: "):
            config = parse_config(read_toml(self._path), self.running.path)
        setup = make_setup(config)
        old, new = _by_key(self.running.resolved()), _by_key(dict(setup.settings))
        fixed = [
            key
            for key in sorted(old | new)
            if old.get(key) != new.get(key) and not {key, key.partition(".")[0]} & RELOADABLE
        ]
        if fixed:
            raise UserError(f"{self._path}: {', '.join(fixed)}: changing this needs a restart")
        return setup

    def save(self, drawn: SaveSetup) -> None:
        from ramd.files.editing import edit_toml

        task, origin = drawn.model_dump(exclude_none=True), self.running.path
        arena = {key: task.pop(key) for key in ArenaTable.model_fields if key in task}
        if arena.get("safe") == []:
            arena["safe"] = None
        changes = {name: keys for name, keys in (("arena", arena), ("task", task)) if keys}
        try:
            edit_toml(self._path, changes, lambda data: make_setup(parse_config(data, origin)))
        except OSError as error:
            raise RefusalError(
                Code.STORAGE,
                f"cannot write to {self._path}: {error.strerror}; put the values into it by "
                "hand, and reload",
            ) from None


def _meaning(config: Config) -> dict[str, Any]:
    """With any of these changed, the same recorded step would describe another motion."""
    keys = {
        "robot.driver",
        "task.kind",
        "task.reset_only",
        "pose.source",
        "camera.floor_points",
        "camera.resolution",
    }
    keys |= {f"actions.{name}" for name in config.tables.actions}
    keys |= {f"robot.{key}" for key in config.robot.plugin.motion_keys}
    keys |= {f"pose.{key}" for key in config.pose.plugin.motion_keys}
    return {key: value for key, value in _by_key(config.resolved()).items() if key in keys}


def _by_key(settings: dict[str, Any]) -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for name, table in settings.items():
        is_table = isinstance(table, dict)
        flat |= {f"{name}.{key}": table[key] for key in table} if is_table else {name: table}
    return flat
