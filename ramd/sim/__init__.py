"""A simulated robot and camera. Physics and rendering have no clock; the devices add one."""
