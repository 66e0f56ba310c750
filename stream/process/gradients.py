"""Back-propagation through a layer of process neurons."""

from functools import cached_property

import numpy as np

from stream.process.neurons import ACTIVATIONS, SPACE, TIME, Array, ProcessLayer


class Pass:
    """One forward pass, kept for the way back.

    For the product kernel, any of sum, integral, max and min, and a sigmoid or Gaussian activation.
    """

    def __init__(self, layer: ProcessLayer, processes: Array) -> None:
        self._layer, self._processes = layer, processes
        excess = layer.aggregate(processes) - layer.thresholds
        self.outputs = ACTIVATIONS[layer.activation](excess)
        self._steepness = self.outputs * (1 - self.outputs if layer.activation == "sigmoid" else -2 * excess)

    def by_parameters(self, by_output: Array) -> list[Array]:
        """From ∂E/∂y, the slopes of E by the weights and by the thresholds."""
        by_excess, processes = by_output * self._steepness, self._processes
        if self._layer.is_narrow:
            by_weights = np.tensordot(by_excess.T, processes, 1) / processes.shape[2]
        else:
            by_weights = np.einsum("wn,wnis,wis->nis", by_excess, self._routes, processes)
        return [by_weights, -by_excess.sum(axis=0)]

    def by_processes(self, by_output: Array) -> Array:
        by_excess, weights = by_output * self._steepness, self._layer.weights
        slopes: Array
        if self._layer.is_narrow:
            slopes = np.tensordot(by_excess / weights.shape[2], weights, 1)
        else:
            slopes = np.einsum("wn,wnis,nis->wis", by_excess, self._routes, weights)
        return slopes

    @cached_property
    def _routes(self) -> Array:
        """The slope of each aggregate by each product w · x: (windows, neurons, inputs, samples)."""
        layer = self._layer
        terms = layer.weights * self._processes[:, None]
        (first, axis), (second, last) = [(layer.time, 3), (layer.space, 2)][
            :: 1 if layer.model == "I" else -1
        ]
        partial = np.expand_dims((TIME | SPACE)[first](terms, axis), axis)
        routes: Array = _parts(second, partial, last) * _parts(first, terms, axis)
        return routes


def _parts(operator: str, values: Array, axis: int) -> Array:
    """The slope of an aggregate by each of its values."""
    if operator in ("sum", "integral"):
        return np.full_like(values, 1 if operator == "sum" else 1 / values.shape[axis])
    winners = (values == np.expand_dims(TIME[operator](values, axis), axis)).astype(values.dtype)
    parts: Array = winners / winners.sum(axis=axis, keepdims=True)
    return parts
