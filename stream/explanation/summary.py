"""A small description of a model of any kind, for `sigstream explain` and the dashboard."""

from dataclasses import asdict
from typing import Any

import numpy as np

from stream.classifier import WindowClassifier
from stream.explanation.rules import concept_levels, read_rules
from stream.explanation.taught import Taught
from stream.models.cloud_network import CloudRules
from stream.models.fa_rvfl import FANetwork
from stream.models.fuzzy_units import SETS
from stream.models.head import Network
from stream.models.ppnn import PPNNNetwork
from stream.models.process_net import ProcessNetwork
from stream.models.rvfl import RVFLNetwork

MARKS = 3  # features named for each class


def summarise(classifier: WindowClassifier, rules: int = 3, windows: int | None = 256) -> dict[str, Any]:
    """Plain values, ready for JSON. Every key is there for every kind, and empty if it does not apply.

    It lists up to `rules` for each class, measured on about `windows` of the taught ones, or on all.
    """
    kind = "rvfl" if classifier.kind == "default" else classifier.kind
    summary: dict[str, Any] = {"kind": kind, "classes": [], "sizes": {}}
    summary |= {"profiles": [], "rules": [], "sigmas": [], "axes": []}
    model, predictor = classifier.model_, classifier.predictor()
    if not model or not predictor:
        return summary
    taught, network = Taught.sample(model, windows), predictor.network
    summary["classes"] = sorted(taught.classes)
    summary["sizes"] = {
        "stored windows": len(model.store),
        "features": len(taught.columns),
        **_sizes(network),
    }
    summary["profiles"] = _profiles(taught)
    if book := read_rules(network, taught):
        summary["rules"] = [asdict(rule) for rule in book.strongest(rules)]
    if isinstance(network, PPNNNetwork):
        summary["sigmas"] = _sigmas(network, taught.classes)
    if isinstance(network, CloudRules):
        summary["axes"] = _axes(network, taught)
    return summary


def _sizes(network: Network) -> dict[str, int]:
    match network:
        case RVFLNetwork():
            return {"nodes": len(network.layer.biases)}
        case FANetwork():
            layers = network.layers
            return {"nodes": len(layers.enhancement.biases), "fuzzy units": len(layers.units.ignored)}
        case PPNNNetwork():
            return {"centres": len(network.centres)}
        case CloudRules():
            return {"axes": len(network.ex), "rules": len(network.rules)}
        case ProcessNetwork():
            return {
                "filters": len(network.layers.filters.weights),
                "neurons": len(network.layers.neurons.weights),
            }
    return {}


def _profiles(taught: Taught) -> list[dict[str, str]]:
    """The features in which each class stands farthest from the others, no two on the same channels."""
    if len(taught.classes) < 2:
        return []
    means = taught.class_means(taught.features)
    variances = taught.class_means(np.square(taught.features - means[taught.targets]).astype(np.float32))
    effects = (means - means.mean(axis=0)) / np.sqrt(variances + taught.features.var(axis=0) + 1e-12)
    profiles = []
    for label, effect in zip(taught.classes, effects, strict=True):
        marks: dict[tuple[str, ...], str] = {}
        for at in np.argsort(-np.abs(effect))[: 16 * MARKS].tolist():
            column = taught.columns[at]
            marks.setdefault(column.channels, f"{'high' if effect[at] > 0 else 'low'} {column.name}")
        profiles.append({"label": label, "text": "; ".join(list(marks.values())[:MARKS])})
    return sorted(profiles, key=lambda profile: profile["label"])


def _sigmas(network: PPNNNetwork, classes: list[str]) -> list[dict[str, Any]]:
    rows = []
    for label in sorted(classes):
        if len(own := network.sigmas[network.owners == classes.index(label)]):
            low, typical, high = np.quantile(own, [0, 0.5, 1]).tolist()
            rows.append({"label": label, "centres": len(own), "low": low, "typical": typical, "high": high})
    return rows


def _axes(network: CloudRules, taught: Taught) -> list[dict[str, Any]]:
    """Each axis with the concepts that some rule asks for, from low to high."""
    levels, axes = concept_levels(network, taught).tolist(), []
    ex, en, he = (
        np.round(values.astype(np.float64), 5).tolist() for values in (network.ex, network.en, network.he)
    )
    for axis, (feature, correlation) in enumerate(taught.likenesses(network.projection(taught.features))):
        concepts = [
            {"name": SETS[levels[axis][at]], "ex": ex[axis][at], "en": en[axis][at], "he": he[axis][at]}
            for at in sorted(set(network.rules[:, axis].tolist()), key=ex[axis].__getitem__)
        ]
        meaning = f"{'rises' if correlation >= 0 else 'falls'} with {feature} (r = {correlation:.2f})"
        axes.append({"name": f"axis {axis + 1}", "meaning": meaning, "concepts": concepts})
    return axes
