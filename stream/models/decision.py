"""Bayes' rule with the user's priors and a loss for each kind of mistake (equation 2 of the PPNN paper)."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from stream.arrays import Float32, Float64, Integers
from stream.state import storable


@storable
@dataclass(frozen=True, eq=False)
class Decision:
    priors: Float64  # wanted over trained; training balances the classes, so the trained ones are equal
    losses: Float64  # (true class, chosen class)

    def __call__(self, probabilities: Float32) -> tuple[Float32, Integers]:
        """The posterior under the wanted priors, and the class of least expected loss."""
        posterior = probabilities * self.priors
        posterior /= posterior.sum(axis=1, keepdims=True)
        return posterior.astype(np.float32), (posterior @ self.losses).argmin(axis=1)


def build_decision(options: Mapping[str, Any], classes: Sequence[str]) -> Decision | None:
    """From checked `[model.options]`. None means the likeliest class. What is not listed counts 1."""
    priors, losses = options.get("priors", {}), options.get("losses", {})
    if not priors and not losses:
        return None
    table = 1 - np.eye(len(classes))
    for row, true in enumerate(classes):
        for chosen, loss in losses.get(true, {}).items():
            if chosen in classes:
                table[row, classes.index(chosen)] = loss
    return Decision(np.array([priors.get(name, 1) for name in classes], np.float64), table)
