"""What an agent believes about its actions, in the form that the planner takes."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal, Self

import numpy as np

from ramd.world.arena import Floats

# A turn weighs as much as the error that it causes one usual stride further on.
METRES_PER_RADIAN = 0.1

# How an outcome that lands between nodes is shared among them.
Projection = Literal["interpolate", "nearest"]


@dataclass(frozen=True, eq=False)
class ActionModel:
    """One action on one class of floor: Q = bonus + the weighted value of where it leads.

    `offsets` has a row for each outcome: metres ahead, metres to the left, and the turn. The
    planner recognises a model that it has seen by identity, so keep the object for as long as the
    belief stays the same.
    """

    offsets: Floats
    weights: Floats
    bonus: float = 0.0
    # On a slope, every offset gains row 0 times the heading's cosine and row 1 times its sine.
    tilt: Floats = field(default_factory=lambda: np.zeros((2, 3)))

    @classmethod
    def worth(cls, value: float) -> Self:
        """An action that leads nowhere, and has a fixed value: R-max's unknown action."""
        return cls(np.empty((0, 3)), np.empty(0), value)


# Indexed [class][action].
Model = Sequence[Sequence[ActionModel]]
