"""The checks, in turn. They use the daemon's own tasks, so they meet the faults that it would."""

import math
import secrets
from contextlib import AsyncExitStack
from functools import partial

import trio

from ramd.app.wiring import make_setup
from ramd.config.loading import Config
from ramd.daemon.capture import Capture
from ramd.daemon.changes import Changes
from ramd.daemon.drive import Drive
from ramd.daemon.supervisor import NOT_YET, Supervisor
from ramd.daemon.tracker import Tracker
from ramd.doctor import inventory, neighbour, wheels
from ramd.doctor.findings import Finding, Status, Tell
from ramd.interfaces import Host
from ramd.journal.folder import may_be_halted
from ramd.links.blocking import in_thread
from ramd.links.bridge import Bridge
from ramd.links.connection import Connection
from ramd.world.errors import UserError
from ramd.world.steps import Senses

# Long enough for a pose source to work out why it sees nothing, or a tracker to rejoin the broker.
SEARCH_SECONDS = 4
_BROKER_REMEDIES = {
    "authori": "check mqtt.username and its password, and the broker's access list",
    "password": "check mqtt.username and its password",
    "allow reading": "check the broker's access list",
    "certificate": "check mqtt.ca_file, and that the url has the name on the certificate",
    "": "start the broker, or correct mqtt.url; without that key, ramd runs its own",
}


async def examine(config: Config, moves_wheels: bool, tell: Tell) -> None:
    async with AsyncExitStack() as stack:
        connection = Connection(config.tables.mqtt, stack.enter_context(Bridge()))
        if await neighbour.is_running(config, connection):
            for finding in await neighbour.ask_daemon(config, connection):
                tell(finding)
            if moves_wheels:
                tell(Finding("wheels", Status.FAILED, "not moved; stop the daemon first"))
            is_calibrated = _check_calibration(config, tell)
        else:
            is_calibrated = await _Examination(config, connection, tell).run(stack, moves_wheels)
    tell(_check_setup(config, is_calibrated))


class _Examination:
    def __init__(self, config: Config, connection: Connection, tell: Tell) -> None:
        self._config, self._connection, self._tell = config, connection, tell
        self._changes, table = Changes(), config.tables.camera
        self._capture = Capture(table, self._changes) if table else None
        self._host = Host(connection, self._capture)

    async def run(self, stack: AsyncExitStack, moves_wheels: bool) -> bool:
        """Returns whether any camera is calibrated."""
        config, later = self._config, list[Finding]()
        is_calibrated = _check_calibration(config, later.append)
        # Devices subscribe as they are made, so both must exist before the broker is joined.
        robot = config.robot.plugin(config.robot.settings, self._host)
        drive = Drive(robot, config.tables.robot.settle_seconds, self._changes)
        tracker = None
        if is_calibrated or not config.pose.plugin.uses_camera:
            source = config.pose.plugin(config.pose.settings, self._host)
            tracker = Tracker(source, config.tables.pose.latency_seconds, self._changes)
        await self._check_broker(stack)
        async with trio.open_nursery() as self._nursery:
            has_robot = await self._check_robot(drive)
            has_pictures = await self._check_camera()
            for finding in later:
                self._tell(finding)
            if tracker and (has_pictures or not tracker.uses_camera):
                tracker = tracker if await self._check_pose(tracker) else None
            else:
                tracker = None
                self._tell(Finding("pose", Status.UNCHECKED, "it needs a calibrated camera"))
            if moves_wheels:
                await self._check_wheels(drive if has_robot else None, tracker)
            self._nursery.cancel_scope.cancel()
        return is_calibrated

    async def _verdict(self, supervisor: Supervisor) -> str | None:
        """What is wrong after the first attempt. Every task has a deadline for that."""
        await self._changes.wait_until(lambda: supervisor.fault != NOT_YET)
        return supervisor.fault

    async def _check_broker(self, stack: AsyncExitStack) -> None:
        """The link outlives the other checks, to carry an MQTT robot's last stop."""
        mqtt, supervisor = self._config.tables.mqtt, Supervisor("broker", self._changes)
        if mqtt.url is None:
            from ramd.links.broker import embedded_broker  # amqtt is slow to import.

            try:
                await stack.enter_async_context(embedded_broker(mqtt, self._connection.bridge))
            except UserError as error:
                self._tell(Finding("broker", Status.FAILED, str(error)))
                return
        link = await stack.enter_async_context(trio.open_nursery())
        stack.callback(link.cancel_scope.cancel)
        name = f"ramd-doctor-{secrets.token_hex(4)}"
        link.start_soon(
            supervisor.keep_running, partial(self._connection.serve, name, None, supervisor.clear)
        )
        if fault := await self._verdict(supervisor):
            remedy = next(text for sign, text in _BROKER_REMEDIES.items() if sign in fault.lower())
            self._tell(Finding("broker", Status.FAILED, f"{fault}; {remedy}"))
        else:
            (host, port), kind = mqtt.address, "reached" if mqtt.url else "ramd's own can listen"
            self._tell(Finding("broker", Status.OK, f"{kind} at {host}:{port}"))

    async def _check_robot(self, drive: Drive) -> bool:
        robot = self._config.robot
        self._nursery.start_soon(drive.run)
        fault, senses = await self._verdict(drive.supervisor), drive.senses
        facts = f"{robot.name} answers{_described(senses)}"
        if fault:
            verdict = Status.FAILED, fault
        elif not robot.plugin.answers_at_rest:
            verdict = Status.UNCHECKED, "only a move can show that it is there; add --wheels"
        elif senses.battery_low:
            verdict = Status.FAILED, f"{facts}; charge or change the battery"
        else:
            verdict = Status.OK, facts
        self._tell(Finding("robot", *verdict))
        return not fault

    async def _check_camera(self) -> bool:
        capture, choice = self._capture, self._config.camera
        if not (capture and choice):
            return False
        self._nursery.start_soon(capture.run, choice.plugin(choice.settings, self._host))
        if fault := await self._verdict(capture.supervisor):
            seen = " / ".join(inventory.cameras()) or "none"
            self._tell(Finding("camera", Status.FAILED, f"{fault} (cameras here: {seen})"))
            return False
        width, height = capture.resolution
        self._tell(Finding("camera", Status.OK, f"pictures of {width} x {height}"))
        return True

    async def _check_pose(self, tracker: Tracker) -> bool:
        await in_thread(self._config.pose.plugin.warm_up)
        self._nursery.start_soon(tracker.run)
        await self._verdict(tracker.supervisor)
        with trio.move_on_after(SEARCH_SECONDS):
            await self._changes.wait_until(lambda: tracker.sightings)
        if fault := tracker.fault:
            self._tell(Finding("pose", Status.FAILED, fault))
            return False
        x, y, heading = tracker.newest.pose
        place = f"x = {x:.3f}, y = {y:.3f}, heading_deg = {math.degrees(heading):.0f}"
        self._tell(Finding("pose", Status.OK, f"the robot is at {place}"))
        return True

    async def _check_wheels(self, drive: Drive | None, tracker: Tracker | None) -> None:
        config = self._config
        if drive is None:
            self._tell(Finding("wheels", Status.UNCHECKED, "not moved; mend the robot first"))
        elif may_be_halted(config.tables.state_folder):
            remedy = "not moved, since an emergency stop may be in force; run ramd and `clear` it"
            self._tell(Finding("wheels", Status.FAILED, remedy))
        else:
            arena = config.arena if config.tables.arena else None
            for side in wheels.OTHER:
                move = wheels.nudge(side, config.moves.values())
                self._tell(await wheels.try_wheel(side, move, drive, tracker, arena))


def _described(senses: Senses) -> str:
    facts = {
        ", battery {:.1f} V": senses.battery_volts,
        ", battery {}%": senses.battery_percent,
        ", {} proximity sensors": len(senses.proximity) or None,
    }
    return "".join(text.format(value) for text, value in facts.items() if value is not None)


def _check_calibration(config: Config, tell: Tell) -> bool:
    if (table := config.tables.camera) is None:
        return True
    try:
        table.view  # noqa: B018
    except UserError as error:
        status = Status.TO_DO if table.awaits_calibration else Status.FAILED
        tell(Finding("calibration", status, str(error)))
        return False
    source = "camera.floor_points" if table.floor_points else table.calibration
    tell(Finding("calibration", Status.OK, f"from {source}"))
    return True


def _check_setup(config: Config, is_calibrated: bool) -> Finding:
    if not (is_calibrated or config.lacks):
        return Finding("set-up", Status.UNCHECKED, "it needs a calibrated camera")
    try:
        notes = make_setup(config).notes
    except UserError as error:
        return Finding("set-up", Status.FAILED, str(error))
    if notes:
        return Finding("set-up", Status.TO_DO, "; ".join(notes))
    return Finding("set-up", Status.OK, f"the {config.task.kind} task, for {config.agent.name}")
