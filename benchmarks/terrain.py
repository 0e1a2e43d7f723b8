"""How well photos are split into floors.

It needs photos of real floors, which the project does not ship: a folder `shared` beside the
checkout, with `textures/` and the `mosaics.py` that lays them out with known labels.
"""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import get_args

import numpy as np
from numpy.typing import ArrayLike
from scipy.stats.contingency import crosstab

from benchmarks.report import print_table
from ramd.files.images import read_photo
from ramd.vision.features import Cue
from ramd.vision.segmentation import segment

SHARED = Path(__file__).parents[2] / "shared"
PHOTOS = 60


def adjusted_rand_index(one: ArrayLike, other: ArrayLike) -> float:
    """1 for the same partition, and about 0 for an unrelated one."""

    def pairs(counts: ArrayLike) -> float:
        return float(np.sum(np.multiply(counts, np.subtract(counts, 1.0))) / 2)

    table = np.asarray(crosstab(np.ravel(one), np.ravel(other)).count)
    rows, columns = pairs(table.sum(axis=1)), pairs(table.sum(axis=0))
    chance, best = rows * columns / pairs(table.sum()), (rows + columns) / 2
    return 1.0 if table.size == 1 else (pairs(table) - chance) / (best - chance)


def run(seed: int) -> dict[str, float]:
    scores: dict[tuple[str, str], list[tuple[float, bool, float]]] = {}
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        maker = [sys.executable, str(SHARED / "mosaics.py"), str(SHARED / "textures"), name]
        subprocess.run([*maker, f"--seed={seed}", f"--count={PHOTOS}"], check=True)
        for case in json.loads((folder / "index.json").read_text()):
            photo, truth = read_photo(folder / case["photo"]), read_photo(folder / case["labels"])
            for cue in get_args(Cue):
                started = time.perf_counter()
                labels = segment(photo, cue)
                milliseconds = (time.perf_counter() - started) * 1e3
                score = adjusted_rand_index(truth[..., 0], labels), labels.max() + 1 == case["k"]
                scores.setdefault((cue, case["kind"]), []).append((*score, milliseconds))
    means = {key: np.mean(values, axis=0).tolist() for key, values in sorted(scores.items())}
    headers = "by", "photos", "adjusted Rand index", "count right", "ms"
    print_table(headers, ((*key, *values) for key, values in means.items()))
    return {f"ari_{cue}_{kind}": round(values[0], 3) for (cue, kind), values in means.items()}
