"""What a policy can show of itself, for the live view and the plots. All of it is optional."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from ramd.world.arena import Bounds, Floats
    from ramd.world.pose import Pose
    from ramd.world.steps import Step


class Values(NamedTuple):
    table: "NDArray[Any]"  # [heading, row, column], as in `Grid`, and NaN where there is none.
    bounds: "Bounds"

    def at_best_heading(self) -> "Floats":
        import numpy as np

        return np.asarray(np.fmax.reduce(self.table, axis=0), np.float64)


class Fan(NamedTuple):
    """Where one action may take the robot on one class of floor."""

    floor: Mapping[str, int]  # Its class by each classifier that matters.
    action: str
    tries: int
    offsets: "Floats"  # A row for each outcome: metres ahead, metres to the left, and the turn.
    weights: "Floats"


class Explained(ABC):
    """A policy that can be looked into, by a thread of its own, while it also acts."""

    @abstractmethod
    def act(self, pose: "Pose", newest: "Step | None") -> str: ...

    def intend(self, pose: "Pose") -> "tuple[str, Pose | None]":
        """The best action, with no random exploration, and where it should lead, if known."""
        return self.act(pose, None), None

    def value_table(self) -> Values | None:
        return None

    def fans(self) -> Iterable[Fan]:
        return ()
