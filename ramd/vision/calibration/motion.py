"""What test moves show: how late the pictures are, and where the marker sits on the robot."""

import cmath
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ramd.interfaces import Sighting
from ramd.world.calibration import Mount
from ramd.world.errors import UserError
from ramd.world.pose import Pose, Tolerance, wrap
from ramd.world.steps import Move

AT_REST = Tolerance(0.002, math.radians(2))
LONGEST_LATENCY_SECONDS = 1.5
LEAST_METRES, LEAST_RADIANS = 0.01, math.radians(15)


class TrialMove(NamedTuple):
    move: Move
    ended_at: float  # When the robot said that it had stopped.
    seen: Sequence[Sighting]  # From before the move until well after it.

    @property
    def before(self) -> Pose:
        return self.seen[0].pose

    @property
    def after(self) -> Pose:
        return self.seen[-1].pose


def latency_of(trials: Sequence[TrialMove], assumed: float) -> float:
    """The longest that the robot was still seen moving after it had stopped.

    `assumed` is the latency that the sightings' times already allow for.
    """
    delays = []
    for trial in trials:
        moving = [
            n for n, each in enumerate(trial.seen) if not AT_REST.matches(each.pose, trial.after)
        ]
        if moving:
            delays.append(trial.seen[moving[-1] + 1].captured_at + assumed - trial.ended_at)
    if not delays:
        raise UserError("the robot was not seen to move; check its battery, and run `ramd doctor`")
    if max(delays) > LONGEST_LATENCY_SECONDS:
        raise UserError(
            f"the robot was seen moving {max(delays):.1f} s after it had stopped, which is too "
            "late to drive by; use a lower resolution, or a camera on a cable"
        )
    return max(*delays, 0)


def corrected_mount(assumed: Mount, trials: Sequence[TrialMove]) -> Mount:
    """A robot spins about the middle of its axle, and drives at right angles to it.

    Whatever the moves are too small to show stays as it was assumed.
    """
    spins = [trial for trial in trials if trial.move.left == -trial.move.right]
    swings = np.array([_facing(trial.after) - _facing(trial.before) for trial in spins])
    shifts = np.array([_place(trial.after) - _place(trial.before) for trial in spins])
    offset = 0j
    if np.abs(swings).max(initial=0) > LEAST_RADIANS:
        offset = complex(np.vdot(swings, shifts) / np.vdot(swings, swings))
    travel = 0j
    for trial in (trial for trial in trials if trial.move.left == trial.move.right):
        move, before, after = trial.move, trial.before, trial.after
        shift = _place(after) - _place(before) - offset * (_facing(after) - _facing(before))
        midway = before.heading + wrap(after.heading - before.heading) / 2
        travel += shift * cmath.rect(math.copysign(1, move.left), -midway)
    rotation = -cmath.phase(travel) if abs(travel) > LEAST_METRES else 0
    return assumed._replace(
        offset=(assumed.offset + offset) * cmath.rect(1, rotation),
        rotation=wrap(assumed.rotation + rotation),
    )


def _place(pose: Pose) -> complex:
    return complex(pose.x, pose.y)


def _facing(pose: Pose) -> complex:
    return cmath.rect(1, pose.heading)
