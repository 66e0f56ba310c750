"""The process inputs beside the bank. Each turns (windows, channels, samples) into named features."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from stream.arrays import Float32
from stream.errors import InputError
from stream.models.settings import GRID
from stream.process.bank_names import Feature
from stream.process.bases import basis
from stream.process.fuzzy import fit_fuzzy
from stream.process.surfaces import fit_grid, fit_time_frequency
from stream.state import storable

BASIS_TERMS = 16
PROCESS_VALUES, FEWEST_STEPS = 8192, 32


class ProcessInput(Protocol):
    def features(self, windows: Float32) -> Float32:
        """(windows, features). A row depends on its own window alone."""

    def describe(self, channels: Sequence[str], rate: float | None) -> list[Feature]:
        """What each feature measures, in an engineer's words."""


@storable
@dataclass(frozen=True)
class RawInput:
    """The samples themselves, or the means of blocks of them, one channel after another."""

    steps: int
    block: int = 1

    def features(self, windows: Float32) -> Float32:
        count, channels, _ = windows.shape
        if self.block > 1:
            blocks = windows[:, :, : self.steps * self.block].reshape(count, channels, self.steps, self.block)
            windows = np.einsum("wcsb,b->wcs", blocks, np.full(self.block, 1 / self.block, np.float32))
        return windows.reshape(count, channels * self.steps)

    def describe(self, channels: Sequence[str], rate: float | None) -> list[Feature]:
        firsts = range(0, self.steps * self.block, self.block)
        moments = [f"{first / rate:.4g} s" if rate else f"sample {first}" for first in firsts]
        return [Feature(f"{channel} at {moment}", (channel,)) for channel in channels for moment in moments]


@storable
@dataclass(frozen=True, eq=False)
class BasisInput:
    """Each channel's first coefficients in an orthonormal basis."""

    name: str
    functions: Float32

    def features(self, windows: Float32) -> Float32:
        return (windows @ self.functions).reshape(len(windows), windows.shape[1] * self.functions.shape[1])

    def describe(self, channels: Sequence[str], rate: float | None) -> list[Feature]:
        samples, terms = self.functions.shape
        # In each basis, the nth function crosses zero about n times.
        periods = [None, *(2 * samples / (rate or 1) / term for term in range(1, terms))]
        return [
            Feature(f"{channel} {self.name} term {term}", (channel,), period)
            for channel in channels
            for term, period in enumerate(periods)
        ]


def process_input(channels: int, samples: int) -> RawInput:
    """What a process-net reads: the whole window, more coarsely if it is large."""
    block = max(1, min(-(-channels * samples // PROCESS_VALUES), samples // FEWEST_STEPS))
    return RawInput(samples // block, block)


def fit_input(name: str, windows: Float32) -> ProcessInput:
    """Build the input `name`, taking whatever statistics it needs from these training windows."""
    count, samples = windows.shape[1:]
    family, _, variant = name.partition(":")
    if family == "raw":
        return RawInput(samples)
    if family == "process":
        return process_input(count, samples)
    if family == "basis":
        return BasisInput(variant or "cosine", basis(variant or "cosine", samples, BASIS_TERMS))
    if family == "time-frequency":
        return fit_time_frequency(windows)
    if family == "fuzzy":
        return fit_fuzzy(windows)
    size = GRID.fullmatch(name)
    rows, columns = (int(size[1]), int(size[2])) if size else (1, count)
    if rows * columns != count:
        raise InputError(
            f"The input {name!r} has {rows * columns} places, but there are {count} channels. "
            "Give the grid's rows and columns, with the channels listed row by row."
        )
    return fit_grid(windows, rows, columns)
