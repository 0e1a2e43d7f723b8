"""Runs on disk. The journal holds raw poses, never cells or classes, so any agent can relearn."""
