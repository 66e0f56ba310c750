"""The process bank: fixed random process neurons, each pooled over the window in three ways.

Only responses whose taps all lie inside a window count, so its features depend on that window
alone. Separate windows and a stream of overlapping ones go through the same loop.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from stream.arrays import Float32, Integers
from stream.process.bank_lanes import LANES
from stream.process.bank_panes import LIMIT, POOLS, STRIDE, cache_size, pool_runs
from stream.signal.pieces import Run
from stream.state import storable

BLOCK_VALUES = 2**17  # samples handled at once: small enough to stay in the processor's cache
MAGNITUDE_FLOOR = 1e-4  # of a channel's spread; keeps the logarithm of a flat channel finite


@storable
@dataclass(frozen=True, eq=False)
class Bank:
    """Neurons come in groups of sixteen, which share their taps but not their weights."""

    window: int
    centres: Float32  # (channels,)
    spreads: Float32  # (channels,)
    taps: Integers  # (taps, 2): a channel and a lag
    weights: Float32  # (taps, LANES)
    groups: Integers  # (groups, 3): first tap, the tap after the last, and the count of positions
    levels: Float32  # (groups, 2, LANES): each neuron's bias and threshold

    def __post_init__(self) -> None:
        # The loops check no bounds, so a bank from a file must prove here that it needs none.
        first, last, counts = self.groups.T
        channels, lags = self.taps.T
        if not (
            self.weights.shape == (len(self.taps), LANES)
            and self.levels.shape == (len(self.groups), 2, LANES)
            and self.weights.dtype == self.levels.dtype == np.float32
            and np.array_equal(np.r_[first, len(self.taps)], np.r_[0, last])
            and min(counts.min(), (last - first).min()) > 0
            and 0 <= channels.min() <= channels.max() < len(self.centres)
            and 0 <= lags.min() <= (lags + np.repeat(counts, last - first)).max() <= self.window
        ):
            raise ValueError("the bank's arrays do not fit together")

    @property
    def width(self) -> int:
        return POOLS * LANES * len(self.groups)

    def features(self, windows: Float32) -> Float32:
        """(windows, width) from (windows, channels, samples)."""
        features = np.empty((len(windows), self.width), np.float32)
        step = max(1, BLOCK_VALUES // (self.window * len(self.centres)))
        for start in range(0, len(windows), step):
            block = windows[start : start + step]
            runs = np.zeros((len(block), 4), np.int64)
            runs[:, 0], runs[:, 1] = np.arange(len(block)) * self.window, 1
            samples = block.transpose(1, 0, 2).reshape(len(self.centres), -1)
            self.pool(
                samples, runs, self.window, np.empty((1, 0), np.float32), features[start : start + step]
            )
        return features

    def pool(self, samples: Float32, runs: Integers, hop: int, caches: Float32, features: Float32) -> None:
        """Fill `features` from (channels, samples). `pool_runs` describes `runs`."""
        signal = np.zeros((len(samples), samples.shape[1] + STRIDE), np.float32)
        body = signal[:, :-STRIDE]
        with np.errstate(over="ignore"):
            np.subtract(samples, self.centres[:, None], out=body)
            signal /= self.spreads[:, None]
        signal.clip(-LIMIT, LIMIT, out=signal)
        offsets = self.taps[:, 0] * signal.shape[1] + self.taps[:, 1]
        pools = features.reshape(len(features), POOLS, -1)
        pool_runs(signal, runs, hop, offsets, self.weights, self.groups, self.levels, caches, pools)
        magnitudes = pools[:, 1]
        magnitudes += np.float32(MAGNITUDE_FLOOR * self.window)
        np.log(magnitudes, out=magnitudes)


class Panes:
    """What each sensor's next window shares with its last. Only a cache: losing it changes no result."""

    def __init__(self, bank: Bank, hop: int) -> None:
        self.bank, self.hop = bank, hop
        self._caches = np.zeros((1, cache_size(bank.groups[:, 2], hop)), np.float32)
        self._free = [0]
        self._places: dict[str, tuple[int, int, int, int]] = {}  # cache, windows seen, segment, next index

    def features(self, runs: Sequence[Run]) -> Float32:
        table, origin, total = [], 0, 0
        for run in runs:
            slot, seen, segment, index = self._places.get(run.sensor) or (self._claim(), 0, 0, 0)
            if segment != run.segment or index != run.index:
                seen = 0
            count = len(run.starts)
            if len(run.samples) != self.bank.window + (count - 1) * self.hop:
                raise ValueError(f"{len(run.samples)} samples are not {count} windows")
            table.append((origin, count, slot, seen))
            self._places[run.sensor] = slot, seen + count, run.segment, run.index + count * self.hop
            origin += len(run.samples)
            total += count
        features = np.empty((total, self.bank.width), np.float32)
        samples = np.concatenate([run.samples for run in runs]).T
        self.bank.pool(samples, np.array(table), self.hop, self._caches, features)
        return features

    def release(self, sensor: str) -> None:
        if place := self._places.pop(sensor, None):
            self._free.append(place[0])

    def _claim(self) -> int:
        if not self._free:
            held = len(self._caches)
            grown = np.zeros((2 * held, self._caches.shape[1]), np.float32)
            grown[:held] = self._caches
            self._caches, self._free = grown, list(range(2 * held - 1, held - 1, -1))
        return self._free.pop()
