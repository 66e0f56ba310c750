"""Orthonormal bases on a window. In each, the integral of w(t) x(t) is a dot product of coefficients."""

from functools import lru_cache

import numpy as np

from stream.arrays import Float32, Float64


def _cosine(times: Float64, terms: int) -> Float64:
    return np.cos(np.pi * np.outer(times, np.arange(terms)))


def _fourier(times: Float64, terms: int) -> Float64:
    """1, sin 2πt, cos 2πt, sin 4πt and so on."""
    order = np.arange(terms)
    angles = 2 * np.pi * np.outer(times, (order + 1) // 2)
    return np.where(order % 2, np.sin(angles), np.cos(angles))


def _legendre(times: Float64, terms: int) -> Float64:
    return np.asarray(np.polynomial.legendre.legvander(2 * times - 1, terms - 1), np.float64)


BASES = {"cosine": _cosine, "fourier": _fourier, "legendre": _legendre}


@lru_cache(maxsize=32)
def basis(name: str, samples: int, terms: int) -> Float32:
    """The first `terms` functions as the columns of a read-only (samples, terms) matrix.

    A window has no more functions than samples, so `terms` is cut to fit.
    """
    midpoints = (np.arange(samples) + 0.5) / samples
    # Sampled polynomials are only nearly orthogonal. QR makes them exactly so, and keeps their order.
    functions, triangle = np.linalg.qr(BASES[name](midpoints, min(terms, samples)))
    matrix = np.ascontiguousarray(functions * np.where(np.diag(triangle) < 0, -1, 1), np.float32)
    matrix.flags.writeable = False
    return matrix
