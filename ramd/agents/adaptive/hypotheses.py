"""Rival accounts of what the motion depends on. Each has a filter, and the best predictor leads."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ramd.agents.adaptive.belief import DRIFT, Belief
from ramd.agents.adaptive.filter import update
from ramd.agents.adaptive.motion import (
    FEELERS,
    STEER,
    Indices,
    Situation,
    bare_twist,
    describe,
    feelers,
    twist_of,
)
from ramd.agents.adaptive.partitions import Felt, Partition, partitions
from ramd.agents.adaptive.parts import Parts
from ramd.world.arena import Floats
from ramd.world.pose import Pose
from ramd.world.steps import Step
from ramd.world.tasks import Problem
from ramd.world.terrain import TerrainMap

# No hypothesis falls further behind than this, so that each can come back after a change.
LONGEST_LEAD = 30.0
# Head starts, in log likelihood. Until it has been tested, a distinction is worth keeping.
FOR_A_CLASSIFIER, FOR_BORDERS, FOR_SLOPES = 0.1, 1.0, -1.0


@dataclass(eq=False)
class Hypothesis:
    partition: Partition
    # Whether each wheel feels the floor that it crosses. If not, where the robot starts decides.
    has_borders: bool
    belief: Belief
    score: float
    moves: int = 0

    def copy(self) -> Self:
        return replace(self, belief=self.belief.copy())

    @property
    def stride(self) -> float:
        return self.belief.size[0]

    def bare_twists(self, actions: Sequence[int]) -> Floats:
        return np.array([bare_twist(self.belief.mean, self.belief.commands, a) for a in actions])

    def feel(self, maps: Mapping[str, TerrainMap], pose: Pose, twists: Floats) -> list[Felt]:
        """What the robot would cross in making each of these."""
        x, y = feelers(complex(pose.x, pose.y), float(pose.heading), twists, self.belief.size[1])
        classes = {name: each.at(x, y).tolist() for name, each in maps.items()}
        return [{name: rows[n] for name, rows in classes.items()} for n in range(len(twists))]

    def read(self, maps: Mapping[str, TerrainMap], step: Step, action: int) -> tuple[Felt, Floats]:
        """What a step crossed, and its twist."""
        expected = self.bare_twists([action])
        return self.feel(maps, step.before, expected)[0], twist_of(
            step.outcome.offset, expected[0, 2]
        )

    def situation(self, action: int, pose: Pose, floors: Indices) -> Situation:
        felt = floors[1:] if self.has_borders else floors[:1].repeat(FEELERS)
        return Situation(action, float(pose.heading), felt)

    def learn(self, situation: Situation, twist: Floats) -> int | None:
        """Returns the floor that this move shows to have changed, if any."""
        likelihood, changed = update(self.belief, situation, twist, self.moves)
        self.score, self.moves = self.score + likelihood, self.moves + 1
        return changed if changed >= 0 else None


class Rivals:
    def __init__(
        self, maps: Mapping[str, TerrainMap], problem: Problem, stride: float, parts: Parts
    ) -> None:
        commands = describe(problem.actions.values())
        commands[:, : STEER + 1] *= parts.wheels
        divisions = list(partitions(maps, problem.arena.bounds))
        self.all = [
            Hypothesis(
                each,
                has_borders,
                Belief.prior(commands, each.elsewhere + 1, stride, has_slopes, DRIFT * parts.drift),
                FOR_A_CLASSIFIER * len(each.names)
                + FOR_BORDERS * has_borders
                + FOR_SLOPES * has_slopes,
            )
            for each in (divisions if parts.choice else divisions[-1:])
            for has_borders in sorted({False, parts.borders and bool(each.names)})
            for has_slopes in sorted({False, parts.slopes})
        ]
        self.best = max(self.all, key=lambda each: each.score)

    def learn(
        self, maps: Mapping[str, TerrainMap], step: Step, action: int
    ) -> dict[str, int] | None:
        """If the leader finds that a floor has changed, returns that floor's classes."""
        leader, changed, partition = self.best, None, None
        felt, twist = leader.read(maps, step, action)
        for each in self.all:
            if each.partition is not partition:
                partition, floors = each.partition, each.partition.floors(felt)
            floor = each.learn(each.situation(action, step.before, floors), twist)
            if floor is not None and each is leader:
                keys = (key for key, own in each.partition.floor_of.items() if own == floor)
                changed = dict(zip(each.partition.names, next(keys, ()), strict=False))
        self.best = max(self.all, key=lambda each: each.score)
        lead = self.best.score
        for each in self.all:
            each.score = max(each.score - lead, -LONGEST_LEAD)
        return changed

    def chances(self, names: Sequence[str]) -> dict[str, float]:
        """That each of these classifiers matters."""
        weights = np.exp([each.score - self.best.score for each in self.all])
        uses = [[name in each.partition.names for each in self.all] for name in names]
        return {
            n: round(float(weights @ u / weights.sum()), 2)
            for n, u in zip(names, uses, strict=True)
        }
