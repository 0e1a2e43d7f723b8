"""Plain values and pure functions: poses, the arena, terrain, the grid and tasks.

Units are metres, seconds and radians. x points right, y up, and headings turn counter-clockwise
from +x.
"""
