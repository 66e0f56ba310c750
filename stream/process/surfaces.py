"""Multi-aggregation process neurons (3.16) as inputs: integrals over time and frequency, or place and time.

Each weight function is a product of functions of one variable, so its multiple integral is taken
one variable at a time.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from stream.arrays import Float32
from stream.process.bank_names import Feature
from stream.process.bases import basis
from stream.state import storable

BANDS = 12
GRID_TERMS = 8  # along each side
TRENDS = ("", ", falling", ", dipping midway")  # the first three cosines in time
FLOOR = 1e-4  # of a channel's usual power: keeps the logarithm of silence finite and steady
LIMIT = 1e9  # spreads; keeps the square of a wild sample inside float32


@storable
@dataclass(frozen=True, eq=False)
class TimeFrequencyInput:
    """Integrals of each channel's log spectrogram against (a band) x (a trend)."""

    means: Float32  # (channels, 1)
    gains: Float32
    taper: Float32
    bands: Float32  # (frequencies, bands)
    trends: Float32  # (frames, trends)

    def surface(self, windows: Float32) -> Float32:
        """(windows, channels, frames, frequencies)"""
        from scipy.fft import rfft  # here, because few models use this input and scipy is slow to load

        frames = sliding_window_view(_levels(windows, self.means, self.gains), len(self.taper), axis=2)
        spectra = rfft(frames[:, :, :: _stride(len(self.taper))] * self.taper)
        power: Float32 = np.square(spectra.real) + np.square(spectra.imag) + np.float32(FLOOR)
        return np.log(power, out=power)

    def features(self, windows: Float32) -> Float32:
        return _rows(self.trends.T @ (self.surface(windows) @ self.bands))

    def describe(self, channels: Sequence[str], rate: float | None) -> list[Feature]:
        unit = "Hz" if rate else "cycles a sample"
        frequencies = np.arange(len(self.bands)) @ self.bands * (rate or 1) / len(self.taper)
        return [
            Feature(f"{channel} power near {near:.3g} {unit}{trend}", (channel,), 1 / near if near else None)
            for channel in channels
            for trend in TRENDS[: self.trends.shape[1]]
            for near in frequencies.tolist()
        ]


@storable
@dataclass(frozen=True, eq=False)
class GridInput:
    """Integrals of the level and the activity across a grid of sensors against (a pattern) x (a trend)."""

    means: Float32  # (channels, 1)
    gains: Float32
    down: Float32  # (rows, patterns)
    across: Float32  # (columns, patterns)
    trends: Float32  # (samples, trends)

    def surfaces(self, windows: Float32) -> tuple[Float32, Float32]:
        """Level and activity, each (windows, channels, samples)."""
        level = _levels(windows, self.means, self.gains)
        swing = level - level.mean(axis=2, keepdims=True)
        np.abs(swing, out=swing)
        swing += np.float32(FLOOR**0.5)
        return level, np.log(swing, out=swing)

    def features(self, windows: Float32) -> Float32:
        patterns = np.kron(self.down, self.across).T
        return np.hstack([_rows(patterns @ (surface @ self.trends)) for surface in self.surfaces(windows)])

    def describe(self, channels: Sequence[str], rate: float | None) -> list[Feature]:
        return [
            Feature(f"grid {quantity} in pattern {row}x{column}{trend}", tuple(channels))
            for quantity in ("level", "activity")
            for row in range(self.down.shape[1])
            for column in range(self.across.shape[1])
            for trend in TRENDS[: self.trends.shape[1]]
        ]


def fit_time_frequency(windows: Float32) -> TimeFrequencyInput:
    samples = windows.shape[2]
    frame = min(samples, 2 ** max(3, int(np.log2(samples / 2.5))))
    taper = np.hanning(frame + 2)[1:-1]
    bins = np.arange(frame // 2 + 1)
    edges = np.unique(np.rint(np.geomspace(1, len(bins) + 1, BANDS + 1))) - 1
    bands = (edges[:-1] <= bins[:, None]) & (bins[:, None] < edges[1:])
    return TimeFrequencyInput(
        *_scales(windows),
        np.asarray(taper / np.linalg.norm(taper), np.float32),
        np.asarray(bands / bands.sum(axis=0), np.float32),
        basis("cosine", (samples - frame) // _stride(frame) + 1, len(TRENDS)),
    )


def fit_grid(windows: Float32, rows: int, columns: int) -> GridInput:
    down, across = basis("cosine", rows, GRID_TERMS), basis("cosine", columns, GRID_TERMS)
    return GridInput(*_scales(windows), down, across, basis("cosine", windows.shape[2], len(TRENDS)))


def _stride(frame: int) -> int:
    return max(1, frame // 2)


def _scales(windows: Float32) -> tuple[Float32, Float32]:
    sample = windows[:: 1 + len(windows) // 256].astype(np.float64)
    means, spreads = sample.mean(axis=(0, 2))[:, None], sample.std(axis=(0, 2))[:, None]
    return means.astype(np.float32), (1 / np.where(spreads > 1e-30, spreads, 1)).astype(np.float32)


def _levels(windows: Float32, means: Float32, gains: Float32) -> Float32:
    with np.errstate(over="ignore"):
        levels: Float32 = np.subtract(windows, means, order="C")
        levels *= gains
    return levels.clip(-LIMIT, LIMIT, out=levels)


def _rows(values: Float32) -> Float32:
    return values.reshape(len(values), np.prod(values.shape[1:]))
