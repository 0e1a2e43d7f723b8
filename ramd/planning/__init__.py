"""Value iteration for relocatable action models, without a transition matrix.

For one class, action and heading, the outcomes land on the same cell offsets wherever the robot
stands. A Bellman backup is therefore a small weighted stencil over the array of values.
"""
