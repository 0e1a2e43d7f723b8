"""Poses from Vicon Tracker's UDP object stream."""
