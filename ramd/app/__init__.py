"""Wires the parts together, and owns the process: its nursery, signals, logs and systemd."""
