"""Learns how far to trust each term of the evidence, from predictions made before their labels came.

Two logistic regressions run online. The first weighs the terms, and counts every class equally, so
that a rare fault is not outvoted. The second scales the result, and counts every window equally, so
that a confidence of 0.8 is right eight times in ten. The novelty limit is a high quantile of how
strange those same windows looked.

What suits a sensor that has been taught may not suit one that has not. So strangers have weights of
their own, which learn only from rehearsals and from each sensor's first lesson.
"""

from dataclasses import dataclass, field

import numpy as np

from stream.arrays import Float32, Float64, Integers
from stream.learning.evidence import OWN_COUNT
from stream.state import storable

FIRST_WEIGHTS = (4.2, 1.45, -0.85, 0.6, -1.1, -0.5)  # in the order of `evidence`'s terms
FIRST_DOUBTS = (2.5, 1.0, 0.5, 0.7, 0.35, 0.15)  # their standard deviations
MEMORY = 1000.0  # independent windows
MOST_BALANCE = 2.0  # a few windows of a rare class must not set the weights for all
SHARPNESS = (0.05, 10.0)
KNOWN_SHARE = 0.975
STRANGENESS_KEPT = 1024
FIRST_LIMIT, LEAST_LIMIT = 8.0, 0.02
RUN_WORTH = 1.5  # independent windows in a lesson's first eight of one sensor and class
SURPRISE = 3.0  # nats; a label that is more unexpected may well be wrong, and pulls no harder


@storable
@dataclass(eq=False)
class Belief:
    """A normal belief about the weights of a softmax regression, kept by Laplace's approximation."""

    first: Float64
    doubts: Float64
    mean: Float64
    precision: Float64

    @classmethod
    def of(cls, first: tuple[float, ...], doubts: tuple[float, ...]) -> "Belief":
        return cls(np.array(first), np.array(doubts), np.array(first), np.diag(np.power(doubts, -2.0)))

    def learn(self, terms: Float32, targets: Integers, weights: Float64) -> None:
        """From (rows, classes, terms). Old rows fade, and the first belief takes their place."""
        kept, prior = np.exp(-weights.sum() / MEMORY), self.doubts**-2.0
        precision = kept * self.precision + (1 - kept) * np.diag(prior)
        start = np.linalg.solve(
            precision, kept * self.precision @ self.mean + (1 - kept) * prior * self.first
        )
        gaps = (terms - terms[np.arange(len(terms)), targets][:, None]).astype(np.float64)

        def assess(mean: Float64) -> tuple[float, Float64]:
            logits = gaps @ mean
            top = logits.max(axis=1, keepdims=True)
            odds = np.exp(logits - top)
            total = odds.sum(axis=1, keepdims=True)
            loss = weights @ (top + np.log(total))[:, 0] + (mean - start) @ precision @ (mean - start) / 2
            return loss, odds / total

        mean, (loss, shares) = start, assess(start)
        for _ in range(8):  # Newton's method
            slopes = (shares[:, None] @ gaps)[:, 0]
            spread = (gaps - slopes[:, None]) * np.sqrt(shares * weights[:, None])[..., None]
            spread = spread.reshape(-1, len(mean))
            self.precision = precision + spread.T @ spread
            step = np.linalg.solve(self.precision, weights @ slopes + precision @ (mean - start))
            while (trial := assess(mean - step))[0] > loss + 1e-9:
                step /= 2
            mean, gain, (loss, shares) = mean - step, loss - trial[0], trial
            if gain < 0.05:
                break
        self.mean = mean


@storable
@dataclass(eq=False)
class Trust:
    blend: Belief = field(default_factory=lambda: Belief.of(FIRST_WEIGHTS, FIRST_DOUBTS))
    sharpness: Belief = field(default_factory=lambda: Belief.of((1.0,), (0.25,)))

    @property
    def weights(self) -> Float64:
        return self.blend.mean * float(self.sharpness.mean.clip(*SHARPNESS)[0])

    def learn(self, terms: Float32, targets: Integers, worth: Float64, balance: Float64) -> None:
        logits = terms @ self.blend.mean.astype(np.float32)
        surprise = logits.max(axis=1) - logits[np.arange(len(targets)), targets]
        worth = worth * SURPRISE / np.maximum(surprise, SURPRISE)
        self.sharpness.learn(logits[..., None], targets, worth)
        self.blend.learn(terms, targets, worth * np.minimum(balance, MOST_BALANCE)[targets])


@storable
@dataclass(eq=False)
class Calibration:
    strangers: Trust = field(default_factory=Trust)
    taught: Trust = field(default_factory=Trust)
    strangeness: Float32 = field(default_factory=lambda: np.zeros(0, np.float32))  # of the newest windows
    rehearsed: int = 0  # the oldest of those, which came from a rehearsal and give way to real ones

    @property
    def weights(self) -> Float32:
        """A row for sensors that own no exemplar, and a row for the others."""
        return np.array([self.strangers.weights, self.taught.weights], np.float32)

    @property
    def limit(self) -> float:
        """The strangeness above which a window is unknown. Few windows give a lenient one."""
        if not (count := len(self.strangeness)):
            return FIRST_LIMIT
        return max(LEAST_LIMIT, float(np.quantile(self.strangeness, KNOWN_SHARE))) * (1 + 12 / count)

    def change_space(self) -> None:
        """Distances will have a new scale. The terms are ratios, so their weights still hold."""
        self.strangeness, self.rehearsed = self.strangeness[:0], 0

    def learn(
        self, terms: Float32, strangeness: Float32, targets: Integers, owners: Integers, balance: Float64
    ) -> None:
        """From one lesson's rows. `balance` has the weight that evens out each class."""
        replaced = min(self.rehearsed, len(strangeness))
        self.strangeness = np.concatenate([self.strangeness[replaced:], strangeness])[-STRANGENESS_KEPT:]
        self.rehearsed -= replaced
        # Windows of one sensor and class are much alike, so many of them say little more than a few.
        _, runs, lengths = np.unique(owners ^ targets, return_inverse=True, return_counts=True)
        worth = RUN_WORTH / np.sqrt(8 * np.maximum(lengths, 8))[runs]
        self.taught.learn(terms, targets, worth, balance)
        if (new := ~terms[..., OWN_COUNT].any(axis=1)).any():
            self.strangers.learn(terms[new], targets[new], worth[new], balance)
