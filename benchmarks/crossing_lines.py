"""The PPNN paper's experiment: two noisy lines that cross. Points near the crossing count like any other.

python -m benchmarks.crossing_lines
"""

import argparse
import sys
from dataclasses import replace

import numpy as np

from stream.models.options import PPNNSettings
from stream.models.ppnn import PPNNHead

PAPER = {"PPNN": (0.9802, 0.9505), "plain PNN": (0.9009, 0.9406)}
TRAINED = PPNNSettings(centres=10, axes=0, epochs=100, output_rate=0.8, sigma_rate=0.5)
# The plain PNN has the same centres and the same starting σ, and trains neither σ nor V.
MODELS = {"PPNN": TRAINED, "plain PNN": replace(TRAINED, epochs=0)}


def lines(rng):
    """101 points of y = x + ε and 101 of y = -x + ε, with the paper's third input."""
    x, targets = np.tile(np.linspace(-10, 10, 101), 2), np.repeat([0, 1], 101)
    y = np.where(targets, -x, x) + rng.normal(0, 0.1, len(x))
    return np.stack([x, y, np.sign(y) * np.abs(y) ** 0.01], axis=1).astype(np.float32), targets


def accuracies(settings, seed):
    """Of each line: on the training points, as in the paper, and then on fresh ones."""
    rng, head = np.random.default_rng(seed), PPNNHead(settings, seed)
    (points, targets), (fresh, _) = lines(rng), lines(rng)
    head.fit(points, targets, np.ones(len(points)), 2)
    right = head.network().scores(np.vstack([points, fresh])).argmax(axis=1) == np.tile(targets, 2)
    return right.reshape(4, -1).mean(axis=1)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--draws", type=int, default=20, help="of the noise (default: 20)")
    draws = parser.parse_args().draws
    print(f"Accuracy on y = x and on y = -x, over {draws} draws of the noise")
    print(
        f"{'':10}",
        *(f"{title:>17}" for title in ("paper", "training, mean", "training, worst", "fresh, mean")),
    )
    means = {}
    for name, settings in MODELS.items():
        runs = np.array([accuracies(settings, seed) for seed in range(draws)])
        means[name] = runs.mean(axis=0)[:2]
        pairs = PAPER[name], means[name], runs.min(axis=0)[:2], runs.mean(axis=0)[2:]
        print(f"{name:10}", *(f"{first:9.2%}{second:8.2%}" for first, second in pairs))
    return 0 if (means["PPNN"] >= PAPER["PPNN"]).all() else "The PPNN falls short of the paper."


if __name__ == "__main__":
    sys.exit(main())
