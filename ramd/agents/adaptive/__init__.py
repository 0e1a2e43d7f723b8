"""ram-adaptive: a relocatable action model that knows how unsure it is. See docs/agents.md."""

from ramd.agents.adaptive.agent import RamAdaptive

__all__ = ["RamAdaptive"]
