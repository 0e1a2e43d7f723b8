"""Learning algorithms, one to a file."""
