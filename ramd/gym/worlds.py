"""A simulated world as a Gymnasium environment."""

import math
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from ramd.episodes import Progress
from ramd.scenarios.clockless import Bench
from ramd.scenarios.loading import Scenario
from ramd.sim.rendering import Renderer

Observed = NDArray[np.float32]


class WorldEnv(gymnasium.Env[Observed, np.int64]):
    """An observation is the tracked x, y and heading. Actions are numbered as in `actions`.

    An episode is terminated if nothing can follow its last step, and otherwise truncated. `info`
    has the class under the robot by each classifier, the task's `discount`, and the `result`.
    """

    metadata = {"render_modes": ["rgb_array"], "render_fps": 4}  # noqa: RUF012

    def __init__(self, world: str = "demo", render_mode: str | None = None) -> None:
        self.scenario = Scenario.load(world)
        problem = self.scenario.problem
        self.actions = list(problem.actions)
        self.action_space = spaces.Discrete(len(self.actions))
        (left, bottom, right, top), reach = problem.arena.bounds, problem.arena.reach
        self._low = np.array([left - reach, bottom - reach, -math.pi], np.float32)
        self._high = np.array([right + reach, top + reach, math.pi], np.float32)
        self.observation_space = spaces.Box(self._low, self._high)
        has_camera = self.scenario.world.camera is not None
        if not has_camera:
            self.metadata = self.metadata | {"render_modes": []}
        if render_mode not in (None, *self.metadata["render_modes"]):
            raise ValueError("only a world with a [camera] can be rendered, as rgb_array")
        self.render_mode = render_mode
        self._renderer = Renderer(self.scenario.world) if render_mode else None

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observed, dict[str, Any]]:
        super().reset(seed=seed)
        self._bench = Bench(self.scenario, int(self.np_random.integers(2**63)))
        self._bench.put_back()
        self._progress = Progress()
        return self._observe()

    def step(self, action: np.int64) -> tuple[Observed, float, bool, bool, dict[str, Any]]:
        name = self.actions[int(action)]
        advance = self._progress.take(self.scenario.problem, name, self._bench.step(name))
        assert advance.step is not None
        self._progress, step, (observed, info) = advance.progress, advance.step, self._observe()
        info |= {"discount": step.discount, "result": advance.episode and advance.episode.result}
        is_terminal = step.is_last and step.discount == 0
        return observed, step.reward, is_terminal, step.is_last and not is_terminal, info

    def render(self) -> Any:
        if self._renderer is None:
            return None
        return self._renderer.render(self._bench.simulation.pose)[..., ::-1].copy()

    def _observe(self) -> tuple[Observed, dict[str, Any]]:
        pose, maps = self._bench.newest.pose, self.scenario.problem.terrain
        terrain = {name: int(each.of(*pose)) for name, each in maps.items()}
        return np.array(pose, np.float32).clip(self._low, self._high), {"terrain": terrain}
