"""The agent: it keeps the rival hypotheses, plans with the best, and says what has changed."""

import math
from collections import deque
from collections.abc import Generator, Mapping, Sequence
from typing import Any, ClassVar

import numpy as np

from ramd.agents.adaptive.hypotheses import Hypothesis, Rivals
from ramd.agents.adaptive.outcomes import Outlook
from ramd.agents.adaptive.parts import Parts
from ramd.agents.adaptive.plan import StandingPlan, grid_for, lay_cautiously
from ramd.agents.adaptive.policy import AdaptivePolicy
from ramd.agents.options import Discount, GridSettings, chosen_maps
from ramd.interfaces import Agent, Report, Settings
from ramd.interfaces.agents import planned
from ramd.planning.model import Model
from ramd.planning.planner import compile_kernels
from ramd.world.arena import Arena
from ramd.world.pose import Pose
from ramd.world.steps import Move, Step
from ramd.world.tasks import Goal, GoalTask, Problem
from ramd.world.terrain import NO_MATCH, TerrainMap

# The grid follows the stride only when that has changed by this factor, so that plans start warm.
REGRID_AT = 1.25
# Floor that has not been seen is hoped to be like the easiest, until this many moves say otherwise.
HOPEFUL_MOVES = 8
SETTLED_MOVES, NOTABLE_DRIFT, MOST_NOTICES = 60, 0.15, 10


class AdaptiveSettings(Settings):
    discount: Discount = 1.0
    grid: GridSettings | None = None
    classifiers: list[str] | None = None


class RamAdaptive(Agent):
    settings_type = AdaptiveSettings
    tasks = ("goal",)
    recalls, remembers = True, 8000
    parts: ClassVar[Parts] = Parts()

    def __init__(self, settings: AdaptiveSettings, problem: Problem[GoalTask], seed: int) -> None:
        self._settings, self._seed = settings, seed
        self._maps = chosen_maps(settings.classifiers, problem)
        self._numbers = {name: index for index, name in enumerate(problem.actions)}
        bounds = problem.arena.bounds
        self._stride = min(problem.arena.reach / 2, math.sqrt(bounds.width * bounds.height) / 15)
        self._least_stride = self._stride / 5  # A jammed robot must not ask for the finest grid.
        self._rivals = Rivals(self._maps, problem, self._stride, self.parts)
        self._plan: StandingPlan | None = None
        self._laid_for: object = None
        self._moves = 0  # In this run.
        self._usual_strides: dict[Hypothesis, float] = {}
        self._changes = deque[dict[str, Any]](maxlen=MOST_NOTICES)

    @classmethod
    def warm_up(cls) -> None:
        compile_kernels()
        pose, task = Pose(0.1, 0.1, 0), GoalTask(start=Pose(0, 0, 0), goal=Goal(1, 0, 0.1))
        problem = Problem(task, Arena([(0, 0), (1, 0), (0, 1)]), {}, {"a": Move("a", 1, 1, 1)})
        agent = cls(AdaptiveSettings(grid=GridSettings(columns=2, rows=2, headings=4)), problem, 0)
        agent.recall([Step(1, 1, "a", pose, pose, 0)], {})
        planned(agent, problem)

    def recall(self, steps: Sequence[Step], terrain: Mapping[str, TerrainMap]) -> None:
        maps = {name: terrain[name] for name in self._maps}
        for name, own in self._maps.items():
            if own.count == 1:  # It divides nothing, so no hypothesis sets other floors apart.
                # If none was made on this floor, the others are still the best first guess.
                steps = _on_matched_floor(steps, maps[name]) or steps
        for step in steps:
            self._take_in(step, maps)
        for each in self._rivals.all:
            each.belief.after_a_break()

    def learn(self, steps: Sequence[Step]) -> None:
        for step in steps:
            floor, best = self._take_in(step, self._maps), self._rivals.best
            self._moves += 1
            speed = best.stride / self._usual_strides.get(best, best.stride)
            when = {"episode": step.episode, "step": step.number}
            if floor is not None:
                self._changes.append(when | {"what": "floor", "classes": floor})
            if has_drifted := abs(speed - 1) > NOTABLE_DRIFT:
                self._changes.append(when | {"what": "speed", "factor": round(speed, 2)})
            if has_drifted or self._moves == SETTLED_MOVES:
                self._usual_strides = {each: each.stride for each in self._rivals.all}

    def _take_in(self, step: Step, maps: Mapping[str, TerrainMap]) -> dict[str, int] | None:
        changed = self._rivals.learn(maps, step, self._numbers[step.action])
        stride = max(self._rivals.best.stride, self._least_stride)
        if not 1 / REGRID_AT < stride / self._stride < REGRID_AT:
            self._stride = stride
        return changed

    def plan(self, problem: Problem[GoalTask]) -> Generator[None, None, AdaptivePolicy]:
        best, size = self._rivals.best.copy(), self._settings.grid
        grid = size.over(problem.arena.bounds) if size else grid_for(problem, self._stride)
        if (key := (problem, best.partition.names, grid)) != self._laid_for:
            terms = best.partition.terrain, grid, self._settings.discount
            self._plan = StandingPlan(*lay_cautiously(problem, *terms))
            self._laid_for = key
        assert self._plan is not None
        model = self._model(best, [self._numbers[action] for action in problem.actions])
        lookahead = yield from self._plan.under(model, best.stride)
        return AdaptivePolicy(best, self._maps, self._numbers, lookahead, self.parts, self._seed)

    def _model(self, hypothesis: Hypothesis, actions: Sequence[int]) -> Model:
        outlook, partition = Outlook(hypothesis.belief, self.parts), hypothesis.partition
        floors, moves = range(partition.elsewhere), hypothesis.belief.tries.sum(axis=1)
        model = [[outlook.on(floor, action) for action in actions] for floor in floors]
        hoped_for = [floor for floor in partition.unseen if moves[floor] < HOPEFUL_MOVES]
        if hoped_for and (known := [floor for floor in floors if moves[floor] >= HOPEFUL_MOVES]):
            easiest = model[max(known, key=outlook.ease)]
            model = [easiest if floor in hoped_for else model[floor] for floor in floors]
        return model

    def report(self) -> Report:
        best = self._rivals.best
        facts = {
            "classifiers": best.partition.names,
            "scores": self._rivals.chances(list(self._maps)),
            "borders": best.has_borders,
            "slopes": best.belief.has_slopes,
            "changes": list(self._changes),
        }
        tried = best.belief.tries.sum(axis=1)
        return Report(best.moves < SETTLED_MOVES or bool(np.any((tried > 0) & (tried < 4))), facts)


def _on_matched_floor(steps: Sequence[Step], terrain: TerrainMap) -> list[Step]:
    return [s for s in steps if NO_MATCH not in (terrain.of(*s.before), terrain.of(*s.after))]
