"""From the worth of each action to one action."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from ramd.world.arena import Floats
from ramd.world.pose import Pose


def lots(seed: int, experience: int, pose: Pose) -> np.random.Generator:
    """Chance without hidden state, so that a policy is immutable and a resumed run the same."""
    return np.random.default_rng([seed, experience, hash(pose) % 2**64])


def best_among(q: Floats) -> NDArray[np.intp]:
    return np.flatnonzero(q >= q.max() - 1e-7)


def best_of(actions: Sequence[str], q: Floats, rng: np.random.Generator) -> str:
    """Ties are drawn by lot."""
    best = best_among(q)
    return actions[int(best[rng.integers(len(best))])]


def mostly_best(actions: Sequence[str], q: Floats, chance: float, rng: np.random.Generator) -> str:
    """The best, but for this chance of any."""
    return best_of(actions, q if rng.random() >= chance else np.zeros_like(q), rng)
