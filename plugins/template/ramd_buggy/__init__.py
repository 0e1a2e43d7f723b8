"""A robot and an agent for ramd."""
