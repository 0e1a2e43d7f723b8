"""An experiment file, and the trials that it asks for."""

import hashlib
import itertools
import json
import math
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, NamedTuple

from pydantic import ConfigDict, Field

from ramd import __version__
from ramd.files.toml import read_toml
from ramd.interfaces import Settings
from ramd.registry import AGENTS
from ramd.sim.world import full_name
from ramd.world.errors import UserError, blaming
from ramd.world.validation import validate

MOST_TRIALS = 100_000
LONGEST_LABEL = 200

Episodes = Annotated[int, Field(ge=1, le=1_000_000)]


class AgentTable(Settings):
    model_config = ConfigDict(extra="allow")  # The agent's own settings.
    name: str | None = None  # Left out: the table's label.
    episodes: Episodes | None = None
    sweep: dict[str, Annotated[list[Any], Field(min_length=1)]] = Field({})


class ExperimentFile(Settings):
    worlds: list[str] = Field([])
    episodes: Episodes = 20
    seeds: int = Field(5, ge=1, le=MOST_TRIALS)
    first_seed: int = Field(0, ge=0, le=2**62)
    agents: dict[str, AgentTable] = Field(min_length=1)


class Entrant(NamedTuple):
    """An agent with one choice of settings."""

    label: str
    agent: str
    settings: Mapping[str, Any]  # Resolved, and fit for JSON.
    episodes: int

    def trial_name(self, conditions: object, seed: int) -> str:
        """It changes with anything that could change the result, so nothing stale is reused."""
        described = json.dumps([__version__, self, conditions], default=str)
        return f"{hashlib.sha256(described.encode()).hexdigest()[:16]}:{seed}"


class Experiment(NamedTuple):
    worlds: Sequence[str]  # Bundled names, or absolute paths.
    entrants: Sequence[Entrant]
    seeds: range

    def interleaved(self) -> Iterator[tuple[Entrant, int]]:
        """ABC CBA BCA ACB...: each pair of rounds cancels a steady drift, such as a battery's."""
        for round_, seed in enumerate(self.seeds):
            first = round_ // 2 % len(self.entrants)
            order = [*self.entrants[first:], *self.entrants[:first]]
            yield from ((entrant, seed) for entrant in (order[::-1] if round_ % 2 else order))


def load_experiment(path: Path) -> Experiment:
    with blaming(f"{path}: "):
        return parse_experiment(read_toml(path), path.absolute().parent)


def parse_experiment(data: Mapping[str, Any], folder: Path) -> Experiment:
    file = validate(ExperimentFile, data)
    variants = sum(math.prod(map(len, table.sweep.values())) for table in file.agents.values())
    if (trials := variants * file.seeds * max(len(file.worlds), 1)) > MOST_TRIALS:
        raise UserError(f"it asks for {trials:,} runs, over the limit of {MOST_TRIALS:,}; split it")
    entrants = [
        entrant
        for label, table in file.agents.items()
        for entrant in _entrants(label, table, file.episodes, folder)
    ]
    worlds = [full_name(world, folder) for world in file.worlds]
    _require_distinct("worlds", [Path(world).stem for world in worlds])
    _require_distinct("agents", [entrant.label for entrant in entrants])
    return Experiment(worlds, entrants, range(file.first_seed, file.first_seed + file.seeds))


def _entrants(label: str, table: AgentTable, episodes: int, folder: Path) -> Iterator[Entrant]:
    key, fixed = f"agents.{label[:60]}", table.model_extra or {}
    for both in fixed.keys() & table.sweep.keys():
        raise UserError(f"{key}.{both}: it is in the sweep too; remove one")
    for values in itertools.product(*table.sweep.values()):
        swept = dict(zip(table.sweep, values, strict=True))
        choice = AGENTS.choose(
            table.name or label, fixed | swept, key, folder, AgentTable.model_fields
        )
        settings = choice.settings.model_dump(mode="json")
        name = " ".join([label, *(f"{each}={_short(value)}" for each, value in swept.items())])
        if len(name) > LONGEST_LABEL:
            raise UserError(f"{key}: with its sweep, the label is over {LONGEST_LABEL} characters")
        yield Entrant(name, choice.name, settings, table.episodes or episodes)


def _short(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":")).replace('"', "")


def _require_distinct(key: str, names: Sequence[str]) -> None:
    for one, other in itertools.pairwise(sorted(names)):
        if one == other:
            raise UserError(f"{key}: two are called {one!r}; rename or remove one")
