"""The daemon's tasks: capture, localization, the robot, planning, stepping and requests."""
