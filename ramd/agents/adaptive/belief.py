"""What one filter believes about the unknowns of `motion`, and what it believes at first."""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from ramd.agents.adaptive.motion import PER_FLOOR, SLOPE_X, Indices, first_floor, size_of
from ramd.world.arena import Floats
from ramd.world.jit import kernel

# Priors, as standard deviations. Lengths are in strides, and angles in radians.
FLOOR_PRIOR = np.array([0.3, 0.15, 0.1, 0.15, 0.15])  # grip, extra turning, pull, slope, slope
OWN_PART = 0.02  # Of an action, and of an action on one floor.
WIDE_ACTION, WIDE_PAIR = 0.3, 0.05  # The same, after a surprise.
NOISE_PRIOR, NOISE_PRIOR_MOVES, NOISE_MEMORY_MOVES = np.array([0.08, 0.04, 0.1]), 3, 200
LEAST_NOISE = 0.005
DRIFT, AFTER_A_BREAK = 0.004, 0.1  # Of all speeds, in one move and between runs: a battery.
REMEMBERED_MOVES = 1024
FORGOTTEN = -1


class Belief(NamedTuple):
    commands: Floats
    has_slopes: bool
    sag: float  # How fast all speeds may drift.
    least_stride: float
    mean: Floats
    covariance: Floats
    # Each floor and action's own part is a filter to itself: [floor, action, axis].
    own_mean: Floats
    own_variance: Floats
    noise_sums: Floats  # [floor, axis]
    noise_moves: Floats  # [floor]
    tries: NDArray[np.int64]  # [floor, action], since the floor last changed
    runs_of_error: Floats  # [floor, unknown, sign]
    # The latest moves, in a ring. Errors are in strides and radians.
    errors: Floats  # [move, axis]
    error_causes: Indices  # [move, (floor, action, whether it was a skid)]

    @classmethod
    def prior(
        cls, commands: Floats, floors: int, stride: float, has_slopes: bool, sag: float
    ) -> Self:
        """`stride` is a guess, good to a factor of a few. Even the way of travel is open."""
        actions = len(commands)
        floor = FLOOR_PRIOR * (has_slopes | (np.arange(PER_FLOOR) < SLOPE_X))
        own = np.array([stride, stride, 1]) * (OWN_PART if commands[:, :2].any() else 1)
        deviations = np.concatenate([[stride, 1.5], np.tile(own, actions), np.tile(floor, floors)])
        return cls(
            commands,
            has_slopes,
            sag,
            stride / 20,
            np.pad([stride, 1.5], (0, len(deviations) - 2)),
            np.diag(deviations**2),
            np.zeros((floors, actions, 3)),
            np.full((floors, actions, 3), OWN_PART**2),
            np.tile(NOISE_PRIOR**2 * NOISE_PRIOR_MOVES, (floors, 1)),
            np.full(floors, float(NOISE_PRIOR_MOVES)),
            np.zeros((floors, actions), np.int64),
            np.zeros((floors, PER_FLOOR, 2)),
            np.zeros((REMEMBERED_MOVES, 3)),
            np.full((REMEMBERED_MOVES, 3), FORGOTTEN, np.intp),
        )

    @property
    def size(self) -> tuple[float, float]:
        return size_of(self.mean, self.commands, self.least_stride)

    def after_a_break(self) -> None:
        """The robot may have been charged, or mended."""
        drift(self, AFTER_A_BREAK)

    def copy(self) -> Self:
        fields = [each.copy() if isinstance(each, np.ndarray) else each for each in self]
        return type(self)._make(fields)


@kernel
def drift(belief: Belief, share: float) -> None:
    bare = first_floor(belief.commands)
    for one in range(bare):
        for other in range(bare):
            belief.covariance[one, other] += share**2 * belief.mean[one] * belief.mean[other]
