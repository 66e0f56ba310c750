"""The feature space: a model's process inputs, joined and standardised.

Refitting it voids everything that a head has learnt, so a space is frozen, and replaced whole.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numba import njit

from stream.arrays import Float32, Float64, Integers
from stream.process.bank import Bank
from stream.process.bank_draw import draw_bank
from stream.process.bank_names import Feature, describe_bank
from stream.process.inputs import ProcessInput, fit_input
from stream.state import storable

CLIP = 6.0  # standard deviations; one wild feature must not outvote the rest
SAMPLE_ROWS = 1024
DOUBT = 0.05  # of a feature's variance; none is written off, as a class yet to come may need it


@njit(cache=True, nogil=True)
def _standardise(raw: Float32, scales: Float32) -> None:
    if scales.shape != (3, raw.shape[1]):
        raise ValueError("these features are not of this space")
    for row in range(len(raw)):
        for column in range(raw.shape[1]):
            value, bound = (raw[row, column] - scales[0, column]) * scales[1, column], scales[2, column]
            raw[row, column] = min(max(value, -bound), bound)


@storable
@dataclass(frozen=True, eq=False)
class Space:
    """Features are centred, clipped, and scaled so that training rows have a mean squared norm of 1."""

    channels: tuple[str, ...]
    window: int
    rate: float | None
    bank: Bank | None
    others: tuple[ProcessInput, ...]
    scales: Float32  # (3, features): centres, gains and bounds

    def features(self, windows: Float32) -> Float32:
        return self.standardise(_measure(self.bank, self.others, windows))

    def standardise(self, raw: Float32) -> Float32:
        """In place, if it is contiguous. The bank's columns come first."""
        raw = np.ascontiguousarray(raw)
        _standardise(raw.reshape(-1, raw.shape[-1]), self.scales)
        return raw

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(feature.name for feature in self.describe())

    def describe(self) -> list[Feature]:
        """What each column measures."""
        features = describe_bank(self.bank, self.channels, self.rate) if self.bank else []
        return features + [one for other in self.others for one in other.describe(self.channels, self.rate)]


def fit_space(
    inputs: Sequence[str],
    windows: Float32,
    channels: tuple[str, ...],
    rate: float | None,
    seed: int,
    targets: Integers | None = None,
) -> tuple[Space, Float32]:
    """A space that suits these windows, and their features in it."""
    rng = np.random.default_rng(seed)
    bank = draw_bank(windows, rng) if "bank" in inputs else None
    others = tuple(fit_input(name, windows) for name in inputs if name != "bank")
    raw = _measure(bank, others, windows)
    rows = rng.permutation(len(raw))[:SAMPLE_ROWS]
    sample = raw[rows].astype(np.float64)
    sample -= (centres := sample.mean(axis=0))
    spreads = np.sqrt(np.einsum("ij,ij->j", sample, sample) / len(sample))
    spreads = np.where(spreads > 1e-5 * np.abs(centres) + 1e-30, spreads, 1.0)
    scales = np.full(len(centres), len(centres) ** -0.5)
    if bank and targets is not None:
        scales[: bank.width] *= _relevance(sample[:, : bank.width], spreads[: bank.width], targets[rows])
    table = np.array([centres, scales / spreads, CLIP * scales], np.float32)
    space = Space(channels, windows.shape[2], rate, bank, others, table)
    return space, space.standardise(raw)


def _relevance(centred: Float64, spreads: Float64, targets: Integers) -> Float64:
    """More weight for the features whose variance lies between the classes. The mean square is 1."""
    members = np.unique(targets)[:, None] == targets
    between = (1 / members.sum(axis=1)) @ np.square(members @ centred / spreads) / len(targets)
    weights = (between + DOUBT) / (1 - between + DOUBT)
    relevance: Float64 = np.sqrt(weights / weights.mean())
    return relevance


def _measure(bank: Bank | None, others: Sequence[ProcessInput], windows: Float32) -> Float32:
    parts = [source.features(windows) for source in (bank, *others) if source]
    return parts[0] if bank and not others else np.hstack(parts)
