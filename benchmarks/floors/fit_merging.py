"""Fit ramd/vision/merging.npz to made-up photos. Run it again whenever the network changes."""

import argparse
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
from numpy.random import Generator
from sklearn.neural_network import MLPClassifier

from benchmarks.floors.photos import Example, Studio
from ramd.vision.clusters import Places, cluster
from ramd.vision.looks import Cue, class_means
from ramd.vision.measures import Plane
from ramd.vision.merging import evidence
from ramd.vision.segmentation import places_of
from ramd.world.arena import Floats
from ramd.world.terrain import Labels

MODELS: tuple[Cue, ...] = "appearance", "texture"
HIDDEN, COMMITTEE = 24, 3


def staged(studio: Studio, number: int) -> Example:
    """More often than the network, it is shown one floor alone, and many plain ones."""
    if number % 12 == 0:
        return studio.example((480, 640), count=3 + number // 12 % 5, plain=0.8)
    return studio.example((480, 640), grey=number % 12 == 1, count=int(number % 12 > 9))


def pairs_in(example: Example, cue: Cue, rng: Generator) -> Floats:
    """A row for each pair met on the way to the truth: evidence, whether one floor, and weight."""
    floors = example.textures if cue == "texture" else np.arange(len(example.textures))
    truth, rows = floors[example.labels[4::8, 4::8]], [np.empty((0, 0))]

    def judge(places: Places, labels: Labels) -> Floats:
        shares = class_means(truth[..., None] == np.unique(floors), labels, places.seen)
        is_one = (main := shares.argmax(axis=1))[:, None] == main
        clues, pairs = evidence(places, labels), np.triu_indices(len(shares), 1)
        areas = np.bincount(labels[places.seen]) / places.seen.sum()
        # The last few decisions settle the count, and a large class matters more than a speck.
        weight = np.minimum.outer(areas, areas).clip(0, 0.15) / len(shares)
        weight *= np.minimum.outer(*[shares.max(axis=1)] * 2) ** 2
        rows.append(np.dstack([clues, is_one, weight])[pairs])
        return np.where(is_one, 20 - clues[..., 0] + rng.normal(0, 0.3, is_one.shape), -1)

    cluster(places_of(example.photo, example.visible, cue), judge)
    return np.vstack(rows[1:] or rows)


def fitted_to(rows: Floats) -> Iterator[tuple[str, Floats]]:
    """A few small perceptrons, averaged by laying their hidden layers side by side."""
    clues, is_one, weight = rows[:, :-2], rows[:, -2], rows[:, -1] / rows[:, -1].mean()
    # Most pairs are of specks. Drawing them by weight spends the time on the others.
    drawn = np.random.default_rng(0).random(len(rows)) < weight
    clues, is_one, weight = clues[drawn], is_one[drawn], weight[drawn].clip(1)
    mean, spread = clues.mean(axis=0), clues.std(axis=0) + 0.1
    members = [
        MLPClassifier(HIDDEN, alpha=0.1, learning_rate_init=0.003, tol=1e-3, random_state=seed).fit(
            (clues - mean) / spread, is_one, sample_weight=weight / weight.mean()
        )
        for seed in range(COMMITTEE)
    ]
    hidden = np.hstack([each.coefs_[0] for each in members]) / spread[:, None]
    yield "hidden", hidden
    yield "hidden.bias", np.hstack([each.intercepts_[0] for each in members]) - mean @ hidden
    yield "out", np.hstack([each.coefs_[1][:, 0] for each in members]) / COMMITTEE
    yield "out.bias", np.mean([each.intercepts_[1] for each in members], axis=0)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("textures", type=Path, help="a folder of square .jpg photos of floors")
    parser.add_argument("out", type=Path, help="the .npz file")
    parser.add_argument("--photos", type=int, default=700, help="for each of the two models")
    arguments = parser.parse_args()
    cv2.setNumThreads(1)
    # Another seed than the network's, so that the made-up patterns are new to it.
    studio, rng = Studio(arguments.textures, 1, 300), np.random.default_rng(0)
    arrays: dict[str, Plane] = {}
    for cue in MODELS:
        examples = (staged(studio, number) for number in range(arguments.photos))
        rows = np.vstack([each for e in examples if len(each := pairs_in(e, cue, rng))])
        arrays |= {f"{cue}.{name}": array.astype(np.float32) for name, array in fitted_to(rows)}
    np.savez_compressed(arguments.out, allow_pickle=False, **arrays)


if __name__ == "__main__":
    main()
