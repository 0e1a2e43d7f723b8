"""Comparisons of agents: planning them, running them, and what their results show."""
