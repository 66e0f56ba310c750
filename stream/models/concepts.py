"""The concepts on each input axis of a cloud network."""

from dataclasses import dataclass

import numpy as np

from stream.arrays import Booleans, Float32, Float64, Integers
from stream.models.clouds import cloud_transform, hyper_entropy
from stream.models.descent import MEMORY
from stream.state import storable

# The transform places concepts finely, and each is then widened to overlap its neighbours. Otherwise
# a row from a new sensor misses every rule on every axis, and all rules look equally wrong.
FINEST = 0.5  # the transform's widest En, in deviations within a class
OVERLAP = 5.0
REACH = 2 / OVERLAP  # in En; a row that is farther from every Ex asks for a new concept
LEEWAY = 20.0  # En stays within this factor of its axis's deviation


@storable
@dataclass(eq=False)
class Concepts:
    """Arrays are (axes, concepts). `ex` and `en` are replaced and never written to: networks share them."""

    ex: Float32
    en: Float32
    variance: Float32  # S² about Ex, widened like En
    alive: Booleans  # the other places are free for later concepts
    spreads: Float32  # (axes, 1)

    @classmethod
    def transform(cls, inputs: Float32, weights: Float64, spreads: Float64, most: int) -> "Concepts":
        """By the cloud transform of each axis. `spreads` are the axes' deviations within classes."""
        ex, en = np.zeros((2, len(spreads), most), np.float32)
        for axis, values in enumerate(inputs.T.astype(np.float64)):
            centres, widths = cloud_transform(values, weights, most - most // 4, FINEST * spreads[axis])
            ex[axis, : len(centres)], en[axis, : len(centres)] = centres, widths
        deviations = spreads[:, None].astype(np.float32)
        alive, en = en > 0, np.maximum(OVERLAP * en, deviations)
        return cls(ex, en, np.square(en), alive, deviations)

    @property
    def he(self) -> Float32:
        return hyper_entropy(self.variance, self.en)

    def nearest(self, inputs: Float32) -> Integers:
        """The concept that each row belongs to on each axis."""
        nearest: Integers = np.abs(inputs[..., None] - np.where(self.alive, self.ex, np.inf)).argmin(axis=2)
        return nearest

    def resize(self, en: Float32) -> None:
        self.en = en.clip(self.spreads / LEEWAY, self.spreads * LEEWAY)

    def cover(self, inputs: Float32) -> None:
        """Give each axis that has room a concept for the row that it describes worst, if that is badly."""
        chosen = np.arange(len(self.ex)), self.nearest(inputs)
        distances = np.abs(inputs - self.ex[chosen]) / self.en[chosen]
        axes = np.flatnonzero((distances.max(axis=0) > REACH) & ~self.alive.all(axis=1))
        rows, new = distances.argmax(axis=0)[axes], (axes, self.alive.argmin(axis=1)[axes])
        widths = self.en[chosen][rows, axes]
        self.ex, self.en = self.ex.copy(), self.en.copy()
        self.ex[new], self.en[new], self.variance[new] = inputs[rows, axes], widths, np.square(widths)
        self.alive[new] = True

    def observe(self, inputs: Float32, weights: Float64) -> None:
        """Move each S² towards that of the rows that belong to its concept, with Ex held fixed."""
        chosen = np.arange(len(self.ex)), self.nearest(inputs)
        news = np.square(OVERLAP * (inputs - self.ex[chosen])) - self.variance[chosen]
        change, mass = np.zeros((2, *self.ex.shape))
        np.add.at(change, chosen, news * weights[:, None])
        np.add.at(mass, chosen, weights[:, None])
        self.variance += change / (MEMORY + mass)
