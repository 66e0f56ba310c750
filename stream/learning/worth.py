"""How much a label would teach."""

import numpy as np

from stream.arrays import Float32


def worth_of(probabilities: Float32, novelty: Float32) -> Float32:
    """For each window, from 0 to 1: a close call between two classes, or a signal unlike any of them."""
    if probabilities.shape[1] < 2:
        return np.ones(len(novelty), np.float32)
    second, best = np.partition(probabilities, -2, axis=1)[:, -2:].T
    worth: Float32 = np.maximum(1 - (best - second), np.clip(2 * novelty - 1.5, 0, 1))
    return worth
