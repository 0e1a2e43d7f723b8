"""The part of the configuration that runs are made from, and that `reload` can replace."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from ramd.interfaces import Agent, Classifier, Scene
from ramd.messages.requests import Code, RefusalError, SaveSetup
from ramd.registry import Choice
from ramd.world.arena import Arena
from ramd.world.steps import Move
from ramd.world.tasks import Problem


@dataclass(frozen=True)
class Setup:
    classifiers: Mapping[str, Classifier]
    agent: Choice[Agent]
    moves: Mapping[str, Move]  # Every action.
    settings: Mapping[str, Any]  # Resolved and free of secrets, to be recorded with each run.
    meaning: Mapping[str, Any]  # The settings that give a step its meaning, by key.
    notes: Sequence[str]  # What stands in the way of a run.
    arena: Arena | None
    # The rest needs both an arena and a task.
    posed: Problem | None = None  # Its terrain lacks the maps that still await a survey.
    scene: Scene | None = None
    still_seconds: float = 0
    drives_home: bool = False

    @property
    def problem(self) -> Problem:
        if self.posed is None:
            raise RefusalError(Code.NOT_SET_UP, "; ".join(self.notes))
        return self.posed

    @property
    def reserved(self) -> dict[str, Move]:
        """Actions for driving home only."""
        return {name: move for name, move in self.moves.items() if name not in self.problem.actions}

    @property
    def awaits_survey(self) -> bool:
        return self.problem.terrain.keys() != self.classifiers.keys()


class SetupFile(Protocol):
    """Where the set-up is kept. Both calls block."""

    def reread(self) -> Setup: ...

    def save(self, drawn: SaveSetup) -> None: ...
