"""The robot task: one move at a time, command then acknowledgement. Stops go around it."""

import math
from dataclasses import dataclass, field

import structlog
import trio

from ramd.daemon.changes import Changes
from ramd.daemon.supervisor import Supervisor, deadline
from ramd.interfaces import JamError, Robot
from ramd.messages.requests import Code, RefusalError
from ramd.world.pose import Pose
from ramd.world.steps import Move, Senses

log = structlog.get_logger()

REPLY_SECONDS = 1.8
SENSE_EVERY_SECONDS = 1


@dataclass
class _Order:
    move: Move
    scope: trio.CancelScope = field(default_factory=trio.CancelScope)
    acknowledged: bool = False
    jam: JamError | None = None


class Drive:
    def __init__(self, robot: Robot, settle_seconds: float, changes: Changes) -> None:
        self.supervisor = Supervisor("robot", changes)
        self.senses = Senses()
        # From when the robot is surely at rest, even if a stop or an ack was lost.
        self.rests_at = -math.inf
        self._robot, self._settle, self._changes = robot, settle_seconds, changes
        self._order: _Order | None = None
        self._unconfirmed_seconds = 0.0
        self._has_sensed = False
        self._rolling: Move | None = None
        self._renew_at = -math.inf

    @property
    def is_rolling(self) -> bool:
        """Whether a rolling move has more than half of its time left."""
        return trio.current_time() < self._renew_at

    async def run(self) -> None:
        await self.supervisor.keep_running(self._session)

    async def move(self, move: Move) -> bool:
        """Whether the robot acknowledged the move. If not, or if cancelled, it is told to stop."""
        await self._changes.wait_until(lambda: self._order is None)
        if self.supervisor.fault:
            return False
        if self.is_rolling and move == self._rolling:
            return True
        order = self._order = _Order(move)
        self._changes.notify()
        try:
            await self._changes.wait_until(lambda: self._order is not order)
        finally:
            if not order.acknowledged:
                await self.stop()
        if order.jam:
            raise RefusalError(Code.DEVICE, f"jammed: {order.jam}")
        return order.acknowledged

    async def wait_senses(self) -> Senses:
        """As read after the last move."""
        await self._changes.wait_until(lambda: self._has_sensed)
        return self.senses

    def withdraw(self) -> None:
        """From this instant, a move that has been ordered but not yet sent never will be."""
        if self._order:
            self._order.scope.cancel()

    async def stop(self) -> bool:
        """Whether the stop got through. It waits for nothing else, and cannot be cancelled."""
        self.withdraw()
        self._renew_at = -math.inf
        try:
            with trio.CancelScope(shield=True), deadline(REPLY_SECONDS, "it did not stop"):
                await self._robot.stop()
        except Exception as error:
            log.warning("the stop did not get through", cause=str(error))
            return False
        return True

    def assume_moving(self, seconds: float) -> None:
        """Trust no pose until a move of this length, begun by now, would have ended by itself."""
        self.rests_at = max(self.rests_at, trio.current_time() + seconds + self._settle)

    async def await_reset(self, start: Pose) -> None:
        try:
            await self._robot.await_reset(start)
        except Exception:
            log.exception("the robot's driver failed to reset it")

    async def _session(self) -> None:
        async with self.supervisor.opened(self._robot):
            try:
                await self._serve()
            except Exception as error:
                self.supervisor.report(error)  # Before the order is closed, so that it says why.
                raise
            finally:
                self._close_order()
                await self.stop()

    async def _serve(self) -> None:
        with deadline(REPLY_SECONDS, "it did not stop"):
            await self._robot.stop()
        if self._unconfirmed_seconds:  # A command held up in the link may only now have arrived.
            self.assume_moving(self._unconfirmed_seconds)
        while True:
            with deadline(REPLY_SECONDS, "it did not answer"):
                self.senses = await self._robot.sense()
            self._has_sensed = True
            self.supervisor.clear()
            self._changes.notify()
            with trio.move_on_after(SENSE_EVERY_SECONDS):
                await self._changes.wait_until(lambda: self._order)
            if self._order:
                try:
                    await self._carry_out(self._order)
                except JamError as jam:  # The link is sound, so there is nothing to reopen.
                    self._order.jam = jam
                self._close_order()

    async def _carry_out(self, order: _Order) -> None:
        seconds, sent_at = self._robot.longest_seconds(order.move), trio.current_time()
        with order.scope, deadline(seconds + REPLY_SECONDS, "it did not acknowledge a move"):
            await trio.lowlevel.checkpoint()  # A stop may have come since the order.
            self.assume_moving(seconds)
            self._unconfirmed_seconds, self._has_sensed = seconds, False
            self.rests_at = await self._robot.move(order.move) + self._settle
            self._unconfirmed_seconds = 0
            order.acknowledged = not order.scope.cancel_called
            if order.move.rolling and order.acknowledged:  # The ack may be of its beginning.
                self._rolling, self._renew_at = order.move, sent_at + order.move.seconds / 2
                self.assume_moving(seconds)

    def _close_order(self) -> None:
        self._order = None
        self._changes.notify()
