"""Answers to `inspect`, worked out from a policy. They block, and never touch the agent."""

import math
import time
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import TypeVar

import numpy as np

from ramd.interfaces.insight import Explained, Values
from ramd.messages.events import PoseEvent
from ramd.messages.requests import Data, Inspect
from ramd.world.arena import Bounds
from ramd.world.grid import Grid
from ramd.world.pose import Pose
from ramd.world.tasks import Problem

T = TypeVar("T")

MOST_PATH_STEPS, MOST_FANS, MOST_OUTCOMES = 100, 120, 60
MOST_VALUES, ARROWS = 80 * 60, 16 * 12
NAP_SECONDS, MOST_NAPS = 0.01, 30  # A very fast robot is always deciding.


class Pace:
    """Keeps a worker thread off the GIL while a step ends, and for half of the time otherwise."""

    def __init__(self, is_deciding: Callable[[], bool]) -> None:
        self._is_deciding, self._naps = is_deciding, 0

    def __call__(self, work: Iterable[T]) -> Iterator[T]:
        spent = time.thread_time()
        for item in work:
            yield item
            time.sleep(time.thread_time() - spent)
            while self._naps < MOST_NAPS and self._is_deciding():
                self._naps += 1
                time.sleep(NAP_SECONDS)
            spent = time.thread_time()


def _path(policy: Explained, problem: Problem, request: Inspect, gently: Pace) -> Data:
    def drive(pose: Pose) -> Iterator[Pose]:
        yield pose
        while not problem.task.ending_at(problem.arena, pose):
            if (after := policy.intend(pose)[1]) is None:
                return
            yield (pose := after)

    start = PoseEvent(**request.pose.model_dump()).pose if request.pose else problem.task.start
    poses = gently(islice(drive(start), MOST_PATH_STEPS))
    return {"path": [[round(pose.x, 4), round(pose.y, 4)] for pose in poses]}


def _outcomes(policy: Explained, problem: Problem, request: Inspect, gently: Pace) -> Data:
    fans = []
    for fan in gently(islice(policy.fans(), MOST_FANS + 1)):
        rows = np.column_stack([fan.offsets[:, :2], np.degrees(fan.offsets[:, 2]), fan.weights])
        likeliest = rows[np.argsort(-fan.weights)[:MOST_OUTCOMES]].round(4).tolist()
        named: Data = {"floor": dict(fan.floor), "action": fan.action, "tries": int(fan.tries)}
        fans.append(named | {"outcomes": likeliest})
    return {"fans": fans[:MOST_FANS], "has_more": len(fans) > MOST_FANS}


def _values(policy: Explained, problem: Problem, request: Inspect, gently: Pace) -> Data:
    if (values := policy.value_table()) is None:
        return {}
    if request.heading_deg is None:
        plane = values.at_best_heading()
    else:
        facing = Pose(0, 0, math.radians(request.heading_deg))
        plane = values.table[_grid_of(values).node_of(facing)[0]].astype(np.float64)
    every = math.ceil(math.sqrt(plane.size / MOST_VALUES))
    rows, columns = (
        ((np.arange(kept := -(-side // every)) + 0.5) * side / kept).astype(int)
        for side in plane.shape
    )
    kept_rows = plane[np.ix_(rows, columns)].round(3).tolist()
    table = [[value if math.isfinite(value) else None for value in row] for row in kept_rows]
    return {"bounds": values.bounds, "values": table[::-1]}


def _policy(policy: Explained, problem: Problem, request: Inspect, gently: Pace) -> Data:
    values = policy.value_table() if request.heading_deg is None else None
    degrees = request.heading_deg
    usual = problem.task.start.heading if degrees is None else math.radians(degrees)
    spacing, places = _lattice(problem.arena.bounds)

    def arrows() -> Iterator[list[float | str]]:
        for x, y in places:
            pose = Pose(x, y, usual)
            if values:
                grid = _grid_of(values)
                worth = np.nan_to_num(values.table[:, *grid.node_of(pose)[1:]], nan=-np.inf)
                if worth.min() == worth.max():  # It knows nothing of this place.
                    continue
                pose = pose._replace(heading=float(worth.argmax()) * grid.heading_step)
            if not problem.task.ending_at(problem.arena, pose):
                where = round(x, 4), round(y, 4), round(math.degrees(pose.heading), 1)
                yield [*where, policy.intend(pose)[0]]

    return {"spacing": spacing, "arrows": list(gently(arrows()))}


def _grid_of(values: Values) -> Grid:
    return Grid(values.bounds, *values.table.shape[::-1])


def _lattice(bounds: Bounds) -> tuple[float, list[tuple[float, float]]]:
    side = math.sqrt(bounds.width * bounds.height / ARROWS)
    counts = (min(math.ceil(length / side), ARROWS) for length in (bounds.width, bounds.height))
    columns, rows = counts
    x, y = Grid(bounds, columns, rows, 1).nodes()
    return side, list(zip(x.ravel().tolist(), y.ravel().tolist(), strict=True))


LAYERS: dict[str, Callable[[Explained, Problem, Inspect, Pace], Data]] = {
    "path": _path,
    "outcomes": _outcomes,
    "values": _values,
    "policy": _policy,
}
