"""Probabilistic process neural network (Xu, Li and He, 2009). Numbers in comments are its equations.

A prediction costs two small matrix products and one exponential a centre.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from stream.arrays import Float32, Float64, Integers
from stream.models.centres import Centres
from stream.models.descent import (
    best_widening,
    epochs,
    lessons,
    nearest_own,
    shares,
    spread_slopes,
    step,
    step_outputs,
    usual_miss,
    weighted_errors,
)
from stream.models.metric import Metric, Projection
from stream.models.options import PPNNSettings
from stream.state import storable

NARROWEST, WIDEST = 0.003, 2.0  # below this, float32 cannot tell 1 - z from rounding
WIDENINGS = np.geomspace(1, 8, 7)
VARIETY = 1.25  # how far a σ may be from the typical one; a very wide neuron would win everywhere
OUTPUT_MEMORY = 2000.0
FIRST_EVIDENCE = 200.0
OWN_SHARE = 0.2
LIFT = 0.3  # beside points whose mean squared norm is 1


def on_sphere(points: Float32) -> Float32:
    """Unit norm (12, 13), after appending a constant so that amplitude survives."""
    lifted = np.hstack([points, np.full((len(points), 1), LIFT, points.dtype)])
    lifted /= np.linalg.norm(lifted, axis=1, keepdims=True)
    return lifted


@storable
@dataclass(frozen=True, eq=False)
class PPNNNetwork:
    projection: Projection
    centres: Float32  # W, (neurons, axes + 1)
    sigmas: Float32
    owners: Integers
    output: Float32  # Vᵀ, (patterns, classes)

    def scores(self, features: Float32) -> Float32:
        return self._hidden(self.exponents(on_sphere(self.projection(features)))) @ self._votes

    def gradients(
        self, inputs: Float32, targets: Integers, weights: Float64
    ) -> tuple[Float32, Float32, Float32]:
        """∂E/∂V (18), ∂E/∂σ (19) and the pattern layer, for inputs on the sphere."""
        exponents = self.exponents(inputs)
        hidden = self._hidden(exponents)
        patterns = hidden @ np.eye(len(self.output), dtype=hidden.dtype)[self.owners]  # 10
        outputs = patterns @ self.output  # 11
        errors = weighted_errors(outputs, targets, weights)
        blame = hidden * (errors @ self._votes.T - (errors * outputs).sum(axis=1, keepdims=True))
        return patterns.T @ errors, -2 * (blame * exponents).sum(axis=0) / self.sigmas, patterns

    def misses(self, inputs: Float32, targets: Integers) -> Float32:
        """How far each input is from the nearest centre of its class, in that centre's σ."""
        exponents = self.exponents(inputs)
        own = exponents[np.arange(len(inputs)), nearest_own(exponents, self.owners, targets)]
        return np.sqrt(np.abs(own))

    def exponents(self, inputs: Float32) -> Float32:
        exponents: Float32 = inputs @ self.centres.T
        exponents -= 1
        exponents *= self.sigmas**-2  # 8
        return exponents

    def _hidden(self, exponents: Float32) -> Float32:
        """Each h over its class's number of centres, as in Parzen's estimate (5), as a share of the sum."""
        return shares(exponents - self._log_counts)

    @cached_property
    def _log_counts(self) -> Float32:
        return np.log(np.bincount(self.owners)[self.owners], dtype=self.sigmas.dtype)

    @cached_property
    def _votes(self) -> Float32:
        return self.output[self.owners]


@storable
@dataclass(eq=False)
class PPNNState:
    metric: Metric
    centres: Centres
    sigmas: Float32
    output: Float32
    evidence: Float64  # the weight that each pattern node has seen
    usual_miss: float | None = None  # as batch training left it

    def place(self, rows: Float32) -> Float32:
        return on_sphere(self.metric.axes(rows))

    def network(self) -> PPNNNetwork:
        centres = self.place(self.centres.rows)
        return PPNNNetwork(self.metric.projection, centres, self.sigmas, self.centres.owners, self.output)


@storable
@dataclass(eq=False)
class PPNNHead:
    settings: PPNNSettings
    seed: int
    state: PPNNState | None = None

    def fit(self, features: Float32, targets: Integers, weights: Float64, classes: int) -> None:
        rng = np.random.default_rng(self.seed)
        metric = Metric.draw(features, self.settings.axes, rng)
        rows = metric.compress(features)
        metric.add(rows, targets, weights, classes)
        centres = Centres.cluster(
            rows, targets, weights, self.settings.centres, lambda rows: on_sphere(metric.axes(rows))
        )
        placed = on_sphere(metric.axes(centres.rows))
        farthest = np.sqrt(max(2 - 2 * (placed @ placed.T).min(), 0))
        sigma = np.clip(farthest / np.sqrt(2 * len(placed)), NARROWEST, WIDEST)  # 9
        if self.settings.sigma_rate and self.settings.epochs:
            exponents = np.divide(on_sphere(metric.axes(rows)) @ placed.T - 1, sigma**2, dtype=np.float32)
            sigma *= best_widening(exponents, centres.owners, targets, weights, WIDENINGS)
        sigmas, output = np.full(len(placed), sigma, np.float32), np.eye(classes, dtype=np.float32)
        self.state = PPNNState(metric, centres, sigmas, output, np.full(classes, FIRST_EVIDENCE))
        for batch in epochs(len(rows), self.settings.epochs, rng):
            self._descend(self.state, rows[batch], targets[batch], weights[batch])
        misses = self.state.network().misses(self.state.place(rows), targets)
        self.state.usual_miss = float(usual_miss(misses))

    def learn(self, features: Float32, targets: Integers, weights: Float64, classes: int) -> None:
        state = self.state
        assert state, "fit comes first"
        if new := classes - len(state.output):
            known, state.output = state.output, np.eye(classes, dtype=np.float32)
            state.output[:-new, :-new] = known
            state.evidence = np.append(state.evidence, [FIRST_EVIDENCE] * new)
        for lesson in lessons(len(features)):
            rows, wanted, weight = state.metric.compress(features[lesson]), targets[lesson], weights[lesson]
            # Errors are taken before the rows become centres, so they are the errors of prediction.
            # A class with no centre yet cannot be predicted, and its rows say nothing about σ or V.
            self._descend(state, rows, wanted, weight * np.isin(wanted, state.centres.owners))
            state.metric.add(rows, wanted, weight, classes)
            sigmas = np.append(state.sigmas, np.full(len(rows), np.median(state.sigmas), np.float32))
            taught = Centres(rows, wanted, weight)
            state.sigmas = sigmas[
                state.centres.add(taught, self.settings.pool, self.settings.centres, state.place)
            ]

    def network(self) -> PPNNNetwork:
        assert self.state, "fit comes first"
        return self.state.network()

    def _descend(self, state: PPNNState, rows: Float32, targets: Integers, weights: Float64) -> None:
        network, inputs = state.network(), state.place(rows)
        by_output, by_sigma, patterns = network.gradients(inputs, targets, weights)
        state.output, state.evidence = step_outputs(  # 20
            state.output,
            by_output,
            self.settings.output_rate,
            state.evidence + weights @ patterns,
            OUTPUT_MEMORY,
        )
        # 21, on log σ. Few rows reach any one neuron, so all take the step of their common scale too.
        slopes = by_sigma * state.sigmas
        slopes = OWN_SHARE * slopes + slopes.sum()
        if state.usual_miss:
            slopes += spread_slopes(network.misses(inputs, targets), state.usual_miss, weights)
        sigmas = state.sigmas * np.exp(step(slopes, self.settings.sigma_rate, weights))
        typical = np.clip(np.median(sigmas), NARROWEST, WIDEST)
        state.sigmas = sigmas.clip(typical / VARIETY, typical * VARIETY)
