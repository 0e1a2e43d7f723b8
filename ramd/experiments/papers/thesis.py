"""What the thesis's experiments have in common."""

RUNS = 5
GRID = {"columns": 40, "rows": 30, "headings": 10}
RAM_RMAX = {"name": "ram-rmax", "known_after": 10, "projection": "nearest", "grid": GRID}
SCRAM_RMAX = RAM_RMAX | {"name": "scram-rmax"}
