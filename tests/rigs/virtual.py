"""The whole daemon on an in-memory broker and a clock that jumps.

The planner and the journal run in real threads, but the clock stands still while they do. So time
passes only where a test says so, and no result depends on the computer's speed.
"""

import itertools
import json
import math
import random
from contextlib import asynccontextmanager, contextmanager
from unittest import mock

import trio
import trio.testing
from paho.mqtt.client import topic_matches_sub

from ramd.app.wiring import make_daemon, make_mqtt_face, make_setup
from ramd.config.loading import load_config
from ramd.interfaces import DeviceError, Message
from ramd.journal.folder import claim
from ramd.journal.reading import read_steps
from ramd.journal.schema import read_only
from tests.rigs.configs import write_config
from tests.rigs.puppet import DAEMON, ROBOT, Puppet


def run_on_virtual_time(function, **_):
    return trio.run(function, clock=trio.testing.MockClock())


class Threads:
    def __init__(self, clock):
        self._clock, self._working = clock, 0
        self._run_sync = trio.to_thread.run_sync
        self._count(0)

    def _count(self, change):
        self._working += change
        self._clock.autojump_threshold = math.inf if self._working > 0 else 0

    @contextmanager
    def counted_as(self, change):
        self._count(change)
        try:
            yield
        finally:
            self._count(-change)

    async def run_sync(self, *arguments, **options):
        with self.counted_as(+1):
            return await self._run_sync(*arguments, **options)

    def spend(self, seconds):
        """From a worker thread: take this long, by the virtual clock."""

        async def sleep():
            with self.counted_as(-1):
                await trio.sleep(seconds)

        trio.from_thread.run(sleep)


class VirtualRig(Puppet):
    """It is also the daemon's `Connection`."""

    def __init__(self, nursery, threads):
        super().__init__()
        self.threads, self.command_times, self.stop_times = threads, [], []
        self.pose_seconds = 0.05
        self.broker_is_up, self._connected = True, False
        self._nursery, self._routes, self._moving = nursery, [], trio.CancelScope()
        self._transactions = itertools.count()

    def subscribe(self, topic, handle, *, bulk=False, optional=False):
        self._routes.append((topic, handle))

    def publish(self, topic, payload, *, qos=0, retain=False):
        if not (self._connected and self.broker_is_up):
            return False
        message = self.hear(topic, payload)
        if topic == f"{ROBOT}/command":
            self.command_times.append(trio.current_time())
            self._moving = trio.CancelScope()
            self._nursery.start_soon(self._move, message, self._moving)
        elif topic == f"{ROBOT}/stop":
            self.stop_times.append(trio.current_time())
            self._moving.cancel()
        return True

    async def serve(self, client_id, will, on_ready):
        self._connected = self.broker_is_up
        if self._connected:
            on_ready()
        while self.broker_is_up:  # noqa: ASYNC110
            await trio.sleep(0.25)
        self._connected = False
        raise DeviceError("it is gone")

    def send(self, topic, payload, retained=False):
        for pattern, handle in self._routes:
            if self._connected and topic_matches_sub(pattern, topic):
                handle(Message(topic, payload, retained, trio.current_time()))

    async def _move(self, command, scope):
        started = trio.current_time()
        with scope:
            await trio.sleep(command["seconds"])
        self.drive(command, trio.current_time() - started)
        if self.acks and not scope.cancel_called:
            self.send(f"{ROBOT}/ack", self.ack(command))

    async def track(self):
        while True:
            await trio.sleep(self.pose_seconds)
            if self.tracks:
                self.send(f"{ROBOT}/pose", self.pose())

    async def until(self, condition, seconds=600):
        """Returns how long it took."""
        started = trio.current_time()
        while not condition():
            assert trio.current_time() - started < seconds, f"gave up in {self.state}"
            await trio.sleep(0.01)
        return trio.current_time() - started

    async def until_mode(self, mode, seconds=600):
        return await self.until(lambda: self.mode == mode, seconds)

    async def until_steps(self, more):
        wanted = len(self.steps) + more
        await self.until(lambda: len(self.steps) >= wanted)

    async def until_mid_move(self):
        times = self.command_times
        await self.until(lambda: times and 0.1 < trio.current_time() - times[-1] < 0.15)

    def post(self, name, **fields):
        fields.setdefault("transaction", f"t{next(self._transactions)}")
        self.send(f"{DAEMON}/request/{name}", json.dumps(fields).encode())
        return fields["transaction"]

    async def request(self, name, **fields):
        earlier = len(self.responses(name, fields["transaction"])) if "transaction" in fields else 0
        transaction = self.post(name, **fields)
        await self.until(lambda: len(self.responses(name, transaction)) > earlier, 30)
        return self.responses(name, transaction)[-1]

    async def ok(self, name, **fields):
        response = await self.request(name, **fields)
        assert response["status"] == "ok", response
        return response["data"]

    async def refusal(self, name, **fields):
        response = await self.request(name, **fields)
        assert response["status"] == "error", response
        return response["code"]

    def journalled(self):
        """The (episode, step) pairs that a resumed run would learn."""
        run = max(state["run"] or 0 for state in self.states)
        with read_only(self.folder.path) as database:
            return [
                (row.episode, row.step) for row in read_steps(database, run) if not row.discarded
            ]


@asynccontextmanager
async def virtual_daemon(folder, changes=None, pose=None):
    """Needs virtual time. Leaving it cancels the daemon, as SIGTERM does."""
    threads = Threads(trio.lowlevel.current_clock())
    config = load_config(write_config(folder, changes))
    with (
        mock.patch("trio.to_thread.run_sync", threads.run_sync),
        mock.patch("ramd.daemon.runs.secrets", mock.Mock(randbits=random.Random(0).getrandbits)),
        mock.patch("ramd.mqtt.face.is_name_taken", mock.AsyncMock(return_value=False)),
        claim(config.tables.state_folder) as state_folder,
    ):
        async with trio.open_nursery() as outside:
            rig = VirtualRig(outside, threads)
            rig.simulation.pose, rig.folder = pose or rig.start, state_folder
            rig.daemon = make_daemon(config, make_setup(config), state_folder, rig)
            outside.start_soon(make_mqtt_face(config, rig, rig.daemon).run)
            outside.start_soon(rig.track)
            async with trio.open_nursery() as inside:
                inside.start_soon(rig.daemon.run)
                await trio.sleep(0.2)
                yield rig
                inside.cancel_scope.cancel()
            outside.cancel_scope.cancel()
