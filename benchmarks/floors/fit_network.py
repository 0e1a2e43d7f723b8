"""Fit ramd/vision/network.npz to made-up photos. It needs PyTorch, which ramd itself does not."""

import argparse
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import torch
from torch.nn import functional

from benchmarks.floors.photos import Example, Studio
from ramd.vision.measures import CELL, CHANNELS, measure, resized
from ramd.vision.network import DIMENSIONS, wire

Tensor = Any

# Small pictures have more border for their cost, and large ones teach it to look far.
BATCHES = [(4, (320, 320))] * 2 + [(3, (320, 448)), (2, (480, 640))]
SAMPLED_CELLS = 200
EVEN_ODDS = 3.0  # The squared distance at which two places are as likely as not one floor.


class Network:
    def __init__(self) -> None:
        self.layers = torch.nn.ModuleDict()
        self(torch.zeros(2, CHANNELS, 64, 64))  # Makes the layers.

    def __call__(self, x: Tensor) -> Tensor:
        return wire(x, self._layer, self._doubled)

    def _layer(self, name: str, x: Tensor, channels: int, side: int, stride: int) -> Tensor:
        if name not in self.layers:
            parts = [torch.nn.Conv2d(x.shape[1], channels, side, stride, side // 2, bias=False)]
            if name != "out":
                parts += [torch.nn.BatchNorm2d(channels, momentum=0.02), torch.nn.ReLU(True)]
            self.layers[name] = torch.nn.Sequential(*parts).to(memory_format=torch.channels_last)
        return self.layers[name](x)

    @staticmethod
    def _doubled(x: Tensor, like: Tensor) -> Tensor:
        return functional.interpolate(x, scale_factor=2)[..., : like.shape[2], : like.shape[3]]

    def save(self, path: Path) -> None:
        """With each normalisation folded into the weights before it."""
        arrays: dict[str, Tensor] = {}
        for name, (convolution, *rest) in self.layers.items():
            weight = convolution.weight.permute(2, 3, 1, 0)
            bias = torch.zeros(weight.shape[3])
            for norm in rest[:1]:
                scale = norm.weight / (norm.running_var + norm.eps).sqrt()
                weight, bias = weight * scale, norm.bias - norm.running_mean * scale
            arrays |= {name: weight, f"{name}.bias": bias}
        np.savez_compressed(path, **{k: v.detach().half().numpy() for k, v in arrays.items()})


def loss_of(points: Tensor, shares: Tensor) -> Tensor:
    """Both have a row for each cell: where the network put it, and each class's share of it."""
    shares = shares[:, shares.sum(0) > 4]
    weights = shares.sum(1)
    centres = shares.T @ points / shares.sum(0)[:, None]
    nearness = 2 * points @ centres.T - centres.square().sum(1)
    misplaced = -(shares * nearness.log_softmax(1)).sum() / weights.sum()

    chosen = torch.multinomial(weights, SAMPLED_CELLS, replacement=True)
    points, shares = points[chosen], shares[chosen]
    lengths = points.square().sum(1)
    odds = EVEN_ODDS - (lengths + lengths[:, None] - 2 * points @ points.T)
    return misplaced + functional.binary_cross_entropy_with_logits(odds, shares @ shares.T)


def losses(network: Network, examples: Sequence[Example]) -> Tensor:
    """For appearance, and for texture."""
    measures = np.stack([measure(each.photo, each.visible) for each in examples])
    outputs = network(torch.from_numpy(measures).permute(0, 3, 1, 2)).permute(0, 2, 3, 1)
    total = torch.zeros(2)
    for example, output in zip(examples, outputs, strict=True):
        classes = np.arange(len(example.textures))
        coarse = example.labels[1::2, 1::2]
        cells = tuple(side // (2 * CELL) for side in example.labels.shape)
        seen = resized(example.visible * np.float32(1), cells)
        shares = np.stack([resized((coarse == n) * np.float32(1), cells) * seen for n in classes])
        by_class = torch.from_numpy(shares).flatten(1).T
        same = torch.from_numpy(example.textures[:, None] == np.unique(example.textures)).float()
        heads = output.flatten(0, 1).split(DIMENSIONS, dim=1)
        total = total + torch.stack(
            [loss_of(heads[0], by_class), loss_of(heads[1], by_class @ same)]
        )
    return total / len(examples)


def orthogonalised(update: Tensor) -> Tensor:
    """The step of Jordan's Muon optimiser, which suits a short run better than Adam's."""
    x = update.flatten(1) / (update.norm() + 1e-7)
    for _ in range(5):
        gram = x @ x.T
        x = 3.4445 * x + (2.0315 * gram @ gram - 4.775 * gram) @ x
    return x.view(update.shape)


def fit(network: Network, studio: Studio, minutes: float, rate: float, out: Path) -> None:
    inner = [layer[0].weight for name, layer in network.layers.items() if name != "out"]
    others = [p for p in network.layers.parameters() if all(p is not each for each in inner)]
    adam, momenta = torch.optim.Adam(others), [torch.zeros_like(each) for each in inner]
    started, step, recent = time.monotonic(), 0, torch.zeros(2)
    while (done := (time.monotonic() - started) / 60 / minutes) < 1:
        step += 1
        pace = rate * min(step / 50, 1, (1 - done) / 0.7 + 0.01)
        count, shape = BATCHES[step % len(BATCHES)]
        greys = np.random.default_rng(step).random(count) < 0.22
        loss = losses(network, [studio.example(shape, grey) for grey in greys])
        network.layers.zero_grad()
        (loss[0] + 0.4 * loss[1]).backward()
        torch.nn.utils.clip_grad_norm_(network.layers.parameters(), 2)
        adam.param_groups[0]["lr"] = pace / 4
        adam.step()
        with torch.no_grad():
            for weight, momentum in zip(inner, momenta, strict=True):
                momentum.lerp_(weight.grad, 0.07)
                update = orthogonalised(weight.grad.lerp(momentum, 0.93))
                weight.mul_(1 - 0.03 * pace).sub_(update, alpha=pace)
        recent += loss.detach() / 200
        if step % 200 == 0:
            print(f"{done:.0%}, step {step}: {recent.numpy().round(3)}", flush=True)
            recent.zero_()
            network.save(out)
            torch.save(network.layers.state_dict(), out.with_suffix(".pt"))
    network.save(out)
    torch.save(network.layers.state_dict(), out.with_suffix(".pt"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("textures", type=Path, help="a folder of square .jpg photos of floors")
    parser.add_argument("out", type=Path, help="the .npz file; a .pt file is kept beside it")
    parser.add_argument("--minutes", type=float, default=45)
    parser.add_argument("--rate", type=float, default=0.012)
    parser.add_argument("--resume", type=Path, help="a .pt file to go on from")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    cv2.setNumThreads(1)
    torch.manual_seed(arguments.seed)
    network = Network()
    if arguments.resume:
        network.layers.load_state_dict(torch.load(arguments.resume))
    studio = Studio(arguments.textures, arguments.seed)
    fit(network, studio, arguments.minutes, arguments.rate, arguments.out)


if __name__ == "__main__":
    main()
