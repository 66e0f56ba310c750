"""Multi-aggregation process neurons (3.16) as inputs: integrals over time and frequency, or place and time.

Each weight function is a product of functions of one variable, so its multiple integral is taken
one variable at a time.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from stream.arrays import Float32
from stream.process.bases import basis
from stream.state import storable

BANDS = 12
GRID_TERMS = 8  # along each side
TRENDS = ("", ", falling", ", dipping midway")  # the first three cosines in time
FLOOR = 1e-4  # of a channel's usual power: keeps the logarithm of silence finite and steady


@storable
@dataclass(frozen=True)
class TimeFrequencyInput:
    """Integrals of each channel's log spectrogram against (a band) x (a trend)."""

    names: tuple[str, ...]
    gains: Float32  # (channels, 1)
    taper: Float32
    bands: Float32  # (frequencies, bands)
    trends: Float32  # (frames, trends)

    def surface(self, windows: Float32) -> Float32:
        """(windows, channels, frames, frequencies)"""
        frames = sliding_window_view(windows * self.gains, len(self.taper), axis=2)
        spectra = np.fft.rfft(frames[:, :, :: _stride(len(self.taper))] * self.taper)
        surface: Float32 = 2 * np.log(np.abs(spectra) + np.float32(FLOOR**0.5))
        return surface

    def features(self, windows: Float32) -> Float32:
        return (self.trends.T @ self.surface(windows) @ self.bands).reshape(len(windows), len(self.names))


@storable
@dataclass(frozen=True)
class GridInput:
    """Integrals of the level and the activity across a grid of sensors against (a pattern) x (a trend)."""

    names: tuple[str, ...]
    means: Float32  # (channels, 1)
    gains: Float32
    patterns: Float32  # (channels, patterns)
    trends: Float32  # (samples, trends)

    def surface(self, windows: Float32) -> Float32:
        """(windows, level and activity, channels, samples)"""
        level = (windows - self.means) * self.gains
        swing = np.abs(level - level.mean(axis=2, keepdims=True))
        return np.stack([level, np.log(swing + np.float32(FLOOR**0.5))], axis=1)

    def features(self, windows: Float32) -> Float32:
        return (self.patterns.T @ (self.surface(windows) @ self.trends)).reshape(
            len(windows), len(self.names)
        )


def fit_time_frequency(windows: Float32, channels: Sequence[str], rate: float | None) -> TimeFrequencyInput:
    samples = windows.shape[2]
    frame = min(samples, max(8, samples // 3))
    frames = (samples - frame) // _stride(frame) + 1
    taper = np.hanning(frame + 2)[1:-1]
    bins = np.arange(frame // 2 + 1)
    edges = np.unique(np.rint(np.geomspace(1, len(bins) + 1, BANDS + 1))) - 1
    bands = (edges[:-1] <= bins[:, None]) & (bins[:, None] < edges[1:])
    bands = (bands / bands.sum(axis=0)).astype(np.float32)
    unit = "Hz" if rate else "cycles a sample"
    trends = basis("cosine", frames, len(TRENDS))
    names = tuple(
        f"{channel} power near {frequency:.3g} {unit}{trend}"
        for channel in channels
        for trend in TRENDS[: trends.shape[1]]
        for frequency in bins @ bands * (rate or 1) / frame
    )
    taper = (taper / np.linalg.norm(taper)).astype(np.float32)
    return TimeFrequencyInput(names, _gains(windows), taper, bands, trends)


def fit_grid(windows: Float32, rows: int, columns: int) -> GridInput:
    down, across = basis("cosine", rows, GRID_TERMS), basis("cosine", columns, GRID_TERMS)
    trends = basis("cosine", windows.shape[2], len(TRENDS))
    names = tuple(
        f"grid {quantity} in pattern {row}x{column}{trend}"
        for quantity in ("level", "activity")
        for row in range(down.shape[1])
        for column in range(across.shape[1])
        for trend in TRENDS[: trends.shape[1]]
    )
    means = windows.mean(axis=(0, 2), dtype=np.float64).astype(np.float32)[:, None]
    return GridInput(names, means, _gains(windows), np.kron(down, across).astype(np.float32), trends)


def _stride(frame: int) -> int:
    return max(1, frame // 2)


def _gains(windows: Float32) -> Float32:
    spread = windows.std(axis=(0, 2), dtype=np.float64)
    return (1 / np.where(spread > 1e-30, spread, 1)).astype(np.float32)[:, None]
