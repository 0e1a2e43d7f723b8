"""The part of the configuration that runs are made from, and that `reload` can replace."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from ramd.interfaces import Agent, Classifier, Scene
from ramd.registry import Choice
from ramd.world.steps import Move
from ramd.world.tasks import Problem


@dataclass(frozen=True)
class Setup:
    problem: Problem  # Its terrain lacks the maps that still await a survey.
    classifiers: Mapping[str, Classifier]
    scene: Scene
    agent: Choice[Agent]
    still_seconds: float
    drives_home: bool
    reserved: Mapping[str, Move]  # Actions for driving home only.
    settings: Mapping[str, Any]  # Resolved and free of secrets, to be recorded with each run.
    meaning: Mapping[str, Any]  # The settings that give a step its meaning, by key.

    @property
    def awaits_survey(self) -> bool:
        return self.problem.terrain.keys() != self.classifiers.keys()
