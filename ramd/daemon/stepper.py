"""The stepping task: choose, move, look, journal, and again (thesis figure 3.4).

Whatever cuts a step short cancels it, which stops the motors and leaves it void: nothing is
journalled or learned, and the next step begins with a fresh look at the robot.
"""

import math
from functools import partial

import structlog
import trio

from ramd.daemon.mover import JumpError, Mover
from ramd.daemon.parts import Parts
from ramd.daemon.resets import Reset
from ramd.daemon.run import Run
from ramd.daemon.tracker import STANDING_STILL
from ramd.episodes import Advance
from ramd.messages.events import EpisodeEvent, StepEvent
from ramd.messages.requests import RefusalError
from ramd.world.errors import UserError
from ramd.world.pose import Pose
from ramd.world.steps import Move, Observation
from ramd.world.tasks import GoalTask

log = structlog.get_logger()

# For a command to leave the process, before the planner competes with it for the GIL.
COMMAND_SECONDS = 0.0015


class Stepper:
    def __init__(self, parts: Parts) -> None:
        self.decision_seconds: float | None = None
        self._parts, self._state = parts, parts.state
        self._attempt = trio.CancelScope()
        self._mover: Mover  # Made anew for each spell of driving.
        self._step_ended_at: float | None = None
        self._last_seen_at = -math.inf

    def interrupt(self) -> None:
        """Void whatever is under way. From this instant it sends no further move."""
        self._attempt.cancel()
        self._state.mid_step = False

    async def run(self) -> None:
        state = self._state
        while True:
            await state.changes.wait_until(lambda: state.may_drive)
            self._mover = Mover(self._parts)
            while state.may_drive and state.run:
                await self._advance(state.run)
            state.waiting_for = None
            await self._halt_if_rolling()

    async def _advance(self, run: Run) -> None:
        """Some steps, one reset or one spell of waiting, unless something cuts it short."""
        parts, state = self._parts, self._state
        obstacle = state.waiting_for = parts.obstacle()
        state.announce()
        if obstacle:
            run.standing = None

        def is_cut_short() -> bool:
            is_wanted = state.may_drive or state.mid_step
            return not is_wanted or parts.obstacle() != obstacle or bool(parts.learner.failure)

        async with trio.open_nursery() as nursery:
            self._attempt = nursery.cancel_scope
            if not obstacle:
                nursery.start_soon(self._try, run)
            await state.changes.wait_until(is_cut_short)
            self.interrupt()
        if failure := parts.learner.failure:
            log.error("the agent failed", exc_info=failure)
            state.paused_because = f"agent: it failed with {failure!r}"
        state.waiting_for = parts.obstacle()
        state.announce()
        if failure or (state.waiting_for and not obstacle):
            await parts.drive.stop()

    async def _try(self, run: Run) -> None:
        try:
            if not run.has_agent:  # It has just come off the queue.
                async with self._parts.storage.turn:
                    await self._parts.relearn(run)
            if run.in_episode:
                await self._drive_on(run)
            else:
                await Reset(self._parts, self._mover, run).advance()
        except JumpError:
            await self._halt_if_rolling()
        except (RefusalError, UserError) as refusal:
            self._state.paused_because = str(refusal)
        self.interrupt()

    async def _drive_on(self, run: Run) -> None:
        """Step after step, while nothing has changed. A new attempt would delay each command."""
        parts, state = self._parts, self._state
        while True:
            await self._step(run)
            goes_on = state.may_drive and state.run is run and run.in_episode and run.has_agent
            if not goes_on or parts.obstacle() or parts.learner.failure:
                return
            state.mid_step = False
            state.announce()

    async def _step(self, run: Run) -> None:
        parts, task, arena = self._parts, run.problem.task, run.problem.arena
        pose = await self._find_robot(run)
        if pose is None:
            return
        action = await self._choose(run, pose)
        if action is None:
            return
        self._state.mid_step, run.standing = True, None
        is_exploring = parts.learner.report.is_exploring
        parts.learner.release(COMMAND_SECONDS)
        seen = [Observation(pose, parts.drive.senses, self._last_seen_at)]
        if task.rolls and trio.current_time() - self._last_seen_at > action.seconds / 2:
            # It has been at rest, or on its own, for a time that is no part of this step.
            seen = [Observation(parts.tracker.newest.pose, parts.drive.senses, trio.current_time())]
        while move := task.next_move(arena, action, seen):
            if (after := await self._mover.make(move, seen[-1])) is None:
                return
            seen.append(after)
        self._step_ended_at, self._last_seen_at = trio.current_time(), seen[-1].time
        advance = run.progress.take(run.problem, action.action, seen, is_exploring)
        if advance.episode:
            await self._halt_if_rolling()
        await self._commit(run, advance)

    async def _halt_if_rolling(self) -> None:
        if self._parts.setup.problem.task.rolls:
            await self._parts.drive.stop()

    async def _find_robot(self, run: Run) -> Pose | None:
        """Where the step begins, or None if the robot stands where the episode is over."""
        if run.standing:
            return run.standing
        self._step_ended_at = None
        pose = await self._mover.find_robot()
        if result := run.problem.task.ending_at(run.problem.arena, pose):
            await self._commit(run, run.progress.end(result))
            return None
        run.standing = pose
        return pose

    async def _choose(self, run: Run, pose: Pose) -> Move | None:
        """The next action, or None if things have changed while the plan was awaited."""
        parts, problem = self._parts, run.problem
        policy = await parts.learner.wait_policy()
        if not (problem.task.rolls or STANDING_STILL.matches(pose, parts.tracker.newest.pose)):
            run.standing = None
        if not (run.standing and self._state.may_drive) or parts.obstacle():
            return None
        self._mover.require_fit()
        try:
            action = problem.actions[parts.learner.act(policy, pose)]
        except Exception as error:
            parts.learner.failure = error
            return None
        if self._step_ended_at is not None:
            self.decision_seconds = trio.current_time() - self._step_ended_at
        return action

    async def _commit(self, run: Run, advance: Advance) -> None:
        """Journal first, and only then believe it and tell anyone."""
        parts, state = self._parts, self._state
        record, think = parts.storage.journal.record, None
        if advance.step and not advance.episode and advance.step.episode not in run.discarded:
            think = partial(parts.learner.think_ahead, advance.step)
        async with parts.storage.turn:
            following = await parts.storage.call(record, run.id, advance, meanwhile=think)
            run.progress = advance.progress
            if step := advance.step:
                run.standing = step.after
                if step.episode not in run.discarded:
                    parts.learner.hold(step)
                    if run.way_home and isinstance(run.problem.task, GoalTask):
                        parts.homer.overhear(step)
                state.emit(StepEvent.of(run.id, step))
            if episode := advance.episode:
                run.in_episode, self._step_ended_at = False, None
                if run.problem.task.rolls or not run.drives_home:
                    run.standing = None
                parts.learner.release()
                event = EpisodeEvent.of(run.id, episode)
                log.info("episode ended", **event.model_dump(mode="json"))
                state.emit(event)
            if run.progress.is_complete and state.run is run:  # Not if `stop` came meanwhile.
                state.idle_because = f"run {run.id} is complete"
                state.run = following and Run.of(*following, parts.setup, run.queued - 1)
