"""Changes the rate by any ratio, with a windowed sinc that is centred on each new sample.

Being centred, it shifts nothing in time, but must wait for the samples under its second half.
At either end of a segment the outermost sample stands in for those that do not exist.
"""

import math
from dataclasses import dataclass
from functools import cache
from typing import Self

import numpy as np
from numba import njit

from stream.arrays import Float32, Float64
from stream.signal.pieces import Piece
from stream.state import storable

_MOST_LOBES, _LEAST_LOBES_DOWN = 16, 8  # on each side, in periods of the slower rate
_DELAY = 0.35  # seconds; a slow signal gets fewer lobes, to stay near this
_KAISER_BETA, _KAISER_WIDTH = (
    7.0,
    2.24,
)  # 72 dB, and the transition's width in cycles a period, times the lobes
_STEPS = 512  # of the kernel's table, in each period


@storable
@dataclass(slots=True)
class Resampler:
    ratio: float  # source samples for each new one
    period: float  # the source's
    lobes: int
    samples: Float32
    times: Float64
    first: int = 0  # the index of `samples[0]` in its segment
    made: int = 0

    @classmethod
    def start(cls, width: int, rate: float, target: float) -> Self:
        least = _LEAST_LOBES_DOWN if rate > target else 1
        lobes = min(max(int(_DELAY * min(rate, target)), least), _MOST_LOBES)
        return cls(rate / target, 1 / rate, lobes, np.empty((0, width), np.float32), np.empty(0))

    @property
    def waiting(self) -> bool:
        return self.made < self._due(0)

    def take(self, piece: Piece) -> list[Piece]:
        pieces = []
        if piece.fresh:
            pieces = self.flush()
            self.samples, self.times, self.first, self.made = self.samples[:0], self.times[:0], 0, 0
        self.samples = np.concatenate([self.samples, piece.samples])
        self.times = np.concatenate([self.times, piece.times])
        return pieces + self._make(self._due(self._reach))

    def flush(self) -> list[Piece]:
        return self._make(self._due(0))

    @property
    def _reach(self) -> int:
        return math.ceil(self.lobes * max(self.ratio, 1))

    def _due(self, margin: int) -> int:
        """How many new samples lie at least `margin` source samples before the end."""
        return math.ceil((self.first + len(self.samples) - margin) / self.ratio - 1e-6)

    def _make(self, until: int) -> list[Piece]:
        if until <= self.made:
            return []
        samples = np.empty((until - self.made, self.samples.shape[1]), np.float32)
        piece = Piece(self.made == 0, samples, np.empty(len(samples)))
        kernel = _kernel(self.lobes, self.ratio > 1)
        place = self.first, self.made, self.ratio, self.period
        _convolve(self.samples, self.times, *place, self._reach, kernel, samples, piece.times)
        spent = max(int(until * self.ratio) - self._reach - self.first, 0)
        self.samples, self.times = self.samples[spent:].copy(), self.times[spent:].copy()
        self.first, self.made = self.first + spent, until
        return [piece]


@cache
def _kernel(lobes: int, down: bool) -> Float64:
    """One half, from the centre outwards, and then zeros."""
    offsets = np.arange(lobes * _STEPS + 1) / _STEPS
    # Going down, the stop band must begin at half the new rate. Going up, the old samples are kept.
    cutoff = 0.5 - _KAISER_WIDTH / lobes / 2 if down else 0.5
    taper = np.kaiser(2 * len(offsets) - 1, _KAISER_BETA)[len(offsets) - 1 :]
    shape = np.sinc(2 * cutoff * offsets) * taper if lobes > 2 else np.maximum(1 - offsets, 0)
    return np.concatenate([shape, np.zeros(2 * _STEPS)])


@njit(cache=True)
def _convolve(
    samples: Float32,
    times: Float64,
    first: int,
    made: int,
    ratio: float,
    period: float,
    reach: int,
    kernel: Float64,
    new_samples: Float32,
    new_times: Float64,
) -> None:
    last, scale = len(samples) - 1, _STEPS / max(ratio, 1.0)
    sums = np.empty(samples.shape[1])
    for number in range(len(new_samples)):
        position = (made + number) * ratio
        centre, fraction = int(position) - first, position - int(position)
        total = 0.0
        for channel in range(len(sums)):
            sums[channel] = 0.0
        for tap in range(1 - reach, reach + 1):
            distance = abs(tap - fraction) * scale
            step = int(distance)
            weight = kernel[step] + (kernel[step + 1] - kernel[step]) * (distance - step)
            row = min(max(centre + tap, 0), last)
            total += weight
            for channel in range(len(sums)):
                sums[channel] += weight * samples[row, channel]
        for channel in range(len(sums)):
            new_samples[number, channel] = sums[channel] / total
        spacing = times[centre + 1] - times[centre] if centre < last else period
        new_times[number] = times[centre] + fraction * spacing
