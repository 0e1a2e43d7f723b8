"""Print a benchmark's table, then one line of JSON with its figures."""

import argparse
import importlib
import json
import os

NAMES = (
    "learning",
    "ablation",
    "homing",
    "planner",
    "tracking",
    "loop",
    "scale",
    "demo",
    "terrain",
    "gym",
    "soak",
)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks")
    parser.add_argument("name", choices=NAMES)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    # Everyone gets one core. This has to be set before numpy or numba is imported.
    for variable in ("NUMBA_NUM_THREADS", "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"):
        os.environ[variable] = "1"
    figures = importlib.import_module(f"benchmarks.{arguments.name}").run(arguments.seed)
    print(json.dumps(figures))


if __name__ == "__main__":
    main()
