"""Trains the cloud network: cloud transform, back-propagation, and He by the backward generator.

The paper has a rule for every combination of concepts. Here a rule is the combination that one
cluster of taught rows falls in, so the rule base holds only what data fires, within a budget.
"""

from dataclasses import dataclass

import numpy as np

from stream.arrays import Float32, Float64, Integers
from stream.models.centres import Centres
from stream.models.cloud_network import CloudRules
from stream.models.concepts import Concepts
from stream.models.descent import (
    MEMORY,
    best_widening,
    epochs,
    lessons,
    spread_slopes,
    step,
    step_outputs,
    usual_miss,
)
from stream.models.metric import Metric
from stream.models.options import CloudSettings
from stream.state import storable

FIRST_EVIDENCE = 16.0  # for a new rule's conclusion, which is its own class
SOFTNESS = 0.6  # the first Enx
WIDENINGS = np.geomspace(1 / 4, 2, 7)
FOG = 0.1  # Hex over Enx
OWN_GAIN = 10.0  # a rule uses one concept of many on an axis, so each has only a small part of the slope


@storable
@dataclass(eq=False)
class CloudState:
    metric: Metric
    centres: Centres
    concepts: Concepts
    enx: Float32
    output: Float32
    evidence: Float64  # the weight that each rule has seen
    steps: int = 0
    usual_miss: Float64 | None = None  # on each axis, as batch training left it

    def network(self) -> CloudRules:
        concepts = self.concepts
        rules = concepts.nearest(self.metric.axes(self.centres.rows))
        return CloudRules(
            self.metric.projection,
            concepts.ex,
            concepts.en,
            concepts.he,
            rules,
            self.enx,
            FOG * self.enx,
            self.output,
        )


@storable
@dataclass(eq=False)
class CloudHead:
    settings: CloudSettings
    seed: int
    state: CloudState | None = None

    def fit(self, features: Float32, targets: Integers, weights: Float64, classes: int) -> None:
        settings, rng = self.settings, np.random.default_rng(self.seed)
        # Few enough features are the inputs themselves, as in the paper.
        metric = Metric.draw(features, settings.axes if features.shape[1] > settings.axes else 0, rng)
        rows = metric.compress(features)
        metric.add(rows, targets, weights, classes)
        inputs, axes = metric.axes(rows), metric.axes.matrix
        variances = ((metric.within + 0.01 * metric.covariance()) @ axes * axes).sum(axis=0)
        spreads = np.sqrt(variances + 1e-3 * (variances.mean() or 1))
        concepts = Concepts.transform(inputs, weights, spreads, settings.concepts)
        centres = Centres.cluster(rows, targets, weights, settings.rules, metric.axes)
        count = len(centres.owners)
        enx = np.full((count, len(spreads)), SOFTNESS, np.float32)
        output = np.eye(classes, dtype=np.float32)[centres.owners]
        state = self.state = CloudState(
            metric, centres, concepts, enx, output, np.full(count, FIRST_EVIDENCE)
        )
        if settings.concept_rate and settings.epochs:
            network = state.network()
            exponents = network.exponents(network.memberships(inputs))
            state.enx = enx * np.float32(
                best_widening(exponents, centres.owners, targets, weights, WIDENINGS)
            )
        for batch in epochs(len(rows), settings.epochs, rng):
            self._descend(state, rows[batch], targets[batch], weights[batch])
        state.usual_miss = usual_miss(state.network().misses(inputs, centres.owners, targets))

    def learn(self, features: Float32, targets: Integers, weights: Float64, classes: int) -> None:
        state = self.state
        assert state, "fit comes first"
        state.output = np.pad(state.output, ((0, 0), (0, classes - state.output.shape[1])))
        for lesson in lessons(len(features)):
            rows, wanted, weight = state.metric.compress(features[lesson]), targets[lesson], weights[lesson]
            # A class with no rule yet cannot be predicted, so its errors would only mislead.
            self._descend(state, rows, wanted, weight * np.isin(wanted, state.centres.owners))
            state.metric.add(rows, wanted, weight, classes)
            state.concepts.cover(state.metric.axes(rows))
            taught = Centres(rows, wanted, weight)
            kept = state.centres.add(taught, self.settings.pool, self.settings.rules, state.metric.axes)
            state.enx = np.vstack([state.enx, np.tile(state.enx.mean(axis=0), (len(rows), 1))])[kept]
            state.output = np.vstack([state.output, np.eye(classes, dtype=np.float32)[wanted]])[kept]
            state.evidence = np.append(state.evidence, np.full(len(rows), FIRST_EVIDENCE))[kept]

    def network(self) -> CloudRules:
        assert self.state, "fit comes first"
        return self.state.network()

    def _descend(self, state: CloudState, rows: Float32, targets: Integers, weights: Float64) -> None:
        state.steps += 1
        inputs, concepts, rate = state.metric.axes(rows), state.concepts, self.settings.concept_rate
        network = state.network()
        slopes = network.drawn(np.random.default_rng([self.seed, state.steps])).gradients(
            inputs, targets, weights
        )
        state.output, state.evidence = step_outputs(
            state.output,
            slopes.output,
            self.settings.output_rate,
            state.evidence + weights @ slopes.firing,
            MEMORY,
        )
        # Widths move by their logarithm, and every En also takes the step of their common scale.
        en, by_log_en = concepts.en, slopes.en * concepts.en
        concepts.ex = concepts.ex + en * step(OWN_GAIN * slopes.ex * en, rate, weights)
        by_log_en = OWN_GAIN * by_log_en + by_log_en.sum()
        if state.usual_miss is not None:
            misses = network.misses(inputs, state.centres.owners, targets)
            by_log_en += spread_slopes(misses, state.usual_miss, weights)[:, None]
        concepts.resize(en * np.exp(step(by_log_en, rate, weights)))
        enx = state.enx * np.exp(step(OWN_GAIN * slopes.enx * state.enx, rate, weights))
        state.enx = enx.clip(SOFTNESS / 4, SOFTNESS * 4)
        concepts.observe(inputs, weights)
