"""Simulated worlds with their set-ups, and runs in them with no clock."""
