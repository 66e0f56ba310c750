"""Draws a bank's neurons, and sets their thresholds from training windows."""

import numpy as np

from stream.arrays import Float32, Float64, Integers
from stream.process.bank import Bank
from stream.process.bank_lanes import LANES
from stream.process.bank_panes import LIMIT

TAPS = 9
FILTER_GROUPS = 18
LEVEL_GROUPS = 4


def draw_bank(windows: Float32, rng: np.random.Generator) -> Bank:
    _, channels, length = windows.shape
    sample = windows[rng.permutation(len(windows))[:256]].astype(np.float64)
    centres = np.median(sample.mean(axis=2), axis=0)
    spreads = np.quantile(np.abs(sample - centres[:, None]).mean(axis=2), 0.75, axis=0)
    spreads = np.where(spreads > 1e-30, spreads, 1.0).clip(max=1e38)
    sample = ((sample - centres[:, None]) / spreads[:, None]).clip(-LIMIT, LIMIT)
    drawn = [_filters(channels, length, (n + 0.5) / FILTER_GROUPS, rng) for n in range(FILTER_GROUPS)]
    drawn += [_levels(channels, rng) for _ in range(LEVEL_GROUPS)]
    ends = np.cumsum([0] + [len(taps) for taps, _ in drawn])
    counts = [length - int(taps[:, 1].max()) for taps, _ in drawn]
    thresholds = []
    for (taps, weights), count in zip(drawn, counts, strict=True):
        which, at = rng.integers(len(sample), size=(LANES, 1)), rng.integers(count, size=(LANES, 1))
        thresholds.append((sample[which, taps[:, 0], at + taps[:, 1]] * weights.T).sum(axis=1) + 1e-4)
    return Bank(
        length,
        centres.astype(np.float32),
        spreads.astype(np.float32),
        np.concatenate([taps for taps, _ in drawn]),
        np.ascontiguousarray(np.concatenate([weights for _, weights in drawn]), dtype=np.float32),
        np.column_stack([ends[:-1], ends[1:], counts]),
        np.array(thresholds, np.float32),
    )


def _filters(channels: int, length: int, scale: float, rng: np.random.Generator) -> tuple[Integers, Float64]:
    size = min(TAPS, length)
    dilation = int(max(1, 0.75 * length / size) ** scale)
    chosen = rng.permutation(channels)[:3]
    weights = rng.standard_normal((len(chosen), size, LANES))
    weights[..., ::3] = weights[..., ::3].cumsum(axis=1)
    weights -= weights.mean(axis=1, keepdims=True)
    weights *= rng.random((len(chosen), 1, LANES)).argsort(axis=0) <= rng.integers(3, size=LANES)
    weights = weights.reshape(-1, LANES)
    taps = np.array([(channel, dilation * tap) for channel in chosen for tap in range(size)])
    return taps, weights / (np.linalg.norm(weights, axis=0) + 1e-12)


def _levels(channels: int, rng: np.random.Generator) -> tuple[Integers, Float64]:
    chosen = rng.permutation(channels)[:16]
    weights = rng.standard_normal((len(chosen), LANES))
    weights *= rng.random(weights.shape).argsort(axis=0) <= rng.integers(2, size=LANES)
    return np.column_stack([chosen, 0 * chosen]), weights / np.linalg.norm(weights, axis=0)
