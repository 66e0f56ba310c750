"""Fuzzy process neurons (3.17) as an input: how far, and when, each channel is low, medium or high."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from stream.arrays import Float32
from stream.process.neurons import ProcessLayer
from stream.state import storable

LEVELS = {"very low": 0.02, "low": 0.25, "medium": 0.5, "high": 0.75, "very high": 0.98}  # quantiles
PERIODS = ("early", "midway", "late")


@storable
@dataclass(frozen=True)
class FuzzyInput:
    names: tuple[str, ...]
    centres: Float32  # (channels, levels, 1)
    sharpness: Float32  # 1 / width, like `centres`
    layers: tuple[ProcessLayer, ...]

    def features(self, windows: Float32) -> Float32:
        # Each neuron has one input: the membership of one channel in one level, as a process.
        distance = np.clip((windows[:, :, None] - self.centres) * self.sharpness, -8, 8)
        memberships = np.exp(-0.5 * np.square(distance)).reshape(-1, 1, windows.shape[2])
        outputs = np.hstack([layer(memberships) for layer in self.layers])
        return outputs.reshape(len(windows), len(self.names))


def fit_fuzzy(windows: Float32, channels: Sequence[str]) -> FuzzyInput:
    centres = np.quantile(windows, list(LEVELS.values()), axis=(0, 2)).T
    widths = np.gradient(centres, axis=1) / 2
    widths = np.maximum(widths, 0.05 * widths.max(axis=1, keepdims=True))
    sharpness = 1 / np.where(widths > 1e-30, widths, 1)

    # The weights are membership functions too: triangles over the window's start, middle and end.
    time = np.linspace(0, 1, windows.shape[2])
    periods = np.maximum(1 - 2 * np.abs(time - np.linspace(0, 1, len(PERIODS))[:, None]), 0)
    weights, zeros = periods[:, None].astype(np.float32), np.zeros(len(PERIODS), np.float32)
    throughout = np.ones_like(weights[:1])
    layers = (
        ProcessLayer(weights, zeros, kernel="min", time="max", activation="linear"),
        ProcessLayer(1 - weights, zeros, kernel="max", time="min", activation="linear"),
        ProcessLayer(throughout, zeros[:1], activation="linear"),
    )
    forms = [f"{how} {{}} {period}" for how in ("is ever", "stays") for period in PERIODS] + ["time spent {}"]
    names = tuple(f"{c} {form.format(level)}" for c in channels for level in LEVELS for form in forms)
    return FuzzyInput(
        names, centres[..., None].astype(np.float32), sharpness[..., None].astype(np.float32), layers
    )
