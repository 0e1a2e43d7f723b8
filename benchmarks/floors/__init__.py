"""Fit the numbers in ramd/vision/*.npz. docs/terrain.md has the commands."""
