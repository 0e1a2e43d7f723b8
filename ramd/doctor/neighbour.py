"""A daemon that is already running has the devices, so it is asked about them."""

from contextlib import suppress
from functools import partial

from ramd.config.loading import Config
from ramd.doctor.findings import Finding, Status
from ramd.interfaces import DeviceError
from ramd.journal.folder import is_claimed
from ramd.links.connection import Connection
from ramd.messages.wire import base_topic
from ramd.mqtt.client import NoAnswerError, send_request
from ramd.mqtt.namesake import is_name_taken

ANSWER_SECONDS = 5


async def is_running(config: Config, connection: Connection) -> bool:
    """On this state folder, or anywhere under this name."""
    if is_claimed(config.tables.state_folder):
        return True
    with suppress(DeviceError):
        return await is_name_taken(base_topic(config.tables.name), connection)
    return False


async def ask_daemon(config: Config, connection: Connection) -> list[Finding]:
    ask = partial(send_request, connection.settings, config.tables.name, "status", {})
    try:
        status = (await connection.bridge.run(partial(ask, ANSWER_SECONDS)))["data"]
    except (NoAnswerError, KeyError):
        text = "one is running and has the devices, but does not answer; read its log, or stop it"
        return [Finding("daemon", Status.FAILED, text)]
    text = f"it is {status['mode']} and has the devices, so what follows is its own account"
    findings, faults = [Finding("daemon", Status.OK, text)], status["health"]["faults"]
    for part in "broker", "robot", *(["camera"] if config.camera else []), "pose":
        verdict = (Status.FAILED, faults[part]) if part in faults else (Status.OK, "no fault")
        findings.append(Finding(part, *verdict))
    return findings
