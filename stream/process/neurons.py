"""Process neurons (He and Xu): neurons whose inputs x_i(t) and weights w_i(t) are functions of time.

A batch of processes is (windows, inputs, samples), and a layer's weights are (neurons, inputs,
samples). Time runs over [0, 1], so an integral is a mean of samples. Numbers in comments are the
equations of the chapter "Process neurons and process neural network models".
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from stream.state import storable

Array: TypeAlias = NDArray[Any]

# K joins a weight and an input. The T-norms are min and product.
KERNELS: dict[str, Callable[[Array, Array], Array]] = {
    "product": np.multiply,
    "min": np.minimum,
    "max": np.maximum,
}
SPACE: dict[str, Callable[[Array, int], Array]] = {
    "sum": np.sum,
    "max": np.max,
    "min": np.min,
    "t-norm": np.prod,
    "s-norm": lambda values, axis: 1 - np.prod(1 - values, axis),
}
TIME: dict[str, Callable[[Array, int], Array]] = {"integral": np.mean, "max": np.max, "min": np.min}


def sigmoid(values: Array) -> Array:
    result: Array = 0.5 + 0.5 * np.tanh(0.5 * values)  # the form that cannot overflow
    return result


ACTIVATIONS: dict[str, Callable[[Array], Array]] = {
    "linear": lambda values: values,
    "sigmoid": sigmoid,
    "gaussian": lambda values: np.exp(-np.square(values)),
    "sign": np.sign,
}


@storable
@dataclass(frozen=True)
class ProcessLayer:
    """Generalised process neurons. The defaults are the narrow ones: product, weighted sum and integral.

    >>> layer = ProcessLayer(np.array([[[1.0, -1.0]]]), np.array([0.5]), activation="linear")
    >>> layer(np.array([[[4.0, 1.0]]]))
    array([[1.]])
    """

    weights: Array  # (neurons, inputs, *variables); several variables make a multi-aggregation neuron
    thresholds: Array  # (neurons,)
    model: str = "II"  # I aggregates over time and then over inputs; II over inputs and then over time
    kernel: str = "product"
    space: str = "sum"
    time: str = "integral"  # or "convolution": the integral of w(1 - t) x(t)
    activation: str = "sigmoid"

    @property
    def is_narrow(self) -> bool:
        return (self.kernel, self.space) == ("product", "sum") and self.time in ("integral", "convolution")

    def __call__(self, processes: Array) -> Array:
        """One number a neuron: (windows, neurons)."""
        return ACTIVATIONS[self.activation](self.aggregate(processes) - self.thresholds)

    def slide(self, processes: Array, stride: int = 1) -> Array:
        """A process a neuron (3.5, 3.6): (windows, neurons, steps), which another layer can take.

        Each step aggregates over the stretch that the weights span, every `stride` samples.
        """
        outputs = self(stretches(processes, self.weights.shape[-1], stride))
        return outputs.reshape(len(processes), -1, len(self.weights)).transpose(0, 2, 1)

    def aggregate(self, processes: Array) -> Array:
        """What each neuron compares with its threshold."""
        neurons, inputs = self.weights.shape[:2]
        weights, time = self.weights, self.time
        if time == "convolution":
            weights, time = weights[..., ::-1], "integral"
        weights = weights.reshape(neurons, inputs, -1)
        samples = weights.shape[-1]
        if self.is_narrow:
            # 3.3, 3.4 and 3.16: these operators commute, so both models are one matrix product.
            total: Array = processes.reshape(-1, inputs * samples) @ weights.reshape(neurons, -1).T
            return total / samples
        # (samples, inputs, neurons, windows): numpy reduces leading axes far faster than short last ones.
        signals = np.ascontiguousarray(processes.reshape(-1, inputs, samples).T)
        terms = KERNELS[self.kernel](np.ascontiguousarray(weights.T)[..., None], signals[:, :, None])
        if self.model == "I":
            return SPACE[self.space](TIME[time](terms, 0), 0).T  # 3.1
        return TIME[time](SPACE[self.space](terms, 1), 0).T  # 3.2


def stretches(processes: Array, span: int, stride: int) -> Array:
    """Every `stride`-th stretch of `span` samples of each window: (windows * steps, inputs, span)."""
    view = sliding_window_view(processes, span, axis=2)[:, :, ::stride]
    return view.transpose(0, 2, 1, 3).reshape(-1, processes.shape[1], span)


def rule_truth(weights: Array, truths: Array) -> Array:
    """The truth of a weighted fuzzy rule's premise (3.18), from (..., premises) truths in [0, 1]."""
    result: Array = (truths * weights).sum(axis=-1) / weights.sum()
    return result
