"""Seeded worlds of nine kinds. Each has its own arena, robot, actions and floors."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import shapely
from shapely import affinity

from ramd.scenarios.loading import Scenario
from ramd.sim.world import World

_Table = dict[str, Any]


class Draft:
    """A robot that must cross a room from left to right, over one or two patches of floor."""

    def __init__(self, rng: np.random.Generator) -> None:
        self.rng, uniform = rng, rng.uniform
        self.width, self.height = width, height = uniform(1.6, 2.3), uniform(1.2, 1.6)
        self.start = uniform(0.25, 0.35), uniform(0.3, height - 0.3)
        self.goal = width - uniform(0.15, 0.3), uniform(0.2, height - 0.2)
        start = {"x": self.start[0], "y": self.start[1], "heading_deg": uniform(-45, 45)}
        self.robot: _Table = {
            "start": start,
            "top_speed": uniform(0.18, 0.32),
            "wheel_base": uniform(0.11, 0.17),
        }
        inner = uniform(0, 0.3)
        self.wheels = {"left": (inner, 1.0), "forward": (1.0, 1.0), "right": (1.0, inner)}
        self.holes: list[shapely.Geometry] = []
        self.decoys: dict[str, _Table] = {}
        self.floors: list[_Table] = [{"noise": uniform(0.02, 0.06)}]
        for _ in range(rng.integers(1, 3)):
            self.lay(self.patch(), traction=uniform(0.5, 0.95), noise=uniform(0.04, 0.22))

    def patch(self) -> shapely.Geometry:
        """A slanted band across the room, or a rug."""
        uniform = self.rng.uniform
        x, half = uniform(0.3, 0.7) * self.width, uniform(0.15, 0.35)
        y, reach = uniform(0.3, 0.7) * self.height, self.rng.choice([2.0, uniform(0.3, 0.5)])
        return affinity.rotate(
            shapely.box(x - half, y - reach, x + half, y + reach), uniform(-35, 35)
        )

    def lay(self, shape: shapely.Geometry, **behaviour: Any) -> None:
        self.floors.append(behaviour | {"polygon": _corners(shape)})

    def dig(self, count: int) -> None:
        uniform = self.rng.uniform
        for _ in range(200):
            x, y = uniform(0.3, 0.8) * self.width, uniform(0.1, 0.9) * self.height
            box = shapely.box(x, y, x + uniform(0.05, 0.25), y + uniform(0.1, 0.35))
            hole = affinity.rotate(box, uniform(0, 180))
            others = [shapely.Point(self.start), shapely.Point(self.goal), *self.holes]
            if len(self.holes) < count and min(map(hole.distance, others)) > 0.28:
                self.holes.append(hole)

    def scenario(self, name: str) -> Scenario:
        patches = {f"floor{n}": [each["polygon"]] for n, each in enumerate(self.floors[1:])}
        maps = list(({"floor": patches} | self.decoys).values())
        # No agent may learn anything from a classifier's name or place.
        terrain = {
            f"map{n}": {"method": "polygons", "classes": maps[index]}
            for n, index in enumerate(self.rng.permutation(len(maps)))
        }
        goal = {"x": self.goal[0], "y": self.goal[1], "radius": self.rng.uniform(0.07, 0.11)}
        setup = {
            "actions": {
                action: {"left": left, "right": right, "seconds": 0.5}
                for action, (left, right) in self.wheels.items()
            },
            "arena": {
                "boundary": _corners(shapely.box(0, 0, self.width, self.height)),
                "holes": [_corners(hole) for hole in self.holes],
            },
            "terrain": terrain,
            "task": {"goal": goal},
        }
        floors = {f"floor{n}": each | {"color": "#808080"} for n, each in enumerate(self.floors)}
        world = World.model_validate({"robot": self.robot, "floors": floors, "setup": setup})
        return Scenario.of(name, world)


def _corners(shape: shapely.Geometry) -> list[list[float]]:
    corners: list[list[float]] = shapely.get_coordinates(shape)[:-1].tolist()
    return corners


def _narrow(draft: Draft) -> None:
    uniform = draft.rng.uniform
    x, length = uniform(0.42, 0.5) * draft.width, uniform(0.1, 0.35)
    y, half = uniform(0.3, draft.height - 0.3), uniform(0.09, 0.14)
    draft.holes += [
        shapely.box(x, -1, x + length, y - half),
        shapely.box(x, y + half, x + length, 3),
    ]


def _skids(draft: Draft) -> None:
    uniform = draft.rng.uniform
    skid = {"chance": uniform(0.03, 0.08), "metres": uniform(0.1, 0.18), "turn_deg": 60}
    draft.lay(draft.patch(), noise=uniform(0.02, 0.06), skid=skid)
    draft.dig(1)


def _pulls(draft: Draft) -> None:
    for floor in draft.floors[int(draft.rng.integers(2)) :]:
        floor["pull_deg"] = draft.rng.choice([-1, 1]) * draft.rng.uniform(60, 160)
    draft.dig(1)


def _slopes(draft: Draft) -> None:
    for floor in draft.floors[int(draft.rng.integers(2)) :]:
        speed = draft.robot["top_speed"] * floor.get("traction", 1) * draft.rng.uniform(0.15, 0.35)
        downhill = speed * np.exp(1j * draft.rng.uniform(0, 2 * np.pi))
        floor["slope"] = downhill.real, downhill.imag
    draft.dig(1)


def _reversed(draft: Draft) -> None:
    spin = draft.rng.uniform(0.25, 0.4)
    draft.wheels |= {"left": (-spin, spin), "right": (spin, -spin), "backward": (-1, -1)}
    x = draft.rng.uniform(0.3, 0.5) * draft.width
    draft.lay(shapely.box(x, -1, x + draft.rng.uniform(0.4, 0.9), 3), noise=0.04, reversed=True)


def _decoys(draft: Draft) -> None:
    middle = shapely.Point(draft.width / 2, draft.height / 2)
    for number in range(draft.rng.integers(2, 4)):
        shape = affinity.rotate(draft.patch(), draft.rng.uniform(0, 180), middle)
        draft.decoys[f"decoy{number}"] = {"inside": [_corners(shape)]}
    draft.dig(1)


def _looks(draft: Draft) -> None:
    draft.floors[1:] = []
    for _ in range(4):
        draft.lay(draft.patch(), **draft.floors[0])
    draft.dig(1)


def _battery(draft: Draft) -> None:
    draft.robot["battery"] = {"sag_per_minute": draft.rng.uniform(0.05, 0.1)}
    draft.dig(1)


KINDS: dict[str, Callable[[Draft], None]] = {
    "narrow": _narrow,
    "holes": lambda draft: draft.dig(4),
    "skids": _skids,
    "pulls": _pulls,
    "slopes": _slopes,
    "reversed": _reversed,
    "decoys": _decoys,
    "looks": _looks,
    "battery": _battery,
}
WORLDS = 5 * len(KINDS)


def generated(seed: int, index: int) -> Scenario:
    return combined(np.random.default_rng([seed, index]), [list(KINDS)[index % len(KINDS)]])


def combined(rng: np.random.Generator, kinds: Sequence[str]) -> Scenario:
    """A world with the troubles of all these kinds, which are its name."""
    draft = Draft(rng)
    for kind in kinds:
        KINDS[kind](draft)
    return draft.scenario(" ".join(kinds))
