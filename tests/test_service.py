"""The real process, on real brokers, through signals, crashes and outages."""

import csv
import io
import json
import os
import signal
import socket
import subprocess
import sys
import time

import paho.mqtt.client as paho
import pytest
import trustme

from ramd.app.demo import free_port
from tests.rigs.configs import write_config
from tests.rigs.live import (
    RAMD,
    LiveRig,
    child,
    is_listening,
    mosquitto,
    quick,
    ramd,
    service,
    until,
)

SECRET = "s3cret word"


def exported(config):
    rows = csv.DictReader(io.StringIO(ramd("export", "--config", config).stdout))
    return [(int(row["episode"]), int(row["step"])) for row in rows]


def log_of(config):
    return config.with_name("ramd.log").read_text()


@pytest.fixture
def config(tmp_path, port):
    return write_config(tmp_path, quick(port))


@pytest.fixture
def live(broker, port):
    with LiveRig(port) as rig:
        yield rig


def hold_a_move(rig):
    rig.acks = False
    commands = len(rig.commands)
    rig.ok("start")
    rig.until(lambda: len(rig.commands) > commands)
    return len(rig.stops)


def test_sigterm_stops_the_motors_and_says_offline(config, live):
    with service(config) as daemon:
        live.until_online()
        stops = hold_a_move(live)
        daemon.terminate()
        assert daemon.wait() == 0
    live.until(lambda: len(live.stops) > stops and live.availability[-1] == "offline")
    assert live.steps == []


def test_after_sigkill_it_comes_up_paused_with_every_published_step(config, live):
    for life in range(3):
        with service(config):
            states = len(live.states)
            live.until_online()
            if life:
                assert live.states[states]["mode"] == "paused"
                live.put_back()
            live.ok("resume" if life else "start")
            live.until_steps(30)
        live.until(lambda: live.availability[-1] == "offline")
    published, stored = [(step["episode"], step["step"]) for step in live.steps], exported(config)
    assert len(set(published)) == len(published)
    assert set(published) <= set(stored)
    assert len(stored) - len(published) < 10


def test_a_retained_start_is_refused_at_start_up(config, live):
    live.client.publish("ramd/rover/request/start", "{}", qos=1, retain=True).wait_for_publish()
    with service(config):
        assert live.until(lambda: live.responses("start"))[0]["code"] == "retained"
        assert (live.ok("status")["mode"], live.commands) == ("idle", [])


def test_estop_is_answered_while_a_flood_is_still_being_served(config, live):
    with service(config):
        live.until_online()
        stops = hold_a_move(live)
        for _ in range(3000):
            live.client.publish("ramd/rover/request/status", "{}")
        live.ok("estop")
        assert len(live.stops) > stops
        live.until_mode("halted")


def test_estop_and_sigterm_do_not_wait_for_a_plan_that_never_ends(tmp_path, port, live):
    (tmp_path / "endless.py").write_text(
        "from ramd.agents.ram_rmax import RamRmax\n"
        "class Endless(RamRmax):\n"
        "    def learn(self, steps):\n"
        "        while True: pass\n"
    )
    (metadata := tmp_path / "endless-1.dist-info").mkdir()
    (metadata / "METADATA").write_text("Name: endless\nVersion: 1\n")
    (metadata / "entry_points.txt").write_text("[ramd.agents]\nendless = endless:Endless\n")
    config = write_config(tmp_path, quick(port, **{"agent.name": "endless"}))
    with service(config, PYTHONPATH=str(tmp_path)) as daemon:
        live.until_online()
        live.ok("start")
        live.until_steps(2)
        stops = len(live.stops)
        assert live.ok("estop") == {"stop_delivered": True}
        assert (len(live.stops) > stops, len(live.commands)) == (True, 2)
        daemon.terminate()
        assert daemon.wait() == 0


@pytest.mark.parametrize("clash", ["state_dir", "name"])
def test_a_second_daemon_refuses_to_start_and_leaves_the_first_alone(config, live, port, clash):
    (other := config.parent / "other").mkdir()
    changes = {"name": "other", "state_dir": "../state"} if clash == "state_dir" else {}
    with service(config):
        live.until_online()
        second = ramd("run", "--config", write_config(other, quick(port, **changes)))
        assert (second.returncode, f"{clash}: another ramd" in second.stderr) == (2, True)
        assert (live.ok("status")["mode"], live.availability) == ("idle", ["online"])


def test_a_stale_online_does_not_keep_it_from_starting(config, live):
    live.client.publish("ramd/rover/availability", "online", retain=True).wait_for_publish()
    with service(config):
        live.until_mode("idle")


@pytest.mark.usefixtures("needs_mosquitto")
@pytest.mark.parametrize("outage", ["killed", "frozen"])
def test_it_outlasts_a_broker_that_is_absent_and_then_fails(tmp_path, port, outage):
    config = write_config(tmp_path, quick(port, robot={"driver": "mqtt", "topic": "robots/rover"}))
    with service(config):
        until(lambda: "no connection" in log_of(config))
        with mosquitto(tmp_path, port) as broker, LiveRig(port) as rig:
            rig.until_online()
            rig.ok("start")
            rig.until_steps(1)
            broker.send_signal(signal.SIGKILL if outage == "killed" else signal.SIGSTOP)
            until(lambda: '"reason": "broker' in log_of(config))
            if outage == "frozen":
                time.sleep(3)  # Long enough to leave some attempts to connect unanswered.
                broker.send_signal(signal.SIGCONT)
                rig.until_steps(3)
                assert (rig.ok("status")["run"], rig.availability[-1]) == (1, "online")
                return
        with mosquitto(tmp_path, port), LiveRig(port) as rig:
            rig.until_steps(2)
            with LiveRig(port) as latecomer:
                latecomer.until_online()
                latecomer.until(lambda: latecomer.states and latecomer.heard["ramd/rover/info"])


def comes_online(config, **environment):
    """Whether it connects, or else the fault that it logs."""
    with service(config, **environment):
        outcome = until(
            lambda: [line for line in log_of(config).splitlines() if '"broker"' in line]
        )
        answered = ramd("ctl", "--config", config, "status", env=os.environ | environment)
    assert SECRET not in log_of(config) + answered.stdout + answered.stderr
    config.with_name("ramd.log").unlink()
    return json.loads(outcome[0]).get("cause") or answered.returncode == 0


@pytest.mark.usefixtures("needs_mosquitto")
def test_passwords_work_from_every_source_and_are_never_shown(tmp_path, port):
    accounts = tmp_path / "accounts"
    subprocess.run(["mosquitto_passwd", "-b", "-c", accounts, "ramd", SECRET], check=True)
    (tmp_path / "mqtt-password").write_bytes(b"\xef\xbb\xbf" + SECRET.encode() + b"\r\n")

    def with_login(**keys):
        mqtt = {"url": f"mqtt://127.0.0.1:{port}", "username": "ramd"} | keys
        return write_config(tmp_path, quick(port) | {"mqtt": mqtt})

    with mosquitto(tmp_path, port, f"password_file {accounts}"):
        assert "authorized" in comes_online(with_login(password="wrong"))
        assert comes_online(with_login(password_file="mqtt-password")) is True
        assert comes_online(with_login(), CREDENTIALS_DIRECTORY=str(tmp_path)) is True
        config = with_login(password=SECRET, url=f"mqtt://ramd:{SECRET}@127.0.0.1:{port}")
        with service(config), LiveRig(port, ("ramd", SECRET)) as rig:
            rig.until_online()
            rig.ok("start")
            rig.until_steps(1)
    stored = b"".join(path.read_bytes() for path in (tmp_path / "state").iterdir())
    shown = ramd("check", "--config", config, "--json").stdout + log_of(config) + str(rig.heard)
    assert (SECRET.encode() in stored, SECRET in shown) == (False, False)


@pytest.mark.usefixtures("needs_mosquitto")
def test_tls_verifies_the_broker_and_offers_a_client_certificate(tmp_path, port):
    authority = trustme.CA()
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    for name, identity in ("server", "127.0.0.1"), ("client", "rover.example"):
        pem = authority.issue_cert(identity).private_key_and_cert_chain_pem
        pem.write_to_path(tmp_path / f"{name}.pem")
    files = {"cafile": "ca", "certfile": "server", "keyfile": "server"}
    settings = [f"{key} {tmp_path / name}.pem" for key, name in files.items()]

    def attempt(host="127.0.0.1", **keys):
        mqtt = {"url": f"mqtts://{host}:{port}"} | keys
        return comes_online(write_config(tmp_path, {"mqtt": mqtt}))

    with mosquitto(tmp_path, port, *settings, "require_certificate true", "allow_anonymous true"):
        assert attempt(ca_file="ca.pem", cert_file="client.pem") is True
        assert "verify failed" in attempt(cert_file="client.pem")
        assert "mismatch" in attempt("localhost", ca_file="ca.pem", cert_file="client.pem")
        assert "no connection" in attempt(ca_file="ca.pem")


def test_the_embedded_broker_checks_its_password_and_names_a_taken_port(tmp_path, port):
    config = write_config(tmp_path, {"mqtt": {"port": port, "username": "lab", "password": SECRET}})
    with socket.create_server(("127.0.0.1", port)):
        refused = ramd("run", "--config", config)
    assert (refused.returncode, "mqtt.port" in refused.stderr) == (2, True)
    with service(config):
        until(lambda: ramd("ctl", "--config", config, "status").returncode == 0)
        for login in "", "lab:wrong@":
            assert ramd("ctl", "--url", f"mqtt://{login}127.0.0.1:{port}", "status").returncode == 3


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux answers on all of 127.0.0.0/8")
def test_the_embedded_broker_listens_on_one_loopback_address_only(tmp_path, port):
    with service(write_config(tmp_path, {"mqtt.port": port})), socket.socket() as probe:
        until(lambda: is_listening(port))
        assert probe.connect_ex(("127.0.0.2", port)) != 0


def test_it_tells_systemd_that_it_is_ready_alive_and_stopping(tmp_path):
    config, address = write_config(tmp_path, {"mqtt.port": free_port()}), tmp_path / "notify"
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind(str(address))
        messages = iter(lambda: systemd.recv(1000).decode(), None)
        with service(config, NOTIFY_SOCKET=str(address), WATCHDOG_USEC="200000") as daemon:
            for expected in "READY=1", "STATUS=idle", "WATCHDOG=1", "WATCHDOG=1":
                assert expected in messages
            daemon.terminate()
            assert "STOPPING=1" in messages


def test_an_embedded_broker_can_be_shared_and_its_replays_are_refused(tmp_path, port):
    (guest := tmp_path / "guest").mkdir()
    host = write_config(tmp_path, {"name": "host", "mqtt.port": port, "robot.topic": "robots/host"})
    with service(host), LiveRig(port) as rig:
        rig.client.publish("ramd/rover/request/start", "{}", qos=1, retain=True).wait_for_publish()
        with service(write_config(guest, quick(port))):
            rig.until_online()
            assert rig.until(lambda: rig.responses("start"))[0]["code"] == "retained"
            rig.ok("start")
            rig.until_steps(3)


def test_a_client_with_the_daemons_usual_id_does_not_deafen_it(tmp_path, port):
    with service(write_config(tmp_path, {"mqtt.port": port})), LiveRig(port) as rig:
        rig.until_online()
        namesake = paho.Client(paho.CallbackAPIVersion.VERSION2, "ramd:rover")
        namesake.connect("127.0.0.1", port)
        until(lambda: namesake.loop(0.1) or namesake.is_connected())
        rig.ok("estop")


def test_it_outlives_its_terminal_under_nohup(config, live):
    with child(["nohup", *RAMD, "run", "--config", config], config.with_name("ramd.log")) as daemon:
        live.until_online()
        daemon.send_signal(signal.SIGHUP)
        live.ok("start")
        live.until_steps(3)
