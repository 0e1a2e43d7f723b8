"""CORL (Brunskill, Leffler, Li, Littman and Roy, UAI 2008; thesis section 6.1.5).

It is RAM-Rmax with each list of outcomes replaced by one Gaussian of full covariance: the next
pose is the last plus an offset drawn from N(mean, covariance). Planning by interpolation between
nodes is fitted value iteration, and its cost does not grow with experience.
"""

from typing import Self

import numpy as np

from ramd.agents.ram_rmax import RamRmax
from ramd.planning.model import ActionModel
from ramd.world.pose import Outcome, wrap

# Gauss-Hermite quadrature, three points along each axis: exact up to the fifth moments.
_CORNERS = np.indices((3, 3, 3)).reshape(3, -1).T
_POINTS = np.array([-(3**0.5), 0, 3**0.5])[_CORNERS]
_WEIGHTS = np.array([1 / 6, 2 / 3, 1 / 6])[_CORNERS].prod(axis=1)


class Gaussian:
    """The maximum-likelihood mean and covariance, by Welford's method."""

    def __init__(self) -> None:
        self.count, self.mean, self._scatter = 0, np.zeros(3), np.zeros((3, 3))
        self._model: ActionModel | None = None

    def copy(self) -> Self:
        twin = type(self)()
        twin.__dict__ |= self.__dict__
        return twin

    def add(self, outcome: Outcome) -> None:
        error = outcome.offset - self.mean
        error[2] = wrap(error[2])  # Two half turns either way do not average to none.
        self.count += 1
        self.mean = self.mean + error / self.count
        self._scatter = self._scatter + np.outer(error, error) * (1 - 1 / self.count)
        self._model = None

    def model(self) -> ActionModel:
        if self._model is None:
            variances, axes = np.linalg.eigh(self._scatter / self.count)
            spread = _POINTS * np.sqrt(variances.clip(0)) @ axes.T
            self._model = ActionModel(self.mean + spread, _WEIGHTS)
        return self._model


class Corl(RamRmax):
    evidence = Gaussian
