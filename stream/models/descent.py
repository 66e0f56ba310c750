"""What gradient descent in the PPNN and in the cloud network has in common.

Plain descent chases the latest run of labels. So each step is divided by the evidence that its
parameter has already seen, up to a limit that keeps it able to move.
"""

from collections.abc import Iterator

import numpy as np

from stream.arrays import Float32, Float64, Integers

STEP_ROWS = 256
MEMORY = 200.0  # weight of rows; the most evidence that a width or a centre holds against a new row
LONGEST_STEP = 0.2  # as a share of a width


def shares(exponents: Float32) -> Float32:
    """exp(exponents), with each row scaled to sum to 1. In place."""
    exponents -= exponents.max(axis=1, keepdims=True)
    np.maximum(exponents, -40, out=exponents)  # smaller results end as subnormals, which are very slow
    np.exp(exponents, out=exponents)
    exponents /= exponents.sum(axis=1, keepdims=True)
    return exponents


def weighted_errors(outputs: Float32, targets: Integers, weights: Float64) -> Float32:
    """∂E/∂y for E = ½ Σ weight · ‖onehot(target) - y‖²."""
    errors: Float32 = (outputs - (targets[:, None] == np.arange(outputs.shape[1]))) * weights[:, None]
    return errors.astype(outputs.dtype)


def step(slopes: Float32, rate: float, weights: Float64) -> Float32:
    """The change in parameters that are measured in widths, or in the logarithm of one."""
    steps: Float32 = np.clip(-rate * slopes / (MEMORY + weights.sum()), -LONGEST_STEP, LONGEST_STEP)
    return steps.astype(np.float32)


def step_outputs(
    output: Float32, slopes: Float32, rate: float, evidence: Float64, memory: float
) -> tuple[Float32, Float64]:
    """New output weights, one row a node, and the evidence that each node keeps."""
    return (output - rate * slopes / evidence[:, None]).astype(np.float32), np.minimum(evidence, memory)


def lessons(count: int) -> Iterator[slice]:
    return (slice(start, start + STEP_ROWS) for start in range(0, count, STEP_ROWS))


def epochs(count: int, passes: int, rng: np.random.Generator) -> Iterator[Integers]:
    """The rows of each step, shuffled afresh for every pass."""
    for _ in range(passes):
        order = rng.permutation(count)
        yield from (order[lesson] for lesson in lessons(count))
