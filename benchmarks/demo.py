"""`ramd demo --episodes 10 --speed 20` on ten seeds, as a user runs it."""

import json
import statistics
import subprocess
import sys
import tempfile
import time

from benchmarks.report import print_table

SEEDS = 10


def run(seed: int) -> dict[str, float]:
    rows = []
    for each in range(seed * SEEDS, (seed + 1) * SEEDS):
        command = [sys.executable, "-m", "ramd", "demo", "--episodes=10", "--speed=20", "--json"]
        with tempfile.TemporaryDirectory() as folder:
            started = time.perf_counter()
            done = subprocess.run(
                [*command, f"--seed={each}"], cwd=folder, capture_output=True, check=True
            )
            seconds = time.perf_counter() - started
        episodes = [json.loads(line) for line in done.stdout.splitlines()]
        won = [episode["result"] == "goal" for episode in episodes]
        first = won.index(True) + 1 if any(won) else len(won)
        moves = sum(episode["steps"] for episode in episodes[:first])
        rows.append((each, sum(won[-5:]), moves, seconds))
    print_table(("seed", "goals in the last 5", "moves to the first goal", "seconds"), rows)
    _, goals, to_first_goal, times = zip(*rows, strict=True)
    return {
        "fewest_goals_in_last_5": min(goals),
        "median_moves_to_first_goal": statistics.median(to_first_goal),
        "longest_seconds": round(max(times), 1),
    }
