"""Approach a light without setting off the avoidance reflex (Ribeiro and Hemerly, section 4.1)."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from ramd.world.arena import Arena, Point
from ramd.world.pose import Pose, wrap
from ramd.world.steps import Move, Observation, Result
from ramd.world.tasks import Moment, Task, Verdict

REFLEX = "(reflex)"  # The action on whose behalf the reflex moves.
MOST_RETREATS = 5
MOST_CORRECTIONS = 3
TURN_TOLERANCE = math.radians(5)


class Reflex(NamedTuple):
    """Back away while a proximity sensor fires, or while the camera sees the robot outside."""

    retreat: Move
    threshold: float = 0.8
    sensors: Sequence[int] | None = None  # Left out: all of them.
    reward: float = -1.0
    discount: float = 0.1

    def fires(self, arena: Arena, seen: Observation) -> bool:
        readings = enumerate(seen.senses.proximity)
        watched = (near for n, near in readings if self.sensors is None or n in self.sensors)
        return max(watched, default=0) >= self.threshold or not arena.contains(*seen.pose[:2])


@dataclass(frozen=True, kw_only=True)
class LightTask(Task):
    """An episode is one of the paper's phases: it ends a while after the robot first comes near."""

    kind = "light"
    light: Point
    reach: Point  # Along x and y: the paper measures in pixels, which were not square.
    reflex: Reflex
    turns: Mapping[str, float] = field(default_factory=dict)  # Actions that close on the heading.
    discount: float = 0.9
    near_reward: float = 0.6
    steps_once_near: int = 50

    @property
    def highest_value(self) -> float:
        return 1 / (1 - self.discount)

    def brightness(self, pose: Pose) -> float:
        x, y = self.light
        return max(1 - math.hypot((pose.x - x) / self.reach[0], (pose.y - y) / self.reach[1]), 0)

    def next_move(self, arena: Arena, action: Move, seen: Sequence[Observation]) -> Move | None:
        if len(seen) == 1:
            return action
        retreats = _retreats(seen)
        if not retreats and (correction := self._correction(action, seen)):
            return correction
        if retreats < MOST_RETREATS and self.reflex.fires(arena, seen[-1]):
            return self.reflex.retreat
        return None

    def judge(self, arena: Arena, seen: Sequence[Observation], moment: Moment) -> Verdict:
        if self.ending_at(arena, seen[-1].pose):
            return Verdict(self.reflex.reward, 0.0, Result.OUT_OF_BOUNDS)
        reward, discount = self.brightness(seen[-1].pose), self.discount
        if _retreats(seen):
            reward, discount = self.reflex.reward, self.reflex.discount
        is_near = reward > self.near_reward
        arrived_at = moment.arrived_at or (moment.number if is_near else math.inf)
        result = Result.TIMEOUT if moment.number >= self.max_steps else None
        if moment.number >= arrived_at + self.steps_once_near:
            result = Result.GOAL
        return Verdict(reward, discount, result, is_near)

    def _correction(self, action: Move, seen: Sequence[Observation]) -> Move | None:
        """Aim at a multiple of the turn from the start's heading, so that errors do not add up."""
        angle = self.turns.get(action.action)
        if not angle or len(seen) > MOST_CORRECTIONS + 1:
            return None
        turns = round(wrap(seen[0].pose.heading - self.start.heading) / angle) + 1
        error = wrap(self.start.heading + turns * angle - seen[-1].pose.heading)
        turned = angle + wrap(seen[1].pose.heading - seen[0].pose.heading - angle)
        if abs(error) <= TURN_TOLERANCE or abs(turned) <= TURN_TOLERANCE:
            return None
        way, share = math.copysign(1, error / turned), min(abs(error / turned), 1)
        return Move(action.action, way * action.left, way * action.right, share * action.seconds)


def _retreats(seen: Sequence[Observation]) -> int:
    return sum(each.move is not None and each.move.action == REFLEX for each in seen)
