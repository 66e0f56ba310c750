"""Fuzzy process neurons (3.17) as an input: how far, and when, each channel is low, medium or high.

Each neuron's input is the membership of one channel in one level, as a process. Its weight is a
membership too: a triangle over the window's start, middle or end, constant within each of a few panes.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from stream.arrays import Float32, Integers
from stream.process.bank_names import Feature
from stream.process.neurons import ProcessLayer
from stream.state import storable

LEVELS = {"very low": 0.02, "low": 0.25, "medium": 0.5, "high": 0.75, "very high": 0.98}  # quantiles
PERIODS = ("early", "midway", "late")
PANES = 9
MOST_SAMPLES = 128  # of a window, for the time spent at a level


@storable
@dataclass(frozen=True, eq=False)
class FuzzyInput:
    centres: Float32  # (channels, levels, 1)
    sharpness: Float32  # 1 / width, like `centres`
    panes: Integers  # the first sample of each
    ever: ProcessLayer  # max over time of min(weight, membership)
    stays: ProcessLayer  # its dual

    def memberships(self, values: Float32) -> Float32:
        """Gaussian, of (windows, channels, 1 or levels, times)."""
        exponents: Float32 = values - self.centres
        exponents *= self.sharpness
        np.square(exponents.clip(-8, 8, out=exponents), out=exponents)
        exponents *= -0.5
        return np.exp(exponents, out=exponents)

    def features(self, windows: Float32) -> Float32:
        windows = np.ascontiguousarray(windows)
        low, high = (
            bound.reduceat(windows, self.panes, axis=2)[:, :, None] for bound in (np.minimum, np.maximum)
        )
        # A signal passes every value between a pane's bounds, so they settle its extreme memberships.
        most = self.memberships(np.minimum(np.maximum(self.centres, low), high))
        least = np.minimum(self.memberships(low), self.memberships(high))
        spent = self.memberships(windows[:, :, None, :: -(-windows.shape[2] // MOST_SAMPLES)]).mean(axis=3)
        shape = (-1, 1, len(self.panes))
        outputs = [self.ever(most.reshape(shape)), self.stays(least.reshape(shape)), spent.reshape(-1, 1)]
        return np.hstack(outputs).reshape(len(windows), self.centres.size * (2 * len(PERIODS) + 1))

    def describe(self, channels: Sequence[str], rate: float | None) -> list[Feature]:
        forms = [f"{how} {{}} {period}" for how in ("ever", "always") for period in PERIODS]
        return [
            Feature(f"{channel} {form.format(level)}", (channel,))
            for channel in channels
            for level in LEVELS
            for form in (*forms, "time spent {}")
        ]


def fit_fuzzy(windows: Float32) -> FuzzyInput:
    samples = windows.shape[2]
    sample = windows[:: 1 + len(windows) // 256, :, :: 1 + samples // MOST_SAMPLES]
    centres = np.quantile(sample, list(LEVELS.values()), axis=(0, 2)).T
    widths = np.gradient(centres, axis=1) / 2
    widths = np.maximum(widths, 0.05 * widths.max(axis=1, keepdims=True))
    sharpness = 1 / np.where(widths > 1e-30, widths, 1)
    panes = np.unique(np.arange(PANES) * samples // PANES)
    distances = np.linspace(0, 1, len(panes)) - np.linspace(0, 1, len(PERIODS))[:, None]
    weights = np.maximum(1 - 2 * np.abs(distances), 0)[:, None].astype(np.float32)
    zeros = np.zeros(len(PERIODS), np.float32)
    return FuzzyInput(
        centres[..., None].astype(np.float32),
        sharpness[..., None].astype(np.float32),
        panes,
        ProcessLayer(weights, zeros, kernel="min", time="max", activation="linear"),
        ProcessLayer(1 - weights, zeros, kernel="max", time="min", activation="linear"),
    )
