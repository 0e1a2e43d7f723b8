"""Each published experiment: its agents, and its claims. Its world is in `ramd/sim/worlds`."""
