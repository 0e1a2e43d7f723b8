"""Home Assistant's discovery, and `ramd ctl`."""

import json
import re
import signal
import subprocess
from contextlib import contextmanager

import pytest

from ramd.mqtt.home_assistant import discovery
from tests.rigs.configs import write_config
from tests.rigs.live import RAMD, LiveRig, quick, ramd, service
from tests.rigs.puppet import DAEMON
from tests.rigs.virtual import run_on_virtual_time, virtual_daemon

on_virtual_time = pytest.mark.trio(run=run_on_virtual_time)
CONFIG = "homeassistant/device/ramd_rover/config"


@on_virtual_time
async def test_home_assistants_buttons_drive_and_its_sensors_read(rig):
    [device] = rig.heard[CONFIG]
    parts = device["components"]
    assert (device["origin"]["name"], device["device"]["identifiers"]) == ("ramd", ["ramd_rover"])
    assert len({part["unique_id"] for part in parts.values()}) == len(parts)
    assert rig.heard[device["availability_topic"]] == ["online"]
    for button, mode in ("start", "running"), ("pause", "paused"), ("resume", "running"):
        rig.send(parts[button]["command_topic"], parts[button]["payload_press"].encode())
        await rig.until_mode(mode)
    await rig.until(lambda: rig.episodes)
    rig.send(parts["estop"]["command_topic"], parts["estop"]["payload_press"].encode())
    await rig.until_mode("halted")
    read = {
        key: rig.heard[part["state_topic"]][-1][re.search(r"\.(\w+)", part["value_template"])[1]]
        for key, part in parts.items()
        if part["platform"] == "sensor"
    }
    assert (read["mode"], read["episode"], read["battery"]) == ("halted", 2, None)
    assert read["reward"] == rig.episodes[0]["reward"]

    for said in b"offline", b"online":
        rig.send("homeassistant/status", said)
    assert rig.heard[CONFIG] == [device] * 2
    rig.broker_is_up = False
    await rig.until(lambda: rig.daemon.parts.broker.fault)
    rig.broker_is_up = True
    await rig.until(lambda: len(rig.heard[CONFIG]) == 3)


@on_virtual_time
async def test_discovery_can_be_switched_off(tmp_path):
    async with virtual_daemon(tmp_path, {"home_assistant.enabled": False}) as rig:
        rig.send("homeassistant/status", b"online")
        assert [topic for topic in rig.heard if "homeassistant" in topic] == []


def test_every_name_has_an_id_of_its_own_and_only_a_reachable_page_is_linked():
    topics = {discovery("ha", name, None)[0] for name in ("a.b", "a_b", "a_2e_b", "a-b", "äb")}
    assert sum(bool(re.fullmatch(r"ha/device/[\w-]+/config", t, re.ASCII)) for t in topics) == 5
    devices = [
        discovery("ha", "a", f"http://{host}:1/")[1]["device"] for host in ("127.0.0.1", "pi")
    ]
    assert [device.get("configuration_url") for device in devices] == [None, "http://pi:1/"]


@pytest.mark.usefixtures("broker")
def test_watch_follows_a_run_and_its_exit_code_says_how_that_ended(tmp_path, port):
    config = write_config(tmp_path, quick(port) | {"task.max_steps": 3})

    @contextmanager
    def watching(*flags):
        command = [*RAMD, "ctl", "watch", "--config", config, *flags]
        hears_ctrl_c = lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)  # noqa: E731
        with subprocess.Popen(
            command, stdout=subprocess.PIPE, text=True, preexec_fn=hears_ctrl_c
        ) as process:
            try:
                yield process, process.stdout.readline()
            finally:
                process.kill()

    with LiveRig(port) as rig, service(config) as daemon:
        rig.until_online()
        rig.simulation.pose, rig.puts_back = rig.start._replace(x=1), False
        rig.ok("start", episodes=1)
        with watching("--to-end") as (plain, first), watching("--to-end", "--json") as (raw, _):
            assert first == "resetting: put the robot at the start\n"
            rig.ok("resume")
            assert re.search(r"episode +1 +timeout +3 steps", plain.stdout.read())
            topics = [json.loads(line)["topic"] for line in raw.stdout]
            assert (topics.count("step"), plain.wait(), raw.wait()) == (3, 0, 0)

        rig.ok("estop")
        assert ramd("ctl", "watch", "--to-end", "--config", config).returncode == 4
        with watching() as (interrupted, _), watching() as (abandoned, _):
            interrupted.send_signal(signal.SIGINT)
            assert interrupted.wait() == 0
            daemon.kill()
            assert abandoned.wait() == 3
        absent = ramd("ctl", "watch", "--config", config)
        assert (absent.returncode, absent.stdout, "ramd run" in absent.stderr) == (3, "", True)


def test_ctl_does_not_repeat_a_move_to_a_daemon_that_has_restarted(broker, tmp_path, port):
    asked = []

    def crash_and_come_back(client, _, request):
        asked.append(request)
        if len(asked) == 1:
            for availability in "offline", "online":
                client.publish(f"{DAEMON}/availability", availability, qos=1, retain=True)

    with LiveRig(port) as rig:
        rig.client.message_callback_add(f"{DAEMON}/request/move", crash_and_come_back)
        rig.client.subscribe(f"{DAEMON}/request/move")
        rig.client.publish(f"{DAEMON}/availability", "online", qos=1, retain=True)
        rig.until_online()
        config = write_config(tmp_path, quick(port))
        done = ramd("ctl", "--config", config, "--timeout=2", "move", "action=left")
        rig.until(lambda: asked)
    assert (done.returncode, len(asked)) == (3, 1)
