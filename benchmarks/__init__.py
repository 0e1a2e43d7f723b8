"""Measurements. Run one from a checkout: `.venv/bin/python -m benchmarks NAME [--seed N]`."""
