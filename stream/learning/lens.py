"""The few axes along which a window is compared with the exemplars.

Most of a bank's variance is noise that changes from one window to the next. The lens whitens that
noise, and keeps the axes along which whole stretches differ, whether by class or by sensor.
"""

import numpy as np

from stream.arrays import Float32, Float64, Integers
from stream.models.components import principal_basis

AXES, COMPONENTS = 48, 96
SHRINKAGE = 1.5  # of a feature's mean noise
PAIR_GAP = 3  # windows nearer than this overlap too much to show the noise
IN_STRETCHES = 0.75  # the share of windows that have their predecessor's class
SAMPLE_ROWS = 512


def fit_lens(
    features: Float32, targets: Integers, weights: Float64, rows: Integers, rng: np.random.Generator
) -> Float32:
    """(features, axes), from these rows alone. Through it, the noise has a mean squared norm of 1."""
    roots, width = np.sqrt(weights / weights.mean(), dtype=np.float32)[:, None], features.shape[1]
    some = rng.permutation(rows)[:SAMPLE_ROWS]
    basis = principal_basis(features[some] * roots[some], COMPONENTS, rng)
    components = features @ basis
    earlier, later = _pairs(targets, rows)
    total = _moments(components[rows] * roots[rows])
    noise = _moments((components[later] - components[earlier]) * roots[later]) / 2
    # With one window a class there is no noise yet, and the total has to set the scale.
    noise += 1e-3 * total + 1e-9 * np.eye(len(total))
    shrunk = noise + SHRINKAGE * np.trace(noise) / width * np.eye(len(total))
    whiten = np.linalg.inv(np.linalg.cholesky(shrunk))
    axes = whiten.T @ np.linalg.eigh(whiten @ total @ whiten.T)[1][:, -AXES:]
    lens: Float32 = basis @ (axes / np.sqrt((noise @ axes * axes).sum())).astype(np.float32)
    return lens


def _pairs(targets: Integers, rows: Integers) -> tuple[Integers, Integers]:
    """Rows of one class that are near in time. Shuffled windows have no time, so any of the class will do."""
    if np.sum(np.diff(targets[rows]) == 0) < IN_STRETCHES * len(rows):
        rows = rows[np.argsort(targets[rows], kind="stable")]
    gap = PAIR_GAP if len(rows) > 4 * PAIR_GAP * (targets.max() + 1) else 1
    earlier, later = rows[:-gap], rows[gap:]
    alike = targets[earlier] == targets[later]
    return earlier[alike], later[alike]


def _moments(rows: Float32) -> Float64:
    exact = rows.astype(np.float64)
    return exact.T @ exact / max(len(rows), 1)
