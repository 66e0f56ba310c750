"""Back-propagation through a layer of process neurons."""

import numpy as np

from stream.process.neurons import ACTIVATIONS, SPACE, TIME, Array, ProcessLayer


def backward(layer: ProcessLayer, processes: Array, by_output: Array) -> tuple[Array, Array, Array]:
    """From ∂E/∂y, the slopes of E by the weights, by the thresholds and by the input processes.

    For the product kernel, any of sum, integral, max and min, and a sigmoid or Gaussian activation.
    """
    excess = layer.aggregate(processes) - layer.thresholds
    outputs = ACTIVATIONS[layer.activation](excess)
    by_excess = by_output * outputs * (1 - outputs if layer.activation == "sigmoid" else -2 * excess)
    if layer.is_narrow:
        spread = by_excess / processes.shape[2]
        by_weights, by_processes = (
            np.tensordot(spread.T, processes, 1),
            np.tensordot(spread, layer.weights, 1),
        )
        return by_weights, -by_excess.sum(axis=0), by_processes
    terms = layer.weights * processes[:, None]  # (windows, neurons, inputs, samples)
    (first, axis), (second, last) = [(layer.time, 3), (layer.space, 2)][:: 1 if layer.model == "I" else -1]
    partial = np.expand_dims((TIME | SPACE)[first](terms, axis), axis)
    by_terms = by_excess[..., None, None] * _parts(second, partial, last) * _parts(first, terms, axis)
    by_weights, by_processes = (
        (by_terms * processes[:, None]).sum(axis=0),
        (by_terms * layer.weights).sum(axis=1),
    )
    return by_weights, -by_excess.sum(axis=0), by_processes


def _parts(operator: str, values: Array, axis: int) -> Array:
    """The slope of an aggregate by each of its values."""
    if operator in ("sum", "integral"):
        return np.full_like(values, 1 if operator == "sum" else 1 / values.shape[axis])
    winners = (values == np.expand_dims(TIME[operator](values, axis), axis)).astype(values.dtype)
    parts: Array = winners / winners.sum(axis=axis, keepdims=True)
    return parts
