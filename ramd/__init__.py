"""A small robot under an overhead camera learns how it moves, and drives to a goal."""

__version__ = "0.1.0"
