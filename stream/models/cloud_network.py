"""The five layers of the cloud neural network, and their gradients."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from stream.arrays import Float32, Float64, Integers
from stream.models.clouds import draw_widths
from stream.models.descent import nearest_own, shares, weighted_errors
from stream.models.metric import Projection
from stream.state import storable


class CloudGradients(NamedTuple):
    output: Float32
    ex: Float32
    en: Float32
    enx: Float32
    firing: Float32  # layer 4, (rows, rules)


@storable
@dataclass(frozen=True, eq=False)
class CloudRules:
    """Predicts with En itself, so that a replay gives the same answers. `drawn` adds the randomness."""

    projection: Projection  # layer 1
    ex: Float32  # (axes, concepts), like `en` and `he`
    en: Float32
    he: Float32
    rules: Integers  # (rules, axes): the concept that each rule asks for on each axis
    enx: Float32  # (rules, axes), like `hex`: the soft AND's own clouds, centred on a membership of 1
    hex: Float32
    output: Float32  # (rules, classes)

    def scores(self, features: Float32) -> Float32:
        return self.firing(features) @ self.output  # layer 5

    def firing(self, features: Float32) -> Float32:
        """Layer 4, a / Σ a: (rows, rules)."""
        return shares(self.exponents(self.memberships(self.projection(features))))

    def memberships(self, inputs: Float32) -> Float32:
        """Layer 2: (rows, axes, concepts)."""
        memberships: Float32 = np.exp(
            np.maximum(-0.5 * np.square((inputs[..., None] - self.ex) / self.en), -30)
        )
        return memberships

    def exponents(self, memberships: Float32) -> Float32:
        """The logarithm of layer 3, a = exp(-Σ (μ - 1)² / Enx²)."""
        return -_misses(memberships) @ self._gates.T

    def misses(self, inputs: Float32, owners: Integers, targets: Integers) -> Float32:
        """How far each input is from the best rule of its class on each axis, in En."""
        best = nearest_own(self.exponents(self.memberships(inputs)), owners, targets)
        concepts = np.arange(len(self.ex)), self.rules[best]
        misses: Float32 = np.abs(inputs - self.ex[concepts]) / self.en[concepts]
        return misses

    def drawn(self, rng: np.random.Generator) -> "CloudRules":
        """This network with one draw of every En' and Enx'."""
        return replace(self, en=draw_widths(self.en, self.he, rng), enx=draw_widths(self.enx, self.hex, rng))

    def uncertainty(self, features: Float32, draws: int = 32, seed: int = 0) -> Float32:
        """The standard deviation of each score over seeded draws."""
        rng = np.random.default_rng(seed)
        spread: Float32 = np.std([self.drawn(rng).scores(features) for _ in range(draws)], axis=0)
        return spread

    def gradients(self, inputs: Float32, targets: Integers, weights: Float64) -> CloudGradients:
        """Of E = ½ Σ weight · ‖t - y‖², back through layers 5 to 2."""
        memberships = self.memberships(inputs)
        firing = shares(self.exponents(memberships))
        outputs = firing @ self.output
        errors = weighted_errors(outputs, targets, weights)
        by_exponent = firing * (errors @ self.output.T - (errors * outputs).sum(axis=1, keepdims=True))
        by_membership = 2 * (1 - memberships) * (by_exponent @ self._gates).reshape(memberships.shape)
        distances = (inputs[..., None] - self.ex) / self.en
        by_ex = by_membership * memberships * distances / self.en
        by_en = by_ex * distances
        by_gate = (by_exponent.T @ _misses(memberships)).reshape(-1, *self.ex.shape)
        by_enx = 2 * np.take_along_axis(by_gate, self.rules[..., None], axis=2)[..., 0] / self.enx**3
        return CloudGradients(firing.T @ errors, by_ex.sum(axis=0), by_en.sum(axis=0), by_enx, firing)

    @cached_property
    def _gates(self) -> Float32:
        """1 / Enx² where a rule asks for a concept and 0 elsewhere, which makes layer 3 a matrix product."""
        gates = np.zeros((len(self.rules), *self.ex.shape), self.enx.dtype)
        np.put_along_axis(gates, self.rules[..., None], self.enx[..., None] ** -2, axis=2)
        return gates.reshape(len(self.rules), -1)


def _misses(memberships: Float32) -> Float32:
    rows, axes, concepts = memberships.shape
    return np.square(memberships - 1).reshape(rows, axes * concepts)
