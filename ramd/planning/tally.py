"""The thesis's outcome counts, in bounded memory.

Measured outcomes never repeat, so a plain list grows for ever, and a random sample of it would
forget the rare slips that matter most. A tally sorts outcomes into boxes and keeps each box's
count and centroid. When there are too many, boxes double along one axis. The mean stays exact,
and an outlier keeps a box of its own.

Sums are integers and boxes nest, so the result does not depend on the order of the outcomes.
"""

from typing import Self

import numpy as np

from ramd.planning.model import METRES_PER_RADIAN, ActionModel
from ramd.world.pose import Outcome

MOST_BOXES = 128
METRE = 1_000_000
RADIAN = round(METRE * METRES_PER_RADIAN)

_Box = tuple[int, int, int]
_Sums = tuple[int, int, int, int]  # count, ahead, left, turn


class Tally:
    def __init__(self) -> None:
        self.count = 0
        self._shifts = [0, 0, 0]
        self._boxes: dict[_Box, _Sums] = {}
        self._model: ActionModel | None = None

    def copy(self) -> Self:
        twin = type(self)()
        twin.count, twin._model = self.count, self._model
        twin._shifts, twin._boxes = self._shifts.copy(), self._boxes.copy()
        return twin

    def add(self, outcome: Outcome) -> None:
        ahead, left, turn = outcome.offset
        self._deposit((1, round(ahead * METRE), round(left * METRE), round(turn * RADIAN)))
        self.count += 1
        self._model = None
        while len(self._boxes) > MOST_BOXES:
            self._shifts[sum(self._shifts) % 3] += 1
            finer, self._boxes = self._boxes, {}
            for sums in finer.values():
                self._deposit(sums)

    def _deposit(self, sums: _Sums) -> None:
        count, ahead, left, turn = sums
        shifts = self._shifts
        box = ahead // count >> shifts[0], left // count >> shifts[1], turn // count >> shifts[2]
        held = self._boxes.get(box, (0, 0, 0, 0))
        self._boxes[box] = held[0] + count, held[1] + ahead, held[2] + left, held[3] + turn

    def model(self) -> ActionModel:
        """The observed frequencies. It needs at least one outcome."""
        if self._model is None:
            sums = np.array(sorted(self._boxes.values()), np.float64)
            offsets = sums[:, 1:] / sums[:, :1] / (METRE, METRE, RADIAN)
            self._model = ActionModel(offsets, sums[:, 0] / self.count)
        return self._model
