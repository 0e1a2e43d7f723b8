"""One short move for each wheel, to see that left is left."""

import math
from collections.abc import Iterable

import numpy as np
import trio

from ramd.daemon.drive import Drive
from ramd.daemon.mover import require_safe
from ramd.daemon.supervisor import deadline
from ramd.daemon.tracker import Tracker
from ramd.doctor.findings import Finding, Status
from ramd.interfaces import DeviceError
from ramd.messages.requests import RefusalError
from ramd.world.arena import Arena
from ramd.world.pose import Outcome, Pose, wrap
from ramd.world.steps import Move

LONGEST_SECONDS = 0.5
LOOKS, LOOKING_SECONDS = 8, 5
LEAST_TURN, LEAST_METRES = math.radians(5), 0.01
OTHER = {"left": "right", "right": "left"}


def nudge(side: str, actions: Iterable[Move]) -> Move:
    """Half of the longest action's stride, so that it stays within `robot.max_move_metres`."""
    strides = [(max(abs(move.left), abs(move.right)), move.seconds) for move in actions]
    speed, seconds = max(strides, key=math.prod)
    left, right = (speed / 2, 0.0) if side == "left" else (0.0, speed / 2)
    return Move(f"({side} wheel)", left, right, min(seconds, LONGEST_SECONDS))


def judge(side: str, outcome: Outcome) -> tuple[Status, str]:
    """A wheel that goes forwards takes the robot ahead, and turns it to the other side."""
    ahead, aside, turn = outcome.offset
    if abs(turn) < LEAST_TURN:
        if outcome.magnitude < LEAST_METRES:
            return Status.FAILED, "nothing moved; check the motor's cable and port, and the battery"
        if ahead < 0:
            return Status.FAILED, "it went straight backwards; change robot.reversed"
        return Status.OK, "it went straight ahead, which is right only for a car with one motor"
    if abs(aside) > 2 * abs(ahead):
        return Status.FAILED, "it seemed to go sideways; the marker's front is not the robot's"
    is_forwards = ahead > 0
    is_swapped = ((turn > 0) == is_forwards) == (side == "left")
    wheel, way = OTHER[side] if is_swapped else side, "forwards" if is_forwards else "backwards"
    remedy = {
        (False, True): None,
        (True, True): "swap robot.left_motor and robot.right_motor, or their cables",
        (False, False): f"change robot.reversed for the {side} motor",
        (True, False): "if the marker is not back to front, swap the motors and reverse this one",
    }[is_swapped, is_forwards]
    seen = f"the {wheel} wheel went {way}, and turned it by {math.degrees(turn):+.0f}°"
    return (Status.FAILED, f"{seen}; {remedy}") if remedy else (Status.OK, seen)


async def try_wheel(
    side: str, move: Move, drive: Drive, tracker: Tracker | None, arena: Arena | None
) -> Finding:
    """Without a tracker, the user has to look."""
    part = f"{side} wheel"
    try:
        before = await _look(drive, tracker) if tracker else None
        if arena and arena.safe is not None:
            if before is None:
                raise DeviceError("not moved: with arena.safe, the robot must be seen")
            require_safe(arena, before)
        if not await drive.move(move):
            raise DeviceError(drive.supervisor.fault)
        if tracker and before:
            return Finding(part, *judge(side, Outcome.between(before, await _look(drive, tracker))))
    except (DeviceError, RefusalError) as error:
        return Finding(part, Status.FAILED, str(error))
    await trio.sleep_until(drive.rests_at + 1)  # So that the eye can tell the two moves apart.
    return Finding(
        part,
        Status.UNCHECKED,
        f"moved, but not seen; the {side} wheel alone should just have gone forwards",
    )


async def _look(drive: Drive, tracker: Tracker) -> Pose:
    """The mean of several sightings, since a short move is not much larger than their noise."""
    poses, after = [], max(drive.rests_at, trio.current_time())
    with deadline(after - trio.current_time() + LOOKING_SECONDS, "the robot was not seen"):
        for _ in range(LOOKS):
            pose, after = await tracker.wait_sighting(after)
            poses.append(pose)
    first = poses[0].heading
    x, y, turn = np.mean([(p.x, p.y, wrap(p.heading - first)) for p in poses], axis=0).tolist()
    return Pose(x, y, first + turn)
