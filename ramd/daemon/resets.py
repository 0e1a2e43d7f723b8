"""Getting the robot to the start: it drives there, or it waits for a person.

Once it has asked for a person, it stays still until the next episode, whatever else happens.
"""

from functools import partial

import structlog
import trio

from ramd.agents.adaptive.agent import AdaptiveSettings, RamAdaptive
from ramd.agents.adaptive.policy import AdaptivePolicy
from ramd.daemon.mover import CONFIRM_SECONDS, JumpError, Mover
from ramd.daemon.parts import Parts
from ramd.daemon.run import Run
from ramd.daemon.tracker import STANDING_STILL
from ramd.homing import MOST_RISK, WayHome
from ramd.journal.history import recollect
from ramd.links.blocking import in_thread
from ramd.world.pose import Pose
from ramd.world.steps import Observation, Step

log = structlog.get_logger()

RUNS_RECALLED = 5  # This one, and those just before it.


class Reset:
    """Each call does one thing, and the stepping task calls again until an episode has begun."""

    def __init__(self, parts: Parts, mover: Mover, run: Run) -> None:
        self._parts, self._mover, self._run = parts, mover, run

    async def advance(self) -> None:
        run, state = self._run, self._parts.state
        await state.changes.wait_until(lambda: not state.moving_by_hand)
        if run.drives_home and not run.needs_a_person:
            run.needs_a_person = await self._drive()
        else:
            await self._wait_for_a_person()

    async def _wait_for_a_person(self) -> None:
        parts, run, task = self._parts, self._run, self._run.problem.task
        is_at_start = partial(task.is_at_start, run.problem.arena)
        now = max(parts.drive.rests_at, trio.current_time())
        async with trio.open_nursery() as nursery:
            nursery.start_soon(parts.drive.await_reset, task.start)
            run.begin_episode(
                await parts.tracker.wait_still(parts.setup.still_seconds, now, is_at_start)
            )
            nursery.cancel_scope.cancel()

    async def _drive(self) -> str | None:
        """Make one move, or begin the episode. Returns why it cannot."""
        parts, run, homer = self._parts, self._run, self._parts.homer
        way = run.way_home or await self._learn_the_way()
        # Unless it has only just moved by itself, a hand may be on it.
        still_seconds = max(parts.setup.still_seconds, CONFIRM_SECONDS)
        pose = run.standing = run.standing or await self._mover.find_robot(still_seconds)
        if way.usual.task.reached(*pose) and run.problem.task.is_at_start(run.problem.arena, pose):
            homer.release()
            run.begin_episode(pose)
            return None
        if obstacle := way.obstacle(pose, run.moves_home):
            return obstacle
        homer.pose(problem := way.problem_at(pose))
        await parts.state.changes.wait_until(lambda: homer.failure or homer.policy)
        if not isinstance(policy := homer.policy, AdaptivePolicy):
            log.error("the model for driving home failed", exc_info=homer.failure)
            run.way_home = None
            return f"its model failed with {homer.failure!r}"
        if not STANDING_STILL.matches(pose, parts.tracker.newest.pose):
            return "something else moved it"
        self._mover.require_fit()
        action, risk = policy.weigh(pose, homer.unseen)
        if risk > MOST_RISK:
            return "every way on from there is too near the edge"
        if not parts.state.may_drive or parts.obstacle():
            return None
        run.standing = None
        homer.release()
        try:
            after = await self._mover.make(problem.actions[action], Observation(pose))
        except JumpError:
            return "something else moved it"
        if after:
            await self._commit(action, pose, after)
        return None

    async def _commit(self, action: str, before: Pose, after: Observation) -> None:
        parts, run = self._parts, self._run
        step = Step(run.progress.episode, run.moves_home + 1, action, before, after.pose, 0)
        async with parts.storage.turn:
            volts = after.senses.battery_volts
            await parts.storage.call(parts.storage.journal.record_homing, run.id, step, volts)
            run.moves_home, run.standing = step.number, after.pose
            parts.homer.hold(step)

    async def _learn_the_way(self) -> WayHome:
        parts, run = self._parts, self._run
        way = WayHome(run.problem, parts.setup.reserved)
        agent = await in_thread(RamAdaptive, AdaptiveSettings(), way.usual, run.record.seed)
        runs = range(max(run.id - RUNS_RECALLED, 0) + 1, run.id + 1)
        async with parts.storage.turn:  # Read it all now, so that no later step is taught twice.
            lessons = recollect(parts.storage.folder.path, runs, way.usual)
            parts.homer.begin(
                run.id, agent, way.usual, iter(await parts.storage.call(list, lessons))
            )
            run.way_home = way
        return way
