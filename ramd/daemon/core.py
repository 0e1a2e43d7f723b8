"""The daemon as its faces see it: requests in, events out."""

from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any

import structlog
import trio

from ramd.daemon.modes import ACCEPTS, ALWAYS_ACCEPTED
from ramd.daemon.motion import MotionRequests, Rest
from ramd.daemon.parts import Parts
from ramd.daemon.queries import Queries
from ramd.daemon.reports import Reporter
from ramd.daemon.runs import RunRequests
from ramd.daemon.setup import SetupFile
from ramd.daemon.stepper import Stepper
from ramd.interfaces import Camera
from ramd.messages import requests
from ramd.messages.events import Event, Mode
from ramd.messages.requests import Answer, Code, Data, RefusalError, Reply, Request
from ramd.world.errors import UserError

log = structlog.get_logger()

MOST_QUEUED_REQUESTS = 256
# No chunk of a plan and no write to the disk comes near this, even on the slowest host.
HUNG_AFTER_SECONDS = 120


class Daemon:
    def __init__(self, parts: Parts, camera: Camera | None, file: SetupFile) -> None:
        self.parts = parts
        self._camera = camera
        self._stepper = Stepper(parts)
        self._motion = motion = MotionRequests(parts, self._stepper)
        runs = RunRequests(parts, self._stepper, file)
        runs.recover()
        self._reporter = Reporter(parts, self._stepper)
        self._queries = Queries(parts)
        self._handlers: dict[type[Request], Callable[[Any], Awaitable[Data | Rest]]] = {
            requests.Status: self._status,
            requests.Start: runs.start,
            requests.Queue: runs.queue,
            requests.Resume: runs.resume,
            requests.SetGoal: runs.set_goal,
            requests.Discard: runs.discard,
            requests.Survey: runs.survey,
            requests.SaveSetup: runs.save_setup,
            requests.Reload: runs.reload,
            requests.Pause: motion.pause,
            requests.Stop: motion.stop,
            requests.Clear: motion.clear,
            requests.MoveOnce: motion.move,
        }
        channel = trio.open_memory_channel[tuple[Request, Reply]]
        self._enqueue, self._queued = channel(MOST_QUEUED_REQUESTS)
        self._estop_replies: list[Reply] = []
        self._overtaken: list[Reply] = []

    def listen(self, listener: Callable[[Event], None]) -> None:
        self.parts.state.listeners.append(listener)

    def retained_events(self) -> list[Event]:
        """The present truth, for a face that has just connected."""
        state, reporter = self.parts.state.snapshot(), self._reporter
        return [state, reporter.info(), reporter.health(), reporter.model()]

    def hung_task(self) -> str | None:
        """A task that is stuck where no deadline can reach it."""
        parts = self.parts
        since = {
            "planning": min(parts.learner.busy_since, parts.homer.busy_since),
            "journal": parts.storage.busy_since,
        }
        for task in parts.drive, parts.capture, parts.tracker:
            if task:
                since[task.supervisor.name] = task.supervisor.alive_at
        now = trio.current_time()
        return next((name for name in since if now - since[name] > HUNG_AFTER_SECONDS), None)

    def submit(self, request: Request, reply: Reply) -> None:
        """Requests are served in order, except `estop`, which also voids those still queued."""
        if isinstance(request, requests.Query):
            self._queries.submit(request, reply)
            return
        if isinstance(request, requests.Estop):
            self._motion.halt()
            self._estop_replies.append(reply)
            while self._enqueue.statistics().current_buffer_used:
                self._overtaken.append(self._queued.receive_nowait()[1])
            return
        try:
            self._enqueue.send_nowait((request, reply))
        except trio.WouldBlock:
            reply(RefusalError(Code.BUSY, "too many requests are waiting"))

    async def answer(self, request: Request) -> Answer:
        """The request is carried out even if the caller is cancelled."""
        send, receive = trio.open_memory_channel[Answer](1)
        self.submit(request, send.send_nowait)
        return await receive.receive()

    async def ask(self, request: Request) -> Data:
        if isinstance(answer := await self.answer(request), RefusalError):
            raise answer
        return answer

    async def run(self) -> None:
        """However it ends, by cancellation or by an exception, the motors are stopped first."""
        parts = self.parts
        async with trio.open_nursery() as nursery:
            if parts.capture and self._camera:
                nursery.start_soon(parts.capture.run, self._camera)
            nursery.start_soon(parts.tracker.run)
            nursery.start_soon(parts.drive.run)
            nursery.start_soon(parts.learner.run)
            nursery.start_soon(parts.homer.run)
            nursery.start_soon(self._stepper.run)
            nursery.start_soon(self._reporter.report_health)
            nursery.start_soon(self._reporter.report_poses)
            nursery.start_soon(self._reporter.report_models)
            nursery.start_soon(self._serve_estops)
            nursery.start_soon(self._queries.run)
            parts.state.announce()
            async for request, reply in self._queued:
                if rest := await self._answer(partial(self._dispatch, request), reply):
                    nursery.start_soon(self._answer, rest, reply)

    async def _serve_estops(self) -> None:
        while True:
            await self.parts.state.changes.wait_until(lambda: self._estop_replies)
            replies, self._estop_replies = self._estop_replies, []
            overtaken, self._overtaken = self._overtaken, []
            await self._answer(self._motion.estop, *replies)
            for reply in overtaken:  # Only now, or a robot's stop would queue behind these answers.
                reply(RefusalError(Code.WRONG_MODE, "an emergency stop overtook it"))

    async def _dispatch(self, request: Request) -> Data | Rest:
        state = self.parts.state
        # While its last step finishes, a run can already be resumed.
        pausing = state.mode is Mode.RUNNING and state.paused_because
        accepted = ACCEPTS[state.mode] | ALWAYS_ACCEPTED | ({"resume"} if pausing else set())
        if request.name not in accepted:
            raise RefusalError(
                Code.WRONG_MODE,
                f"{request.name} is not possible while {state.mode}; "
                f"try {', '.join(sorted(ACCEPTS[state.mode]))}",
            )
        return await self._handlers[type(request)](request)

    async def _answer(self, work: Callable[[], Awaitable[Data | Rest]], *to: Reply) -> Rest | None:
        """Do the work and reply, unless it hands back the rest of itself."""
        answer: Answer | Rest
        try:
            answer = await work()
        except RefusalError as refusal:
            answer = refusal
        except UserError as error:
            answer = RefusalError(Code.INVALID, str(error))
        except Exception as error:
            log.exception("a request failed")
            self._motion.abandon(f"fault: a request failed with {error!r}")
            answer = RefusalError(Code.INTERNAL, repr(error))
        self._reporter.report_info()
        self.parts.state.announce()
        if callable(answer):
            return answer
        for reply in to:
            reply(answer)
        return None

    async def _status(self, _: requests.Status) -> Data:
        state = self.parts.state.snapshot().model_dump(mode="json")
        others = self._reporter.health(), self._reporter.model()
        run = self.parts.state.run
        named: Data = {"label": run and run.record.label, "trial": run and run.record.trial}
        named["queued"] = run.queued if run else 0
        return state | named | {event.topic: event.model_dump(mode="json") for event in others}
