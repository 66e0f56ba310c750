"""The process bank: fixed random process neurons, each pooled over the window in three ways.

Only responses whose taps all lie inside a window count, so its features depend on that window
alone. Separate windows and a stream of overlapping ones go through the same loop.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from stream.arrays import Float32, Integers
from stream.process.bank_lanes import LANES
from stream.process.bank_panes import POOLS, cache_size, pool_runs
from stream.signal.pieces import Run
from stream.state import storable

BLOCK_VALUES = 2**20  # of separate windows, copied at once if they are not contiguous


@storable
@dataclass(frozen=True, eq=False)
class Bank:
    """Neurons come in groups of sixteen, which share their taps but not their weights."""

    window: int
    scales: Float32  # (channels, 2): a centre to subtract, and a gain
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
            and self.weights.dtype == self.levels.dtype == self.scales.dtype == np.float32
            and self.taps.dtype == self.groups.dtype == np.int64
            and self.scales.shape[1:] == self.taps.shape[1:] == (2,)
            and self.groups.ndim == 2
            and np.array_equal(np.r_[first, len(self.taps)], np.r_[0, last])
            and min(counts.min(), (last - first).min()) > 0
            and 0 <= channels.min() <= channels.max() < len(self.scales)
            and 0 <= lags.min() <= (lags + np.repeat(counts, last - first)).max() <= self.window
        ):
            raise ValueError("the bank's arrays do not fit together")

    @property
    def width(self) -> int:
        return POOLS * LANES * len(self.groups)

    def features(self, windows: Float32) -> Float32:
        """(windows, width) from (windows, channels, samples)."""
        if windows.shape[1:] != (len(self.scales), self.window):
            raise ValueError(f"{windows.shape} is not the shape of this bank's windows")
        features = np.empty((len(windows), self.width), np.float32)
        values, no_cache = self.window * len(self.scales), np.empty((1, 0), np.float32)
        step = max(1, BLOCK_VALUES // values)
        for start in range(0, len(windows), step):
            block = np.require(windows[start : start + step], np.float32, ["C", "W"])
            runs = np.zeros((len(block), 4), np.int64)
            runs[:, 0], runs[:, 1] = np.arange(len(block)) * values, 1
            self.pool(block, (self.window, 1), runs, self.window, no_cache, features[start : start + step])
        return features

    def pool(
        self,
        samples: Float32,
        steps: tuple[int, int],
        runs: Integers,
        hop: int,
        caches: Float32,
        out: Float32,
    ) -> None:
        """`pool_runs` describes the arguments."""
        neurons = self.scales, self.taps, self.weights, self.groups, self.levels
        pool_runs(samples.ravel(), steps, runs, self.window, hop, *neurons, caches, out)


class Panes:
    """What each sensor's next window shares with its last. Only a cache: losing it changes no result."""

    def __init__(self, bank: Bank, hop: int) -> None:
        self.bank, self.hop = bank, hop
        self._caches = np.zeros((1, cache_size(bank.groups[:, 2], hop)), np.float32)
        self._free = [0]
        self._places: dict[str, tuple[int, int, int, int]] = {}  # cache, windows seen, segment, next index

    def features(self, runs: Sequence[Run]) -> Float32:
        table, origin, total, channels = [], 0, 0, len(self.bank.scales)
        for run in runs:
            slot, seen, segment, index = self._places.get(run.sensor) or (self._claim(), 0, 0, 0)
            if segment != run.segment or index != run.index:
                seen = 0
            count = len(run.starts)
            if len(run.samples) != self.bank.window + (count - 1) * self.hop:
                raise ValueError(f"{len(run.samples)} samples are not {count} windows")
            table.append((origin * channels, count, slot, seen))
            self._places[run.sensor] = slot, seen + count, run.segment, run.index + count * self.hop
            origin += len(run.samples)
            total += count
        features = np.empty((total, self.bank.width), np.float32)
        samples = np.concatenate([run.samples for run in runs], out=np.empty((origin, channels), np.float32))
        self.bank.pool(samples, (1, channels), np.array(table), self.hop, self._caches, features)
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
