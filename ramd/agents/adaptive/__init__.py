"""ram-adaptive: a relocatable action model that knows how unsure it is. See docs/adaptive.md."""

from ramd.agents.adaptive.agent import RamAdaptive

__all__ = ["RamAdaptive"]
