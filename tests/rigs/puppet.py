"""The far side of the MQTT robot protocol, and a record of all that the daemon says."""

import json
from collections import defaultdict

from ramd.messages.events import PoseEvent
from ramd.sim.physics import Simulation
from ramd.sim.world import load_world

ROBOT, DAEMON = "robots/rover", "ramd/rover"


class Puppet:
    def __init__(self, seed=0):
        self.simulation = Simulation(load_world("demo"), seed)
        self.start = self.simulation.pose
        self.heard = defaultdict(list)
        self.acks = True
        self.tracks = True
        self.jammed = False
        self.puts_back = True
        self.ack_extras = {}

    commands = property(lambda self: self.heard[f"{ROBOT}/command"])
    stops = property(lambda self: self.heard[f"{ROBOT}/stop"])
    steps = property(lambda self: self.heard[f"{DAEMON}/step"])
    episodes = property(lambda self: self.heard[f"{DAEMON}/episode"])
    states = property(lambda self: self.heard[f"{DAEMON}/state"])
    availability = property(lambda self: self.heard[f"{DAEMON}/availability"])
    state = property(lambda self: self.states[-1] if self.states else {})
    mode = property(lambda self: self.state.get("mode"))

    def hear(self, topic, payload):
        message = json.loads(payload) if payload.startswith(b"{") else payload.decode()
        if topic == f"{DAEMON}/state" and message["mode"] == "resetting" and self.puts_back:
            self.simulation.pose = self.start
        self.heard[topic].append(message)
        return message

    def drive(self, command, seconds):
        if not self.jammed:
            self.simulation.set_wheels(command["left"], command["right"])
            self.simulation.advance(seconds)
            self.simulation.set_wheels(0, 0)

    def ack(self, command):
        return json.dumps({"id": command["id"], "status": "done"} | self.ack_extras).encode()

    def pose(self):
        return PoseEvent.of(self.simulation.pose).model_dump_json().encode()

    def responses(self, name, transaction=None):
        heard = self.heard[f"{DAEMON}/response/{name}"]
        return [r for r in heard if transaction is None or r.get("transaction") == transaction]
