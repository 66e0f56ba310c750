"""The directions in which rows vary most, found cheaply and only roughly."""

import numpy as np

from stream.arrays import Float32


def principal_basis(rows: Float32, size: int, rng: np.random.Generator) -> Float32:
    """(features, size), by subspace iteration. Random directions fill the places that few rows leave open."""
    from scipy.linalg import qr  # late, because workers never learn

    count, width = rows.shape
    if width <= size:
        return np.eye(width, dtype=np.float32)
    mixtures = rng.standard_normal((count, min(size, count)), dtype=np.float32)
    mixtures = qr(rows @ (rows.T @ mixtures), mode="economic", check_finite=False)[0]
    spare = rng.standard_normal((width, size - mixtures.shape[1]), dtype=np.float32)
    basis = qr(np.hstack([rows.T @ mixtures, spare]), mode="economic", check_finite=False)[0]
    return np.ascontiguousarray(basis)
