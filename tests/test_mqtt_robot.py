"""The MQTT robot's driver, against the manual's MicroPython."""

import builtins
import json
import operator
import re
from collections import deque
from pathlib import Path
from types import SimpleNamespace

import trio
import trio.testing

from ramd import registry
from ramd.plugin import Host
from ramd.testing import (
    EmulatedRobot,
    LoopbackBus,
    check_robot,
)
from tests.rigs.devices import altered, simulation


class Board(EmulatedRobot):
    """Runs the manual's MicroPython in a thread, with time and messages taken from trio."""

    receive = None

    def __init__(self, bus):
        super().__init__(simulation())
        self.duties, self.inbox, self.bus, self.milliseconds = {}, deque(), bus, 0
        self.is_plugged_in = True

    def unplug(self):
        self.is_plugged_in = False

    def tick(self, seconds):
        return tuple((self.duties.get(n, 0) - self.duties.get(n + 1, 0)) / 65535 for n in (2, 4))

    def sleep_ms(self, milliseconds):
        self.milliseconds += milliseconds
        trio.from_thread.run_sync(self.advance, milliseconds / 1000)
        trio.from_thread.run_sync(self.clock.jump, milliseconds / 1000)

    def run(self):
        def check_msg():
            if self.inbox and self.is_plugged_in:
                message = self.inbox.popleft()
                client.callback(message.topic.encode(), message.payload)

        client = SimpleNamespace(
            set_callback=lambda callback: setattr(client, "callback", callback),
            connect=list,
            subscribe=lambda topic: self.bus.subscribe(topic.decode(), self.inbox.append),
            check_msg=check_msg,
            publish=lambda topic, text: trio.from_thread.run_sync(
                self.bus.publish, topic.decode(), text.encode()
            ),
        )
        stand_in = SimpleNamespace(
            Pin=int,
            PWM=lambda pin, **_: SimpleNamespace(
                duty_u16=lambda duty: self.duties.update({pin: duty})
            ),
            WDT=lambda timeout: SimpleNamespace(feed=trio.from_thread.check_cancelled),
            reset=list,
            MQTTClient=lambda *_, **__: client,
            ticks_ms=lambda: self.milliseconds,
            ticks_add=operator.add,
            ticks_diff=operator.sub,
            sleep_ms=self.sleep_ms,
        )
        page = (Path(__file__).parents[1] / "docs/mqtt-robot.md").read_text()
        imports = {"__import__": lambda name, *_: json if name == "json" else stand_in}
        exec(
            re.search(r"```python\n(.*?)```", page, re.DOTALL)[1],
            {"__builtins__": vars(builtins) | imports},
        )


def test_the_mqtt_robot_conforms_with_the_manuals_micropython_at_the_far_end():
    host = Host(LoopbackBus())
    board, plugin = Board(host.bus), registry.ROBOTS.load("mqtt")
    board.clock = trio.testing.MockClock()

    async def switch_on(_):
        if not board.milliseconds:
            trio.lowlevel.spawn_system_task(trio.to_thread.run_sync, board.run)
            await trio.sleep(0.01)

    keys = {"topic": "robots/rover"}
    check_robot(altered(plugin, open=switch_on), keys, board, host=host, clock=board.clock)
