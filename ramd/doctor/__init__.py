"""`ramd doctor`: try each part of a set-up as the daemon would, and name what to do about it."""
