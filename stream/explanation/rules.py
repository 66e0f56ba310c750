"""The rules of a cloud network or an FA-RVFL, in words.

Both state their rules over mixtures of features. Each mixture is spoken of as the feature that it
follows most closely, with its own name in brackets.
"""

from dataclasses import dataclass

import numpy as np

from stream.arrays import Float32, Integers
from stream.explanation.taught import Taught
from stream.models.cloud_network import CloudRules
from stream.models.fa_rvfl import FANetwork
from stream.models.fuzzy_units import SETS
from stream.models.head import Network

CLOUD_CONDITIONS = 3  # a cloud rule has one on every axis, and these are the farthest from the usual
LEVEL_BOUNDS = (-1.3, -0.4, 0.4, 1.3)  # between the five SETS, in standard deviations


@dataclass(frozen=True)
class Rule:
    label: str
    text: str
    support: float  # its mean firing on the taught windows of its class
    certainty: float  # that, over the sum of the same for every class


@dataclass(frozen=True, eq=False)
class RuleBook:
    """Rules that read the same and conclude the same are one entry."""

    network: CloudRules | FANetwork
    rules: list[Rule]
    entries: Integers  # for each of the network's own rules, its place in `rules`

    def firing(self, features: Float32) -> Float32:
        """(rows, rules)"""
        return _gather(self.network.firing(features), self.entries)

    def strongest(self, each: int) -> list[Rule]:
        """Up to `each` rules a class, leaving out those that its windows hardly fire."""
        found: dict[str, list[Rule]] = {}
        for rule in sorted(self.rules, key=lambda rule: (rule.label, -rule.support * rule.certainty)):
            if rule.support >= 0.005:
                found.setdefault(rule.label, []).append(rule)
        return [rule for rules in found.values() for rule in rules[:each]]


def read_rules(network: Network, taught: Taught) -> RuleBook | None:
    """None for a kind that has no rules."""
    if isinstance(network, CloudRules):
        texts, firing = _cloud_texts(network, taught), network.firing(taught.features)
        conclusions = network.output.argmax(axis=1)
    elif isinstance(network, FANetwork) and len(network.layers.units.ignored):
        texts, firing = _unit_texts(network, taught), network.firing(taught.features)
        conclusions = taught.class_means(firing).argmax(axis=0)
    else:
        return None
    places: dict[tuple[int, str], int] = {}
    entries = np.array(
        [places.setdefault(key, len(places)) for key in zip(conclusions.tolist(), texts, strict=True)]
    )
    means = taught.class_means(_gather(firing, entries)).T
    rules = [
        Rule(taught.classes[target], text, float(mean[target]), float(mean[target] / (mean.sum() + 1e-30)))
        for (target, text), mean in zip(places, means, strict=True)
    ]
    return RuleBook(network, rules, entries)


def concept_levels(network: CloudRules, taught: Taught) -> Integers:
    """Which of the SETS each concept is, (axes, concepts), among the taught windows on its axis."""
    inputs = network.projection(taught.features)
    deviations = (network.ex - inputs.mean(axis=0)[:, None]) / (inputs.std(axis=0)[:, None] + 1e-12)
    levels: Integers = np.digitize(deviations, LEVEL_BOUNDS)
    return levels


def _cloud_texts(network: CloudRules, taught: Taught) -> list[str]:
    inputs, axes = network.projection(taught.features), np.arange(len(network.ex))
    likenesses, levels = taught.likenesses(inputs), concept_levels(network, taught)[axes, network.rules]
    offsets = np.abs(network.ex[axes, network.rules] - inputs.mean(axis=0))
    stated = np.sort(np.argsort(-offsets, axis=1)[:, :CLOUD_CONDITIONS])
    return [
        " AND ".join(_condition(f"axis {axis + 1}", likenesses[axis], [level[axis]]) for axis in chosen)
        for level, chosen in zip(levels.tolist(), stated.tolist(), strict=True)
    ]


def _unit_texts(network: FANetwork, taught: Taught) -> list[str]:
    units, likenesses = network.layers.units, taught.likenesses(network.layers.mapping(taught.features))
    return [
        " AND ".join(
            _condition(f"z{used + 1}", likenesses[used], np.flatnonzero(active[used]).tolist())
            for used in np.flatnonzero(~ignored)
        )
        for ignored, active in zip(units.ignored, units.active, strict=True)
    ]


def _condition(mixture: str, likeness: tuple[str, float], levels: list[int]) -> str:
    feature, correlation = likeness
    levels = sorted(level if correlation >= 0 else len(SETS) - 1 - level for level in levels)
    if len(left_out := set(range(len(SETS))) - set(levels)) == 1:
        return f"{feature} [{mixture}] is not {SETS[left_out.pop()]}"
    if len(levels) > 2 and levels[-1] - levels[0] == len(levels) - 1:
        return f"{feature} [{mixture}] is {SETS[levels[0]]} to {SETS[levels[-1]]}"
    return f"{feature} [{mixture}] is {' or '.join(SETS[level] for level in levels)}"


def _gather(firing: Float32, entries: Integers) -> Float32:
    """The fuzzy OR, as a bounded sum, of the rules that share an entry."""
    order = np.argsort(entries, kind="stable")
    firsts = np.searchsorted(entries[order], np.unique(entries))
    return np.minimum(np.add.reduceat(firing[:, order], firsts, axis=1), 1)
