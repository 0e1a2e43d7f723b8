"""One move of a run, with its guards: for episodes and for driving home alike."""

import math

import structlog
import trio

from ramd.daemon.parts import Parts
from ramd.episodes import MotionCheck
from ramd.messages.requests import Code, RefusalError
from ramd.world.arena import Arena
from ramd.world.pose import Pose
from ramd.world.steps import Move, Observation

log = structlog.get_logger()

# After a void move, a single odd pose must not end the episode or begin the next step.
CONFIRM_SECONDS = 0.2


def require_safe(arena: Arena, pose: Pose) -> None:
    if not arena.may_move_from(pose.x, pose.y):
        raise RefusalError(
            Code.UNSAFE,
            f"unsafe: a move of robot.max_move_metres ({arena.reach:g}) could leave arena.safe; "
            "carry the robot further in",
        )


class JumpError(Exception):
    """The robot was seen further away than a move can take it."""


class Mover:
    """Make a new one whenever a person has had the chance to put things right."""

    def __init__(self, parts: Parts) -> None:
        self._parts, self._arena = parts, parts.setup.problem.arena
        self._motion, self._has_moved = MotionCheck(self._arena.reach), False
        self._counted_at = -math.inf

    def require_fit(self) -> None:
        # Some robots report their battery only with a move, so a resumed run is allowed one.
        if self._parts.drive.senses.battery_low and self._has_moved:
            raise RefusalError(Code.DEVICE, "low battery; charge or change it, and resume")
        if complaint := self._motion.complaint():
            raise RefusalError(Code.DEVICE, complaint)

    async def find_robot(self, still_seconds: float = CONFIRM_SECONDS) -> Pose:
        drive = self._parts.drive
        await drive.stop()  # An earlier one may have been lost, or never sent.
        after = max(drive.rests_at, trio.current_time())
        return await self._parts.tracker.wait_still(still_seconds, after)

    async def make(self, move: Move, before: Observation) -> Observation | None:
        """None if the robot did not acknowledge it."""
        drive, tracker = self._parts.drive, self._parts.tracker
        require_safe(self._arena, tracker.newest.pose)
        self._has_moved = True
        sent_at = trio.current_time()
        if not await drive.move(move):
            return None
        if move.rolling:
            pose, seen_at = await tracker.wait_sighting(tracker.newest.captured_at)
        else:
            seconds = min(trio.current_time() - sent_at, move.seconds)
            pose, seen_at = await tracker.wait_rest(before.pose, drive.rests_at, seconds)
        if not self._motion.believes(before.pose, pose):
            log.warning("ignored a jump", metres=round(before.pose.distance_to(pose), 3))
            raise JumpError
        if not move.rolling or seen_at - self._counted_at >= move.seconds:
            self._motion.count(before.pose, pose)
            self._counted_at = seen_at
        return Observation(pose, await drive.wait_senses(), seen_at, move)
