"""What gradient descent in the PPNN and in the cloud network has in common.

Plain descent chases the latest run of labels. So each step is divided by the evidence that its
parameter has already seen, up to a limit that keeps it able to move.
"""

from collections.abc import Iterator

import numpy as np

from stream.arrays import Float32, Float64, Integers

STEP_ROWS = 256
TRIAL_ROWS = 1024
MEMORY = 200.0  # weight of rows; the most evidence that a width or a centre holds against a new row
PULL = 0.3  # of the spread on a width, beside that of the errors
LEAST_MISS = 0.02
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


def spread_slopes(misses: Float32, usual: Float64 | float, weights: Float64) -> Float32:
    """Added to the slopes by the logarithm of a width, this makes the width follow the rows' spread.

    `misses` are the rows' distances from their own class, in widths. Errors alone would not do: they
    fade once one node takes all the firing, and a wide node makes none when the classes tighten again.
    """
    slopes: Float32 = -PULL * weights @ np.log(np.clip(misses / usual, 1 / 8, 8))
    return slopes


def usual_miss(misses: Float32) -> Float64:
    """The median, because a row that is a centre by itself misses by nothing."""
    usual: Float64 = np.maximum(np.median(misses, axis=0), LEAST_MISS, dtype=np.float64)
    return usual


def nearest_own(exponents: Float32, owners: Integers, targets: Integers) -> Integers:
    """For each row, the node of its own class that responds most."""
    nearest: Integers = np.where(owners == targets[:, None], exponents, -np.inf).argmax(axis=1)
    return nearest


def step_outputs(
    output: Float32, slopes: Float32, rate: float, evidence: Float64, memory: float
) -> tuple[Float32, Float64]:
    """New output weights, one row a node, and the evidence that each node keeps."""
    return (output - rate * slopes / evidence[:, None]).astype(np.float32), np.minimum(evidence, memory)


def best_widening(
    exponents: Float32, owners: Integers, targets: Integers, weights: Float64, choices: Float64
) -> float:
    """The factor on every width that gives the least E when each row is left out of its own centre.

    `exponents` is (rows, nodes). On the rows that made the centres, descent alone finds too few errors
    ever to widen anything.
    """
    rows, votes = np.arange(len(targets)), owners[:, None] == np.arange(owners.max() + 1)
    own = nearest_own(exponents, owners, targets)
    members = np.bincount(own)[own]
    # Without one of its m rows, a mean is m / (m - 1) times as far from that row.
    farther = exponents[rows, own] * np.square(members / np.maximum(members - 1, 1))
    exponents[rows, own] = np.where(members > 1, farther, -1e30)
    tried = slice(None, None, 1 + len(rows) // TRIAL_ROWS)
    outputs = (
        shares(exponents[tried] / np.float32(choice**2)) @ votes.astype(np.float32) for choice in choices
    )
    errors = [np.square(weighted_errors(y, targets[tried], np.sqrt(weights[tried]))).sum() for y in outputs]
    return float(choices[np.argmin(errors)])


def lessons(count: int) -> Iterator[slice]:
    return (slice(start, start + STEP_ROWS) for start in range(0, count, STEP_ROWS))


def epochs(count: int, passes: int, rng: np.random.Generator) -> Iterator[Integers]:
    """The rows of each step, shuffled afresh for every pass."""
    for _ in range(passes):
        order = rng.permutation(count)
        yield from (order[lesson] for lesson in lessons(count))
