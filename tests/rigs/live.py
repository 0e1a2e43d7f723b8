"""Real processes: `ramd run`, a broker, and a client that plays the robot and the operator."""

import getpass
import itertools
import json
import math
import os
import shutil
import signal
import socket
import subprocess
import sys
import threading
import time
from contextlib import contextmanager

import paho.mqtt.client as paho

from tests.rigs.puppet import DAEMON, ROBOT, Puppet

MOSQUITTO = shutil.which("mosquitto", path=f"{os.environ['PATH']}{os.pathsep}/usr/sbin")
HAS_MOSQUITTO = MOSQUITTO and shutil.which("mosquitto_pub")
RAMD = [sys.executable, "-m", "ramd"]
PATIENCE_SECONDS = 120  # Only a failure waits this long.


def until(condition, explain=lambda: ""):
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not (result := condition()):
        assert time.monotonic() < deadline, f"gave up waiting: {explain()}"
        time.sleep(0.002)
    return result


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def ramd(*arguments, **options):
    command = [*RAMD, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, check=False, **options)


@contextmanager
def child(command, log, **options):
    with log.open("a") as file:
        process = subprocess.Popen(command, stdout=file, stderr=file, **options)
    try:
        yield process
    finally:
        process.send_signal(signal.SIGCONT)
        process.kill()
        process.wait()


@contextmanager
def mosquitto(folder, port, *settings):
    lines = [f"user {getpass.getuser()}", "set_tcp_nodelay true", f"listener {port} 127.0.0.1"]
    path = folder / "mosquitto.conf"
    path.write_text("\n".join([*lines, *(settings or ["allow_anonymous true"]), ""]))
    with child([MOSQUITTO, "-c", path], folder / "mosquitto.log") as process:
        until(lambda: is_listening(port))
        yield process


def service(config, **environment):
    command = [*RAMD, "run", "--config", config]
    return child(command, config.with_name("ramd.log"), env=os.environ | environment)


class LiveRig(Puppet):
    """Its robot acknowledges at once by default, so runs go as fast as the daemon can take them."""

    def __init__(self, port, account=None):
        super().__init__()
        self.command_times, self.stop_times, self.arrival_times = [], [], []
        self.move_seconds = 0
        self.client = paho.Client(paho.CallbackAPIVersion.VERSION2)
        self._port, self._transactions = port, itertools.count()
        self._subscribed, self._closing = threading.Event(), threading.Event()
        self._posing = threading.Lock()
        if account:
            self.client.username_pw_set(*account)

    def __enter__(self):
        client = self.client
        client.on_connect = self._on_connect
        client.on_subscribe = lambda *_: self._subscribed.set()
        client.on_message = self._on_message
        client.reconnect_delay_set(0.1, 0.1)
        client.max_inflight_messages_set(0)
        client.connect_async("127.0.0.1", self._port)
        client.loop_start()
        until(self._subscribed.is_set)
        threading.Thread(target=self._track, daemon=True).start()
        return self

    def __exit__(self, *_):
        self._closing.set()
        self.client.disconnect()
        self.client.loop_stop()

    def _on_connect(self, client, *_):
        client.socket().setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        topics = "+", "response/#"
        client.subscribe(
            [(f"{DAEMON}/{topic}", 1) for topic in topics]
            + [(f"{ROBOT}/command", 0), (f"{ROBOT}/stop", 0)]
        )

    def _on_message(self, client, _, received):
        if received.topic == f"{ROBOT}/stop":
            self.stop_times.append(time.monotonic())
        elif received.topic == f"{ROBOT}/command":
            self.command_times.append(time.monotonic())
        with self._posing:
            message = self.hear(received.topic, received.payload)
            if received.topic == f"{ROBOT}/command" and self.acks:
                self.drive(message, message["seconds"])
                if self.move_seconds:
                    threading.Timer(self.move_seconds, self._arrive, [message]).start()
                else:
                    self._arrive(message)

    def _arrive(self, command):
        self.client.publish(f"{ROBOT}/ack", self.ack(command))
        self.arrival_times.append(time.monotonic())
        self._publish_pose()

    def _publish_pose(self):
        if self.tracks:
            self.client.publish(f"{ROBOT}/pose", self.pose())

    def _track(self):
        while not self._closing.wait(0.02):
            with self._posing:
                self._publish_pose()

    def until(self, condition):
        return until(condition, lambda: self.state)

    def until_online(self):
        self.until(lambda: self.availability[-1:] == ["online"])

    @property
    def web_url(self):
        return self.heard[f"{DAEMON}/info"][-1]["web"]

    def until_mode(self, mode):
        self.until(lambda: self.mode == mode)

    def until_steps(self, more):
        wanted = len(self.steps) + more
        self.until(lambda: len(self.steps) >= wanted)

    def put_back(self):
        """A run leaves the robot anywhere, out of bounds too, by how many steps it had time for."""
        poses = self.heard[f"{DAEMON}/pose"]
        earlier = len(poses)

        def is_seen_at_the_start():
            with self._posing:
                self.simulation.pose = self.start
            return any(math.dist((p["x"], p["y"]), self.start[:2]) < 0.01 for p in poses[earlier:])

        self.until(is_seen_at_the_start)

    def request(self, name, **fields):
        fields["transaction"] = transaction = f"t{next(self._transactions)}"
        self.client.publish(f"{DAEMON}/request/{name}", json.dumps(fields), qos=1)
        return self.until(lambda: self.responses(name, transaction))[0]

    def ok(self, name, **fields):
        response = self.request(name, **fields)
        assert response["status"] == "ok", response
        return response["data"]


def quick(port, **changes):
    """Configuration changes for a `LiveRig`."""
    return {
        "mqtt.url": f"mqtt://127.0.0.1:{port}",
        "robot.settle_seconds": 0,
        "task.still_seconds": 0.02,
    } | changes
