"""From pictures to a calibration: the lens, the floor, and how the marker sits on the robot."""
