"""The feature space: a model's process inputs, joined and standardised.

Refitting it voids everything that a head has learnt, so a space is frozen, and replaced whole.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from stream.arrays import Float32
from stream.process.bank import Bank
from stream.process.bank_draw import draw_bank
from stream.process.bank_names import Feature, describe_bank
from stream.process.inputs import ProcessInput, fit_input
from stream.state import storable

CLIP = 6.0  # standard deviations; one wild feature must not outvote the rest


@storable
@dataclass(frozen=True, eq=False)
class Space:
    """Features are centred, clipped, and scaled so that training rows have a mean squared norm of 1."""

    channels: tuple[str, ...]
    window: int
    rate: float | None
    bank: Bank | None
    others: tuple[ProcessInput, ...]
    centres: Float32
    gains: Float32

    def features(self, windows: Float32) -> Float32:
        return self.standardise(_measure(self.bank, self.others, windows))

    def standardise(self, raw: Float32) -> Float32:
        """In place. The bank's columns come first."""
        bound = CLIP / len(self.centres) ** 0.5
        with np.errstate(over="ignore"):
            raw -= self.centres
            raw *= self.gains
        return raw.clip(-bound, bound, out=raw)

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(feature.name for feature in self.describe())

    def describe(self) -> list[Feature]:
        """What each column measures."""
        features = describe_bank(self.bank, self.channels, self.rate) if self.bank else []
        return features + [Feature(name) for other in self.others for name in other.names]


def fit_space(
    inputs: Sequence[str], windows: Float32, channels: tuple[str, ...], rate: float | None, seed: int
) -> tuple[Space, Float32]:
    """A space that suits these windows, and their features in it."""
    rng = np.random.default_rng(seed)
    bank = draw_bank(windows, rng) if "bank" in inputs else None
    others = tuple(fit_input(name, windows, channels, rate, rng) for name in inputs if name != "bank")
    raw = _measure(bank, others, windows)
    sample = raw[:: 1 + len(raw) // 2048].astype(np.float64)
    centres, spreads = sample.mean(axis=0), sample.std(axis=0)
    spreads = np.where(spreads > 1e-5 * np.abs(centres) + 1e-30, spreads, 1.0)
    gains = (1 / (spreads * len(centres) ** 0.5)).astype(np.float32)
    space = Space(channels, windows.shape[2], rate, bank, others, centres.astype(np.float32), gains)
    return space, space.standardise(raw)


def _measure(bank: Bank | None, others: Sequence[ProcessInput], windows: Float32) -> Float32:
    parts = [source.features(windows) for source in (bank, *others) if source]
    return parts[0] if bank and not others else np.hstack(parts)
