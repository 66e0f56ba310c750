"""The process inputs beside the bank. Each turns (windows, channels, samples) into named features."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from stream.arrays import Float32
from stream.errors import InputError
from stream.models.settings import GRID
from stream.process.bases import basis
from stream.process.fuzzy import fit_fuzzy
from stream.process.surfaces import fit_grid, fit_time_frequency
from stream.state import storable

BASIS_TERMS = 16


class ProcessInput(Protocol):
    @property
    def names(self) -> tuple[str, ...]:
        """What each feature measures, in an engineer's words."""

    def features(self, windows: Float32) -> Float32:
        """(windows, features). A row depends on its own window alone."""


@storable
@dataclass(frozen=True)
class RawInput:
    """The samples themselves, one channel after another."""

    channels: tuple[str, ...]
    samples: int
    rate: float | None

    @property
    def names(self) -> tuple[str, ...]:
        steps = range(self.samples)
        moments = [f"{step / self.rate:.4g} s" if self.rate else f"sample {step}" for step in steps]
        return tuple(f"{channel} at {moment}" for channel in self.channels for moment in moments)

    def features(self, windows: Float32) -> Float32:
        return windows.reshape(len(windows), len(self.channels) * self.samples)


@storable
@dataclass(frozen=True)
class BasisInput:
    """Each channel's first coefficients in an orthonormal basis."""

    names: tuple[str, ...]
    functions: Float32

    def features(self, windows: Float32) -> Float32:
        return (windows @ self.functions).reshape(len(windows), len(self.names))


def fit_input(
    name: str, windows: Float32, channels: Sequence[str], rate: float | None, rng: np.random.Generator
) -> ProcessInput:
    """Build the input `name`, taking whatever statistics it needs from these training windows."""
    samples = windows.shape[2]
    family, _, variant = name.partition(":")
    if family == "raw":
        return RawInput(tuple(channels), samples, rate)
    if family == "basis":
        variant = variant or "cosine"
        functions = basis(variant, samples, BASIS_TERMS)
        terms = range(functions.shape[1])
        return BasisInput(tuple(f"{c} {variant} term {term}" for c in channels for term in terms), functions)
    if family == "time-frequency":
        return fit_time_frequency(windows, channels, rate)
    if family == "fuzzy":
        return fit_fuzzy(windows, channels)
    size = GRID.fullmatch(name)
    rows, columns = (int(size[1]), int(size[2])) if size else (1, len(channels))
    if rows * columns != len(channels):
        raise InputError(
            f"The input {name!r} has {rows * columns} places, but there are {len(channels)} channels. "
            "Give the grid's rows and columns, with the channels listed row by row."
        )
    return fit_grid(windows, rows, columns)
