"""Random vector functional link network: Y = [E | X | 1] W, where E = g(XB + d).

B and d are random and fixed. W is a `Committee`'s ridge solution, kept current online.
"""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from stream.arrays import Float32, Float64, Integers
from stream.models.committee import WIDE, Committee
from stream.models.rvfl_settings import RVFLSettings
from stream.state import storable

BLOCK_ROWS = 8192  # bounds the memory of a large fit
RANDOM_WEIGHTS = 46_080  # by default, which bounds the time that the nodes take


@storable
@dataclass(frozen=True, eq=False)
class RandomLayer:
    """The enhancement nodes E, scaled so that each counts as one feature does, and all as 1 at most."""

    activation: str
    weights: Float32  # B
    biases: Float32  # d

    @classmethod
    def draw(cls, width: int, nodes: int, activation: str, rng: np.random.Generator) -> "RandomLayer":
        """For rows of `width` features whose mean squared norm is 1."""
        gain = 0.8 if activation == "cosine" else 3.0
        weights = gain * rng.standard_normal((width, nodes), dtype=np.float32)
        return cls(activation, weights, rng.uniform(-np.pi, np.pi, nodes).astype(np.float32))

    @property
    def scale(self) -> float:
        return math.sqrt(2 / max(self.weights.shape))

    def __call__(self, features: Float32) -> Float32:
        return self.activate(features @ self.weights + self.biases) * self.scale

    def activate(self, sums: Float32) -> Float32:
        if self.activation == "cosine":
            return np.cos(sums)
        logistic: Float32 = 0.5 + 0.5 * np.tanh(0.5 * sums)  # the form that cannot overflow
        return logistic


@storable
@dataclass(frozen=True, eq=False)
class RVFLNetwork:
    layer: RandomLayer
    output: Float32  # W

    def scores(self, features: Float32) -> Float32:
        weights, biases, from_nodes = self._arranged
        sums = features @ weights
        sums += biases
        scores: Float32 = self.layer.activate(sums[:, : len(from_nodes)]) @ from_nodes
        scores += sums[:, len(from_nodes) :]
        return scores

    @cached_property
    def _arranged(self) -> tuple[Float32, Float32, Float32]:
        """B beside the direct links, so that one matrix product serves both."""
        layer, nodes = self.layer, len(self.layer.biases)
        weights = np.hstack([layer.weights, self.output[nodes:-1]])
        return weights, np.hstack([layer.biases, self.output[-1]]), self.output[:nodes] * layer.scale


@storable
@dataclass(eq=False)
class RVFLHead:
    settings: RVFLSettings
    seed: int
    layer: RandomLayer | None = None
    readout: Committee | None = None

    def fit(self, features: Float32, targets: Integers, weights: Float64, classes: int) -> None:
        width, nodes = features.shape[1], self.settings.nodes
        if nodes is None:  # a bank is a wide random layer itself, and a second one adds nothing
            nodes = 0 if width >= WIDE else min(RANDOM_WEIGHTS // width, 512)
        self.layer = RandomLayer.draw(
            width, nodes, self.settings.activation, np.random.default_rng(self.seed)
        )
        self.readout = Committee.empty(nodes + width + 1, self.settings.penalty)
        self.learn(features, targets, weights, classes)

    def learn(self, features: Float32, targets: Integers, weights: Float64, classes: int) -> None:
        assert self.layer and self.readout, "fit comes first"
        for start in range(0, len(features), BLOCK_ROWS):
            rows = slice(start, start + BLOCK_ROWS)
            design = np.hstack([self.layer(features[rows]), features[rows], np.ones_like(features[rows, :1])])
            self.readout.add(design, targets[rows], weights[rows], classes)

    def network(self) -> RVFLNetwork:
        assert self.layer and self.readout, "fit comes first"
        return RVFLNetwork(self.layer, self.readout.solve())
