"""Says in an engineer's words what each feature of a bank measures."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from stream.process.bank import Bank
from stream.process.bank_lanes import LANES

SPECTRUM_POINTS = 64


@dataclass(frozen=True)
class Feature:
    name: str
    channels: tuple[str, ...] = ()
    scale: float | None = None  # the period it responds to most, in seconds (samples if no rate is known)


def describe_bank(bank: Bank, channels: Sequence[str], rate: float | None) -> list[Feature]:
    """One entry for each column of `bank.features`."""
    neurons = [
        _describe_neuron(bank, group, lane, channels, rate)
        for group, lane in np.ndindex(len(bank.groups), LANES)
    ]
    return [feature for pool in zip(*neurons, strict=True) for feature in pool]


def _rounded(value: float) -> str:
    return f"{float(f'{value:.3g}'):,g}"


def _describe_neuron(
    bank: Bank, group: int, lane: int, names: Sequence[str], rate: float | None
) -> list[Feature]:
    first, last, _ = bank.groups[group]
    weights = bank.weights[first:last, lane]
    (sources, lags), weights = bank.taps[first:last][weights != 0].T, weights[weights != 0]
    used = np.unique(sources)
    channels = tuple(names[source] for source in used)
    subject = "+".join(channels)
    if len(np.unique(lags)) <= 1:
        return [Feature(f"{subject} {what}", channels) for what in ("level", "offset", "extreme")]
    if len(np.unique(lags)) == 2 and lags.max() == 1:
        return [
            Feature(f"{subject} {what}", channels) for what in ("rising time", "roughness", "steepest step")
        ]
    cycles = np.linspace(0, 0.5, SPECTRUM_POINTS + 1)[1:] / np.diff(np.unique(lags)).min()
    waves = weights * np.exp(2j * np.pi * np.outer(cycles, lags))
    frequency = cycles[np.square(np.abs(waves @ (sources[:, None] == used))).sum(axis=1).argmax()] * (
        rate or 1
    )
    near = f"near {_rounded(frequency)} Hz" if rate else f"at a period of {_rounded(1 / frequency)} samples"
    return [
        Feature(f"{subject} {what} {near}", channels, 1 / frequency)
        for what in ("activity", "energy", "peak")
    ]
