"""Why one window got its class: the channels, time scales, rules and taught windows behind it.

Shares are Shapley values, so they mean the same for every kind of model. A taught window of another
class is turned into this one, a group of features at a time and in many orders. Each group is credited
with the rise in the chosen class's lead that its turn brings.
"""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import asdict
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from stream.arrays import Float32, Float64, Integers
from stream.classifier import WindowClassifier
from stream.explanation.rules import read_rules
from stream.explanation.taught import Taught
from stream.learning.checks import check_windows
from stream.learning.exemplars import owner_of
from stream.process.bank_names import Feature

WORK = 2**24  # feature values scored, which sets the number of orders
FEWEST_ORDERS, MOST_ORDERS = 2, 64
STEP_VALUES = 2**20  # scored at a time
LISTED = 5


def explain(classifier: WindowClassifier, window: ArrayLike, sensor: str | None = None) -> dict[str, Any]:
    """Plain values, ready for JSON, about one window of shape (channels, samples).

    The shares of the channels sum to 1, and so do those of the time scales. A negative one spoke
    against the chosen class.
    """
    batch = np.expand_dims(window, 0)
    label = str(classifier.predict(batch, sensor)[0])
    model, predictor = classifier.model_, classifier.predictor()
    assert model and predictor
    windows, network = check_windows(batch, model.shape), predictor.network
    verdict, features = predictor.judge_windows(windows, sensor or ""), predictor.space.features(windows)
    taught, chosen = Taught.sample(model), predictor.classes.index(label)

    unit = "Hz" if predictor.space.rate else "cycles a sample"
    places: dict[tuple[tuple[str, ...], str], int] = {}
    groups = [
        places.setdefault((column.channels, _octave(column, unit)), len(places)) for column in taught.columns
    ]
    others = taught.features[taught.targets != chosen]

    def lead(rows: Float32) -> Float32:
        logits = predictor.weigh(rows, np.full(len(rows), owner_of(sensor or "")))[1]
        leads: Float32 = logits[:, chosen] - logits.mean(axis=1)
        return leads

    credits = shapley(lead, features[0], others, np.array(groups))
    channels, scales = defaultdict[str, float](float), defaultdict[str, float](float)
    for (names, octave), credit in zip(places, credits.tolist(), strict=True):
        scales[octave] += credit
        for name in names:
            channels[name] += credit / len(names)

    rules = []
    if book := read_rules(network, taught):
        firing = book.firing(features)[0]
        strongest = [at for at in np.argsort(-firing)[:LISTED].tolist() if firing[at] >= 0.05]
        rules = [asdict(book.rules[at]) | {"firing": float(firing[at])} for at in strongest]
    return {
        "label": label,
        "probabilities": dict(zip(predictor.classes, verdict.probabilities[0].tolist(), strict=True)),
        "novelty": float(verdict.novelty[0]),
        "channels": _shares(channels),
        "time_scales": _shares(scales),
        "rules": rules,
        "examples": _nearest(taught, features[0], model.store.keys),
    }


def _octave(feature: Feature, unit: str) -> str:
    if not feature.scale:
        return "level and shape"
    low = 2.0 ** np.floor(-np.log2(feature.scale) + 1e-9)
    return f"{low:.4g} to {2 * low:.4g} {unit}"


def shapley(score: Callable[[Float32], Float32], row: Float32, others: Float32, groups: Integers) -> Float64:
    rng, count = np.random.default_rng(0), groups.max() + 1
    credits = np.zeros(count)
    for _ in range(np.clip(WORK // (2 * count * len(row)), FEWEST_ORDERS, MOST_ORDERS) if len(others) else 0):
        start, order = rng.choice(others), rng.permutation(count)
        for turns in (order, count - 1 - order):  # an order and its reverse cancel much of each other's noise
            blocks = np.array_split(np.arange(count + 1), 1 + count * len(row) // STEP_VALUES)
            scores = [
                score(np.where(turns[groups] < steps[:, None], row, start)) for steps in blocks if len(steps)
            ]
            credits += np.diff(np.concatenate(scores))[turns]
    return credits


def _shares(credits: dict[str, float]) -> list[dict[str, Any]]:
    """Empty if the window scores no higher than those of other classes, which leaves nothing to share."""
    total = sum(credits.values())
    names = sorted(credits, key=credits.__getitem__, reverse=True) if total > 1e-6 else []
    return [{"name": name, "share": credits[name] / total} for name in names]


def _nearest(taught: Taught, row: Float32, keys: list[tuple[str, int, int]]) -> list[dict[str, Any]]:
    distances = np.linalg.norm(taught.features - row, axis=1)
    examples = []
    for at in np.argsort(distances, kind="stable")[:LISTED].tolist():
        sensor, segment, index = keys[taught.rows[at]]
        label, distance = taught.classes[taught.targets[at]], float(distances[at])
        examples.append(
            {
                "label": label,
                "distance": distance,
                "sensor": sensor,
                "segment": segment,
                "index": index,
                "start": None,
            }
        )
    return examples
