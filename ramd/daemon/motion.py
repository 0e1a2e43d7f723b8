"""Requests that stop the robot, or move it once."""

from collections.abc import Awaitable, Callable

import trio

from ramd.daemon.mover import require_safe
from ramd.daemon.parts import Parts
from ramd.daemon.stepper import Stepper
from ramd.messages import requests
from ramd.messages.requests import Code, Data, RefusalError
from ramd.world.errors import suggest
from ramd.world.steps import Move

# The slow end of a request, during which the next ones are served.
Rest = Callable[[], Awaitable[Data]]

# Long enough for a usual step, so that the answer to `pause` normally means "paused".
PAUSE_ANSWER_SECONDS = 1


class MotionRequests:
    def __init__(self, parts: Parts, stepper: Stepper) -> None:
        self._parts, self._state, self._stepper = parts, parts.state, stepper
        self._by_hand = trio.CancelScope()
        self._halt_mark = trio.Lock()

    def halt(self) -> None:
        """The part of an emergency stop that needs no waiting: after it, no move is sent."""
        self._state.halted = True
        self.abandon("emergency stop")

    def abandon(self, reason: str) -> None:
        """Cut any move short, and pause any run."""
        self._state.paused_because = reason
        self._interrupt()

    async def estop(self) -> Data:
        delivered = []

        async def stop() -> None:
            delivered.append(await self._parts.drive.stop())

        with self._state.announcing_afterwards():
            self.halt()
            # A link that hangs must not keep the halt off the disk, nor a slow disk delay the stop.
            async with trio.open_nursery() as nursery:
                nursery.start_soon(stop)
                failure = await self._persist_halt()
        if failure:
            raise failure
        return {"stop_delivered": delivered[0]}

    async def clear(self, _: requests.Clear) -> Data:
        with self._state.announcing_afterwards():
            self._state.halted = False
            if failure := await self._persist_halt():
                self._state.halted = True
                raise failure
        return {}

    async def stop(self, _: requests.Stop) -> Data:
        state, storage = self._state, self._parts.storage
        assert state.run is not None
        with state.announcing_afterwards():
            state.idle_because = f"run {state.run.id} was stopped"
            state.run = None
            self._interrupt()
            await self._parts.drive.stop()
            async with storage.turn:
                await storage.call(storage.journal.finish)
        return {}

    async def pause(self, _: requests.Pause) -> Rest:
        state = self._state
        state.paused_because = "by request"

        async def let_the_step_finish() -> Data:
            with trio.move_on_after(PAUSE_ANSWER_SECONDS):
                await state.changes.wait_until(lambda: not state.mid_step)
            return {}

        return let_the_step_finish

    async def move(self, request: requests.MoveOnce) -> Rest:
        actions = self._parts.setup.moves
        if request.action not in actions:
            raise RefusalError(Code.INVALID, f"action: unknown; {suggest(request.action, actions)}")
        if self._state.moving_by_hand:
            raise RefusalError(Code.BUSY, "the robot is still making a move")
        self._stepper.interrupt()  # A reset must start counting again, after the move.
        self._state.moving_by_hand = True
        if self._state.run:
            self._state.run.standing = None
        scope = self._by_hand = trio.CancelScope()

        async def carry_out() -> Data:
            try:
                with scope:
                    await self._move(actions[request.action])
                    return {"action": request.action}
                raise RefusalError(Code.DEVICE, "the move was cut short by a stop")
            finally:
                self._state.moving_by_hand = False

        return carry_out

    async def _move(self, move: Move) -> None:
        drive, arena = self._parts.drive, self._parts.setup.arena
        await trio.sleep_until(drive.rests_at)
        if arena and arena.safe is not None:
            pose = await self._parts.tracker.glance()
            if pose is None:
                raise RefusalError(Code.UNSAFE, "unsafe: with arena.safe, the robot must be seen")
            require_safe(arena, pose)
        if not await drive.move(move):
            raise RefusalError(Code.DEVICE, f"robot: {drive.supervisor.fault or 'it was stopped'}")

    def _interrupt(self) -> None:
        self._stepper.interrupt()
        self._by_hand.cancel()
        self._parts.drive.withdraw()
        self._state.changes.notify()

    async def _persist_halt(self) -> RefusalError | None:
        storage = self._parts.storage
        try:
            with trio.CancelScope(shield=True):
                async with self._halt_mark:
                    await storage.call(storage.folder.set_halted, self._state.halted)
        except RefusalError as failure:
            return failure
        return None
