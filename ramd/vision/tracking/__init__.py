"""Finding the robot's marker, and following it from frame to frame.

Every kind of marker is a template that is fitted to the pixels. A fit starts from the last frame's,
or from a blob that a search of the whole frame turned up, and counts only if every cell agrees.
"""
