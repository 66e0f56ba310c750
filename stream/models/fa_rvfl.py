"""Feature-augmented RVFL (Long and Wang, 2024): Y = [E | X | Z | F] W, which is the paper's equation 30.

Training grows the enhancement nodes E and the fuzzy units F until the error is low enough. Only W
learns online, and it stays a `Committee`'s ridge solution.
"""

from dataclasses import dataclass

import numpy as np

from stream.arrays import Float32, Float64, Integers
from stream.models.committee import Committee
from stream.models.fuzzy_units import FuzzyUnits, SparseMapping, choose_units
from stream.models.options import FARVFLSettings
from stream.models.rvfl import RandomLayer
from stream.state import storable

STAGES = (1 / 4, 1 / 2, 1)  # shares of the most nodes and units
HOPELESS = 4.0  # one doubling does not divide the error by this much
SAMPLE_ROWS = 2048  # enough to fit the mapping and to choose the units


@storable
@dataclass(frozen=True, eq=False)
class FALayers:
    enhancement: RandomLayer
    mapping: SparseMapping
    units: FuzzyUnits

    def __call__(self, features: Float32) -> Float32:
        """[E | X | Z | F | 1], with Z and F scaled so that one ridge penalty suits every block."""
        mapped = self.mapping(features)
        fuzzy = np.hstack([mapped, self.units(mapped)]) * np.float32(0.5 / mapped.shape[1] ** 0.5)
        return np.hstack([self.enhancement(features), features, fuzzy, np.ones_like(features[:, :1])])


@storable
@dataclass(frozen=True, eq=False)
class FANetwork:
    layers: FALayers
    output: Float32  # W

    def scores(self, features: Float32) -> Float32:
        return self.layers(features) @ self.output

    def firing(self, features: Float32) -> Float32:
        return self.layers.units.firing(self.layers.mapping(features))


@storable
@dataclass(eq=False)
class FARVFLHead:
    settings: FARVFLSettings
    seed: int
    layers: FALayers | None = None
    readout: Committee | None = None

    def fit(self, features: Float32, targets: Integers, weights: Float64, classes: int) -> None:
        settings, rng = self.settings, np.random.default_rng(self.seed)
        nodes = RandomLayer.draw(features.shape[1], settings.nodes, settings.activation, rng)
        sample = rng.permutation(len(features))[:SAMPLE_ROWS]
        mapping = SparseMapping.train(features[sample], settings.mapped, settings.sparsity, rng)
        units = choose_units(mapping(features[sample]), targets[sample], weights[sample], settings.units, rng)
        error = 0.0
        for share in STAGES:
            if share < 1 and error > HOPELESS * settings.tolerance:
                continue
            size, count = int(np.ceil(share * settings.nodes)), int(np.ceil(share * settings.units))
            grown = RandomLayer(nodes.activation, nodes.weights[:, :size].copy(), nodes.biases[:size])
            self.layers = FALayers(grown, mapping, units.take(np.arange(count)))
            self.readout = Committee.empty(self.layers(features[:1]).shape[1], settings.penalty)
            # The smaller networks are only tried, and a sample is enough for that.
            rows = slice(None) if share == 1 else sample
            self.learn(features[rows], targets[rows], weights[rows], classes)
            if share < 1 and (error := self._error(features, targets, weights)) <= settings.tolerance:
                rest = np.delete(np.arange(len(features)), sample)
                self.learn(features[rest], targets[rest], weights[rest], classes)
                break

    def learn(self, features: Float32, targets: Integers, weights: Float64, classes: int) -> None:
        assert self.layers and self.readout, "fit comes first"
        self.readout.add(self.layers(features), targets, weights, classes)

    def network(self) -> FANetwork:
        assert self.layers and self.readout, "fit comes first"
        return FANetwork(self.layers, self.readout.solve())

    def _error(self, features: Float32, targets: Integers, weights: Float64) -> float:
        """The mean squared distance of the scores from one-hot."""
        scores = self.network().scores(features)
        scores[np.arange(len(targets)), targets] -= 1
        return float(np.average(np.square(scores).sum(axis=1), weights=weights))
