"""The yardstick: ram-adaptive's planner and grid, given the simulator's own physics.

It plans with each floor's exact distribution of outcomes, and acts on the exact distribution at
the robot's pose, borders included. It reads the battery from the simulation.
"""

import cmath
import itertools
import math
from collections.abc import Generator, Sequence

import numpy as np

from ramd.agents.adaptive.plan import grid_for, lay_cautiously
from ramd.interfaces import Agent, Policy
from ramd.planning.lookahead import Lookahead
from ramd.planning.model import ActionModel
from ramd.planning.planner import Planner
from ramd.scenarios.loading import Scenario
from ramd.sim.physics import TICK_SECONDS
from ramd.sim.rolling import Ground, Wheels, floor_under, roll
from ramd.world.pose import Pose
from ramd.world.steps import Move, Step
from ramd.world.tasks import Problem
from ramd.world.terrain import TerrainMap, pixel_centres

_NODES, _WEIGHTS = np.polynomial.hermite_e.hermegauss(5)
_SLIPS = list(zip(_NODES.tolist(), (_WEIGHTS / _WEIGHTS.sum()).tolist(), strict=True))
_SKIDS = [(cmath.rect(1, n * math.tau / 16), (n % 4 - 1.5) / 2) for n in range(16)]


class TrueModel(Agent):
    def __init__(self, scenario: Scenario) -> None:
        self._world, self._problem = scenario.world, scenario.problem
        self._floors, self._ground = list(self._world.floors.values()), self._world.ground
        bounds = self._problem.arena.bounds
        x, y = pixel_centres(bounds, (240, 320))
        under = np.vectorize(lambda place: floor_under(self._ground, place))(x + 1j * y)
        terrain = TerrainMap(under.astype(np.uint16), bounds)
        self._seconds = 0.0
        means = np.abs([each.weights @ each.offsets for each in self._on(0)]).max(axis=0)
        self.grid = grid_for(self._problem, means[0])
        self._problem, board = lay_cautiously(self._problem, terrain, self.grid, 1)
        self._planner = Planner(board)
        self._planned_at = math.inf

    def recharge(self) -> None:
        self._seconds = 0

    def learn(self, steps: Sequence[Step]) -> None:
        self._seconds += sum(self._problem.actions[step.action].seconds for step in steps)

    def plan(self, problem: Problem) -> Generator[None, None, Policy]:
        if abs(self._charge() - self._planned_at) > 0.01:
            self._planned_at = self._charge()
            yield from self._planner.solve([self._on(floor) for floor in range(len(self._floors))])
            board, values = self._planner.board, self._planner.values()
            self._lookahead = Lookahead(self._problem, board, values, "interpolate")
        return self

    def act(self, pose: Pose, newest: Step | None) -> str:
        actions = self._problem.actions
        models = [self._outcomes(self._ground, pose, move) for move in actions.values()]
        return list(actions)[int(self._lookahead.q(pose, models).argmax())]

    def mark(self, step: Step) -> tuple[float, float]:
        """The reward that another agent's choice gave away, and its chance of leaving the arena."""
        actions, pose = self._problem.actions, step.before
        models = [self._outcomes(self._ground, pose, move) for move in actions.values()]
        q, chosen = self._lookahead.q(pose, models), list(actions).index(step.action)
        return q.max() - q[chosen], self._lookahead.risk(pose, models[chosen])

    def _charge(self) -> float:
        return self._world.robot.charge_after(self._seconds)

    def _on(self, floor: int) -> list[ActionModel]:
        """Far from any border. A slope's drift is the same whichever way the robot faces."""
        everywhere = np.full((1, 1), floor, np.uint16)
        level = np.zeros_like(self._ground.slope)
        ground = self._ground._replace(
            labels=everywhere, corner=-50 - 50j, per_metre=(0.01, 0.01), slope=level
        )
        models = []
        for move in self._problem.actions.values():
            model = self._outcomes(ground, Pose(0, 0, 0), move)
            x, y = np.multiply(self._floors[floor].slope, move.seconds)
            models.append(
                ActionModel(model.offsets, model.weights, 0, np.array([[x, y, 0], [y, -x, 0]]))
            )
        return models

    def _outcomes(self, ground: Ground, pose: Pose, move: Move) -> ActionModel:
        body, place = self._world.robot, complex(pose.x, pose.y)
        floor = self._floors[floor_under(ground, place)]
        top = body.top_speed * self._charge() * (-1 if floor.reversed else 1)
        chance = floor.skid.chance if floor.skid else 0
        cases = [
            (place, pose.heading, (left, right), (1 - chance) * one * other)
            for (left, one), (right, other) in itertools.product(_SLIPS, _SLIPS)
        ]
        if skid := floor.skid:
            angle, share = math.radians(skid.turn_deg), chance / len(_SKIDS)
            cases += [
                (place + way * skid.metres, pose.heading + turn * angle, (0.0, 0.0), share)
                for way, turn in _SKIDS
            ]
        ticks, speeds = round(move.seconds / TICK_SECONDS), (top * move.left, top * move.right)
        rows = []
        for start, facing, slips, weight in cases:
            wheels = Wheels(body.wheel_base, body.radius, True, speeds, slips)
            end, heading = roll(ground, wheels, start, float(facing), move.seconds / ticks, ticks)
            shift = (end - place) * cmath.rect(1, -pose.heading)
            rows.append((shift.real, shift.imag, heading - pose.heading, weight))
        table = np.array(rows)
        return ActionModel(table[:, :3], table[:, 3])
