"""Normal clouds. A concept is (Ex, En, He): its centre, its width, and how uncertain that width is."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from stream.arrays import Float64

BINS = 256
BREADTH = 0.02  # the reward for a wider curve; without it the narrowest would always fit best


def draw_widths(en: NDArray[Any], he: NDArray[Any], rng: np.random.Generator) -> NDArray[Any]:
    """En' ~ N(En, He²), kept well above zero."""
    widths: NDArray[Any] = np.maximum(np.abs(rng.normal(en, he)), en / 4).astype(en.dtype)
    return widths


def forward_cloud(
    ex: float, en: float, he: float, count: int, rng: np.random.Generator
) -> tuple[Float64, Float64]:
    """The forward generator: `count` drops of a concept, and the membership of each."""
    widths = draw_widths(np.full(count, float(en)), np.array(he), rng)
    drops = rng.normal(ex, widths)
    return drops, np.exp(-0.5 * np.square((drops - ex) / widths))


def hyper_entropy(variance: NDArray[Any], en: NDArray[Any]) -> NDArray[Any]:
    """He = √(S² - En²), or 0 where the drops have lighter tails than a normal curve, as a sine has."""
    he: NDArray[Any] = np.sqrt(np.maximum(variance - np.square(en), 0))
    return he


def backward_cloud(drops: Float64, ex: float | None = None) -> tuple[Float64, Float64, Float64]:
    """The backward generator: (Ex, En, He) of each column of drops, about `ex` if that is known."""
    centre = drops.mean(axis=0) if ex is None else np.full(drops.shape[1:], ex)
    en = np.sqrt(np.pi / 2) * np.abs(drops - centre).mean(axis=0)
    return centre, en, hyper_entropy(np.square(drops - centre).mean(axis=0), en)


def cloud_transform(
    values: Float64, weights: Float64, most: int, widest: float = np.inf, tolerance: float = 0.05
) -> tuple[Float64, Float64]:
    """Ex and En of up to `most` concepts whose curves add up to the frequency curve of `values`.

    Each round puts a concept on the highest peak, fits its width there, and subtracts it. The rounds
    end when the highest peak left is under `tolerance` of the first.
    """
    span = np.ptp(values) or 1.0
    counts, edges = np.histogram(
        values, BINS, (values.min() - span / 8, values.max() + span / 8), weights=weights
    )
    grid = (edges[:-1] + edges[1:]) / 2
    blur = max(2.0, BINS / 8 / len(values) ** (1 / 3))  # in bins; few values need more smoothing
    left = np.convolve(counts, _bell(np.arange(-BINS // 2 + 1, BINS // 2) / blur), "same")
    step, first = grid[1] - grid[0], left.max()
    widths = np.geomspace(blur * step, max(min(span, widest), blur * step), 24)
    curves = _bell(step * np.arange(-BINS, BINS) / widths[:, None])
    concepts: list[tuple[float, float]] = []
    while len(concepts) < most and left.max() > tolerance * first:
        peak = left.argmax()
        bells = curves[:, BINS - peak : 2 * BINS - peak]
        misfit = left[peak] * bells - left
        # Overshooting is always wrong, but undershooting may only be the flank of a neighbour.
        costs = np.square(np.maximum(2 * misfit, -misfit)) - BREADTH * left[peak] ** 2
        best = np.vecdot(bells, costs).argmin()
        concepts.append((grid[peak], widths[best]))
        left = np.maximum(-misfit[best], 0)
    ex, en = np.array(sorted(concepts)).T
    return ex, en


def _bell(distances: NDArray[Any]) -> Float64:
    bell: Float64 = np.exp(-0.5 * np.minimum(np.square(distances), 100))
    return bell
