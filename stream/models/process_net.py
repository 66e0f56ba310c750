"""A feed-forward network of process neurons, trained by back-propagation.

The first layer slides along the raw window and puts out processes. The second aggregates those over
the whole window. Each weight function is a short sum of basis functions, whose coefficients are
what is trained. The output layer also sees the model's other inputs, and is exact online ridge.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from stream.arrays import Float32, Float64, Integers
from stream.models.committee import Committee
from stream.models.descent import shares, weighted_errors
from stream.models.options import ProcessNetSettings
from stream.process.bases import basis
from stream.process.gradients import Pass
from stream.process.neurons import ProcessLayer, stretches
from stream.state import storable

STEPS = 32  # the most samples in an output process
FILTERED_VALUES = 2**14  # of a window, counted once for each step that reads them
FILTER_TERMS = 32
BATCH = 64
FEWEST_BATCHES, MOST_BATCHES = 4, 64  # in an epoch, so that training time is bounded
RATE = 0.05
MOMENTUM, SMOOTHING = 0.9, 0.99  # Adam's


@storable
@dataclass(frozen=True, eq=False)
class ProcessLayers:
    shape: tuple[int, int]  # a window's channels and samples, which are the last columns of a row
    stride: int
    filters: ProcessLayer
    neurons: ProcessLayer

    def processes(self, features: Float32) -> Float32:
        return features[:, -self.shape[0] * self.shape[1] :].reshape(-1, *self.shape)

    def hidden(self, processes: Float32) -> Float32:
        return self.neurons(self.filters.slide(processes, self.stride))

    def trace(self, processes: Float32) -> tuple[Float32, Callable[[Float32], list[Float32]]]:
        """The hidden layer, and a function from ∂E/∂hidden to the slopes by each layer's parameters."""
        first = Pass(self.filters, stretches(processes, self.filters.weights.shape[2], self.stride))
        filtered = first.outputs.reshape(len(processes), -1, len(self.filters.weights)).transpose(0, 2, 1)
        second = Pass(self.neurons, np.ascontiguousarray(filtered))

        def back(by_hidden: Float32) -> list[Float32]:
            by_filtered = second.by_processes(by_hidden).transpose(0, 2, 1).reshape(first.outputs.shape)
            return first.by_parameters(by_filtered) + second.by_parameters(by_hidden)

        return second.outputs, back

    def __call__(self, features: Float32) -> Float32:
        """[hidden layer | other inputs | 1]"""
        processes = self.processes(features)
        blocks = np.split(processes, range(BATCH, len(processes), BATCH))
        hidden = np.concatenate([self.hidden(block) for block in blocks]) - 0.5
        hidden *= 2 / hidden.shape[1] ** 0.5  # a row's norm is then near 1, like that of the other inputs
        others = features[:, : -self.shape[0] * self.shape[1]]
        return np.hstack([hidden, others, np.ones_like(features[:, :1])])


@storable
@dataclass(frozen=True, eq=False)
class ProcessNetwork:
    layers: ProcessLayers
    output: Float32

    def scores(self, features: Float32) -> Float32:
        return self.layers(features) @ self.output


@storable
@dataclass(eq=False)
class ProcessNetHead:
    settings: ProcessNetSettings
    seed: int
    shape: tuple[int, int] | None = None  # None takes each row as one channel
    layers: ProcessLayers | None = None
    readout: Committee | None = None

    def fit(self, features: Float32, targets: Integers, weights: Float64, classes: int) -> None:
        rng = np.random.default_rng(self.seed)
        start = self._draw(features[rng.permutation(len(features))[: 2 * BATCH]], rng)
        self.layers = self._train(start, features, targets, weights, classes, rng)
        self.readout = Committee.empty(self.layers(features[:1]).shape[1], self.settings.penalty)
        self.learn(features, targets, weights, classes)

    def learn(self, features: Float32, targets: Integers, weights: Float64, classes: int) -> None:
        assert self.layers and self.readout, "fit comes first"
        self.readout.add(self.layers(features), targets, weights, classes)

    def network(self) -> ProcessNetwork:
        assert self.layers and self.readout, "fit comes first"
        return ProcessNetwork(self.layers, self.readout.solve())

    def _draw(self, features: Float32, rng: np.random.Generator) -> ProcessLayers:
        """Random layers, scaled and centred so that each neuron starts in its responsive range."""
        settings = self.settings
        channels, samples = self.shape or (1, features.shape[1])
        span = min(settings.span or min(max(samples // STEPS, 12), (samples + 1) // 2), samples)
        steps = min(STEPS, max(FILTERED_VALUES // (channels * span), 4))
        stride = (samples - span) // steps + 1

        def layer(count: int, terms: int, processes: Float32, **operators: str) -> ProcessLayer:
            functions = basis(settings.basis, processes.shape[2], terms)
            coefficients = rng.standard_normal((count, processes.shape[1], functions.shape[1]), np.float32)
            drawn = ProcessLayer(coefficients @ functions.T, np.zeros(count, np.float32), **operators)
            sums = drawn.aggregate(processes)
            spread = float(sums.std(axis=0).mean())
            gain = 1 / spread if spread > 1e-6 * np.abs(sums).mean() + 1e-20 else 1.0
            return replace(drawn, weights=gain * drawn.weights, thresholds=gain * sums.mean(axis=0))

        processes = features[:, -channels * samples :].reshape(-1, channels, samples)
        pieces = stretches(processes, span, stride)
        filters = layer(settings.filters, FILTER_TERMS, pieces, activation=settings.activation)
        filters = replace(
            filters, thresholds=filters.thresholds + rng.normal(0, 0.5, settings.filters).astype(np.float32)
        )
        operators = {"model": settings.model, "space": settings.space, "time": settings.time}
        neurons = layer(settings.neurons, settings.terms, filters.slide(processes, stride), **operators)
        return ProcessLayers((channels, samples), stride, filters, neurons)

    def _train(
        self,
        layers: ProcessLayers,
        features: Float32,
        targets: Integers,
        weights: Float64,
        classes: int,
        rng: np.random.Generator,
    ) -> ProcessLayers:
        """Adam on the cross-entropy of a read-out that is then thrown away."""
        settings, processes = self.settings, layers.processes(features)
        first = basis(settings.basis, layers.filters.weights.shape[2], FILTER_TERMS)
        second = basis(settings.basis, layers.neurons.weights.shape[2], settings.terms)
        readout = rng.normal(0, 0.1, (settings.neurons, classes)).astype(np.float32)
        values = [layers.filters.weights @ first, layers.filters.thresholds]
        values += [layers.neurons.weights @ second, layers.neurons.thresholds, readout]
        sizes = [values[0].std(), 1, values[2].std(), 1, 1]
        means, squares = ([np.zeros_like(value) for value in values] for _ in range(2))
        steps = settings.epochs * int(np.clip(len(features) // BATCH, FEWEST_BATCHES, MOST_BATCHES))
        for step in range(1, steps + 1):
            rows = rng.choice(len(features), min(BATCH, len(features)), replace=False)
            hidden, back = layers.trace(processes[rows])
            hidden = hidden - 0.5
            errors = weighted_errors(shares(hidden @ values[4]), targets[rows], weights[rows])
            slopes = [*back(errors @ values[4].T), hidden.T @ errors]
            slopes[0], slopes[2] = slopes[0] @ first, slopes[2] @ second
            rate = RATE * (1 - step / (steps + 1)) * (1 - SMOOTHING**step) ** 0.5 / (1 - MOMENTUM**step)
            for value, slope, mean, square, size in zip(values, slopes, means, squares, sizes, strict=True):
                mean += (1 - MOMENTUM) * (slope - mean)
                square += (1 - SMOOTHING) * (np.square(slope) - square)
                value -= rate * size * mean / (np.sqrt(square) + 1e-12)
            filters = replace(layers.filters, weights=values[0] @ first.T, thresholds=values[1])
            neurons = replace(layers.neurons, weights=values[2] @ second.T, thresholds=values[3])
            layers = replace(layers, filters=filters, neurons=neurons)
        return layers
