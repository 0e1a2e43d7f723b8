"""Acting: one backup from the exact pose, with all that the wheels would cross from there."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from ramd.agents.adaptive.hypotheses import Hypothesis
from ramd.agents.adaptive.outcomes import Outlook
from ramd.agents.adaptive.parts import Parts
from ramd.agents.choosing import best_among, lots
from ramd.agents.showing import expected_after, values_of
from ramd.interfaces.insight import Explained, Fan, Values
from ramd.planning.lookahead import Lookahead
from ramd.planning.model import ActionModel
from ramd.world.pose import Pose
from ramd.world.steps import Step
from ramd.world.terrain import TerrainMap

# The most that it pays to try something, as a share of the goal's reward over the edge's.
CURIOSITY = 0.02


@dataclass(frozen=True, eq=False)
class AdaptivePolicy(Explained):
    hypothesis: Hypothesis
    maps: Mapping[str, TerrainMap]
    numbers: Mapping[str, int]  # Of the actions.
    lookahead: Lookahead
    parts: Parts
    seed: int

    def act(self, pose: Pose, newest: Step | None) -> str:
        return self._choose(pose, newest)[0]

    def weigh(self, pose: Pose, newest: Step | None) -> tuple[str, float]:
        """The best action, and the chance that it ends out of bounds."""
        name, model = self._choose(pose, newest)
        return name, self.lookahead.risk(pose, model)

    def intend(self, pose: Pose) -> tuple[str, Pose | None]:
        name, model = self._choose(pose, None)
        return name, expected_after(pose, model)

    def value_table(self) -> Values:
        return values_of(self.lookahead)

    def fans(self) -> Iterator[Fan]:
        belief, partition = self.hypothesis.belief, self.hypothesis.partition
        outlook = Outlook(belief, self.parts)
        for key, floor in partition.floor_of.items():
            classes = dict(zip(partition.names, key, strict=True))
            for name, action in self.numbers.items():
                model = outlook.on(floor, action)
                yield Fan(classes, name, belief.tries[floor, action], model.offsets, model.weights)

    def _choose(self, pose: Pose, newest: Step | None) -> tuple[str, ActionModel]:
        hypothesis, problem = self._having_learned(newest), self.lookahead.problem
        names, outlook = list(problem.actions), Outlook(hypothesis.belief, self.parts)
        actions = [self.numbers[name] for name in names]
        curiosity = CURIOSITY * (problem.task.rewards.goal - problem.task.rewards.out_of_bounds)
        felt = hypothesis.feel(self.maps, pose, hypothesis.bare_twists(actions))
        models = [
            outlook.at(hypothesis.situation(action, pose, floors), curiosity)
            for action, floors in zip(actions, map(hypothesis.partition.floors, felt), strict=True)
        ]
        best = best_among(self.lookahead.q(pose, models))
        if len(best) > 1:  # Making the lots takes a good share of the time.
            best = lots(self.seed, hypothesis.moves, pose).permutation(best)
        name = names[best[0]]
        return name, models[best[0]]

    def _having_learned(self, step: Step | None) -> Hypothesis:
        if step is None:
            return self.hypothesis
        hypothesis, action = self.hypothesis.copy(), self.numbers[step.action]
        felt, twist = hypothesis.read(self.maps, step, action)
        floors = hypothesis.partition.floors(felt)
        hypothesis.learn(hypothesis.situation(action, step.before, floors), twist)
        return hypothesis
