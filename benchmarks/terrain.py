"""How well photos are split into floors, beside mean shift and SLIC.

It needs photos of real floors, which the project does not ship: a folder `shared` beside the
checkout, with `textures/` and the `mosaics.py` that lays them out with known labels. Set
RAMD_TEXTURES to use another folder of four or more .jpg files.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple, get_args

import cv2
import numpy as np
from numpy.typing import ArrayLike
from scipy.cluster import hierarchy
from skimage.segmentation import slic
from sklearn.cluster import MeanShift
from sklearn.metrics import adjusted_rand_score

from benchmarks.report import print_table
from ramd.files.images import read_photo
from ramd.interfaces import Image
from ramd.vision.cleanup import clean_up
from ramd.vision.looks import Cue, class_means
from ramd.vision.measures import CELL, Plane, blur, resized
from ramd.vision.segmentation import MIN_CLASS_SHARE, ROBOT_SHARE, segment
from ramd.world.terrain import Labels

SHARED = Path(__file__).parents[2] / "shared"
PHOTOS = 100
KINDS = "single", "natural", "same_colour", "tinted"
# In these photos classes 0 and 1 differ only in what the cue has to ignore, so they are one.
BLIND_TO = {("color", "same_colour"), ("texture", "tinted")}


class Score(NamedTuple):
    kind: str
    rand_index: float
    count_is_right: bool
    milliseconds: float


def _peer_features(photo: Image) -> Plane:
    """Lab colour, with lightness halved against the shading, and contrast at two scales."""
    lab = np.asarray(cv2.cvtColor(photo.astype(np.float32) / 255, cv2.COLOR_BGR2Lab), np.float32)
    cells = len(photo) // CELL, photo.shape[1] // CELL
    details = (np.abs(lab[..., 0] - blur(lab[..., 0], sigma)) for sigma in (1, 3))
    contrasts = [5 * np.log(blur(resized(each, cells), 3) + 0.3) for each in details]
    return np.dstack([blur(resized(lab, cells), 2) * np.array([0.5, 1, 1], np.float32), *contrasts])


def _tidied(cells: ArrayLike) -> Labels:
    """Peers get ramd's own clean-up."""
    labels = np.asarray(cells, np.uint16)
    labels = clean_up(labels, labels >= 0, ROBOT_SHARE * labels.size, MIN_CLASS_SHARE)
    return labels.repeat(CELL, axis=0).repeat(CELL, axis=1)


def mean_shift(photo: Image, bandwidth: float) -> Labels:
    features = _peer_features(photo)
    points = features.reshape(-1, features.shape[2])
    peaks = MeanShift(bandwidth=bandwidth, bin_seeding=True, min_bin_freq=3).fit(points[::17])
    return _tidied(peaks.predict(points).reshape(features.shape[:2]))


def merged_slic(photo: Image, distance: float) -> Labels:
    features = _peer_features(photo)
    compactness = 5 / np.ptp(features)  # It scales its input to a range of 1.
    patches = slic(features, 300, compactness, convert2lab=False, start_label=0).astype(np.uint16)
    tree = hierarchy.average(class_means(features, patches))
    return _tidied(hierarchy.fcluster(tree, distance, "distance")[patches])


# Each method's candidates. A peer is reported at whichever does best on these very photos.
METHODS: dict[str, list[Callable[[Image], Labels]]] = {
    **{cue: [partial(segment, cue=cue)] for cue in get_args(Cue)},
    "mean_shift": [partial(mean_shift, bandwidth=each) for each in (3, 4, 5, 6.5)],
    "slic": [partial(merged_slic, distance=each) for each in (6, 8, 10, 13)],
}


def _mosaics(seed: int) -> Iterator[tuple[str, Image, Image]]:
    textures = os.environ.get("RAMD_TEXTURES", SHARED / "textures")
    with tempfile.TemporaryDirectory() as name:
        maker = [sys.executable, SHARED / "mosaics.py", textures, name]
        if subprocess.run([*map(str, maker), f"--seed={seed}", f"--count={PHOTOS}"]).returncode:
            sys.exit(2)  # It has said why.
        for case in json.loads(Path(name, "index.json").read_text()):
            photo, truth = (read_photo(Path(name, case[key])) for key in ("photo", "labels"))
            yield case["kind"], photo, truth[..., 0].copy()


def _score(name: str, method: Callable[[Image], Labels], case: tuple[str, Image, Image]) -> Score:
    kind, photo, truth = case
    if (name, kind) in BLIND_TO:
        truth = np.maximum(truth, 1) - 1
    started = time.process_time()
    labels = method(photo)
    milliseconds = (time.process_time() - started) * 1e3
    index = adjusted_rand_score(truth[::2, ::2].ravel(), labels[::2, ::2].ravel())
    return Score(kind, index, labels.max() == truth.max(), milliseconds)


def run(seed: int) -> dict[str, float]:
    cv2.setNumThreads(1)
    cases, rows, figures = list(_mosaics(seed)), [], dict[str, float]()
    for name, candidates in METHODS.items():
        tried = ([_score(name, method, case) for case in cases] for method in candidates)
        scores = max(tried, key=lambda each: sum(score.rand_index for score in each))
        index, count, milliseconds = np.mean([score[1:] for score in scores], axis=0).tolist()
        by_kind = {
            kind: np.mean([s.rand_index for s in scores if s.kind == kind]) for kind in KINDS
        }
        rows.append((name, index, count, milliseconds, *by_kind.values()))
        figures |= {f"ari_{name}": index, f"count_right_{name}": count, f"ms_{name}": milliseconds}
        figures |= {f"ari_{name}_{kind}": float(each) for kind, each in by_kind.items()}
    print_table(("method", "adjusted Rand index", "count right", "ms of CPU", *KINDS), rows)
    return {key: round(value, 3) for key, value in figures.items()}
