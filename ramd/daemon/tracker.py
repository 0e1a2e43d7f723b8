"""The localization task: keep the newest pose that was really seen."""

import math
from collections import deque
from collections.abc import Callable

import trio

from ramd.daemon.changes import Changes
from ramd.daemon.stillness import has_come_to_rest
from ramd.daemon.supervisor import Supervisor, deadline
from ramd.interfaces import PoseSource, Sighting
from ramd.world.pose import Pose, Tolerance

LOST_AFTER_SECONDS, MOST_RECENT = 2, 2000
PARKED_SECONDS = 0.1  # Between looks at a robot that is not being driven, to spare the processor.
# Wide enough for a noisy tracker, and narrow enough to show a hand or a wheel still moving.
STANDING_STILL = Tolerance(0.03, math.radians(10))


class Tracker:
    def __init__(
        self,
        source: PoseSource,
        latency_seconds: float,
        changes: Changes,
        may_move: Callable[[], bool] = lambda: True,
    ) -> None:
        self.supervisor = Supervisor("pose", changes)
        self.uses_camera = source.uses_camera
        self.newest = Sighting(Pose(0, 0, 0), -math.inf)
        self.sightings = 0
        self._recent = deque[Sighting](maxlen=MOST_RECENT)  # The newest first.
        self._source, self._latency, self._changes = source, latency_seconds, changes
        self._may_move = may_move

    @property
    def fault(self) -> str | None:
        age = trio.current_time() - self.newest.captured_at - self._latency
        unseen = ": ".join(filter(None, ["the robot is not seen", self._source.why_unseen]))
        return self.supervisor.fault or (unseen if age > LOST_AFTER_SECONDS else None)

    async def run(self) -> None:
        await self.supervisor.keep_running(self._session)

    async def _session(self) -> None:
        async with self.supervisor.opened(self._source):
            while True:
                await trio.lowlevel.checkpoint()
                with deadline(LOST_AFTER_SECONDS, "no measurement arrived"):
                    sighting = await self._source.read()
                if sighting and all(map(math.isfinite, sighting.pose)):
                    self.newest = Sighting(sighting.pose, sighting.captured_at - self._latency)
                    self._recent.appendleft(self.newest)
                    self.sightings += 1
                    self._changes.notify()
                self.supervisor.clear()
                if self.uses_camera and not self._may_move():
                    with trio.move_on_after(PARKED_SECONDS):
                        await self._changes.wait_until(self._may_move)

    async def wait_sighting(self, after: float) -> Sighting:
        await self._changes.wait_until(lambda: self.newest.captured_at > after)
        return self.newest

    async def wait_rest(self, before: Pose, after: float, move_seconds: float) -> Sighting:
        """The end of a move. A camera's frames may lag, so they must agree that it is over."""
        seen = await self.wait_sighting(after)
        while self.uses_camera and not has_come_to_rest(
            before, self._recent, move_seconds, seen.captured_at - after
        ):
            seen = await self.wait_sighting(seen.captured_at)
        return seen

    async def glance(self, after: float = -math.inf) -> Pose | None:
        """Where the robot is from now on, or None if that is not seen soon."""
        after = max(after, trio.current_time())
        with trio.move_on_at(after + LOST_AFTER_SECONDS + self._latency):
            return (await self.wait_sighting(after)).pose
        return None

    async def wait_still(
        self, seconds: float, after: float, accept: Callable[[Pose], bool] = lambda _: True
    ) -> Pose:
        """The robot's pose, once it has been seen in one acceptable place for this long."""
        first = latest = await self.wait_sighting(after)
        while True:
            latest = await self.wait_sighting(latest.captured_at)
            if not (accept(first.pose) and STANDING_STILL.matches(first.pose, latest.pose)):
                first = latest
            elif latest.captured_at - first.captured_at >= seconds and accept(latest.pose):
                return latest.pose
