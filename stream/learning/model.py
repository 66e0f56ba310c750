"""Everything that a model has learnt, and how it learns more. This is what a model file holds."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from stream.arrays import Float32, Float64, Integers
from stream.learning.store import Key, Store
from stream.models.decision import build_decision
from stream.models.head import Head
from stream.models.registry import build_head
from stream.models.settings import inputs_for
from stream.predictor import Predictor
from stream.process.space import Space, fit_space
from stream.signal.settings import SignalSettings
from stream.state import storable

LIVE_WEIGHT = 4.0  # a live label tells more about what comes next than a training window does
RARE_COUNT = 8  # a class with fewer windows gets no further weight


@storable
@dataclass(eq=False)
class Model:
    kind: str
    inputs: tuple[str, ...]
    seed: int
    options: dict[str, Any]
    signal: SignalSettings | None
    labels: list[Any] = field(default_factory=list)  # by class number
    store: Store = field(default_factory=Store)
    trained: int = 0  # windows with an earlier serial came from `fit`, and later ones are live
    built_from: int = 0  # the windows that the space was fitted to
    counts: Float64 = field(default_factory=lambda: np.zeros(0))
    hurried: dict[str, int] = field(default_factory=dict)  # windows that still count double, by sensor
    space: Space | None = None
    head: Head | None = None
    _predictor: Predictor | None = field(default=None, init=False, repr=False)

    @property
    def shape(self) -> tuple[int, int] | None:
        """A window's channels and samples, once they are known."""
        source = self.signal or self.space
        return (len(source.channels), source.window) if source else None

    def attach(self, signal: SignalSettings) -> None:
        """Join a pipeline, which names channels and classes in text."""
        self.signal, self.labels, self._predictor = signal, [str(label) for label in self.labels], None
        if self.space:
            self.space = replace(self.space, channels=signal.channels, rate=signal.rate)

    def fit(self, windows: Float32, labels: Sequence[Any], keys: Sequence[Key]) -> None:
        targets = self._number(labels)
        self.store.add(windows, targets, keys)
        self.trained = self.store.added
        self._build(windows, targets, np.ones(len(windows)))

    def teach(self, windows: Float32, labels: Sequence[Any], keys: Sequence[Key]) -> None:
        targets = self._number(labels)
        self.store.add(windows, targets, keys)
        if self.space is None or self.head is None or len(self.store) >= 2 * self.built_from:
            self.rebuild()
            return
        weights = self._balance(targets) * (LIVE_WEIGHT if self.trained else 1)
        for row, (sensor, _, _) in enumerate(keys):
            if self.hurried.get(sensor):
                self.hurried[sensor] -= 1
                weights[row] *= 2
        self.head.learn(self.space.features(windows), targets, weights, len(self.labels))
        self._predictor = None

    def rename(self, old: Any, new: Any) -> None:
        number, self._predictor = self.labels.index(old), None
        if new not in self.labels:
            self.labels[number] = new
        elif new != old:
            merged = self.labels.index(new)
            self.store.targets = [merged if target == number else target for target in self.store.targets]
            self.rebuild()

    def adapt_faster(self, sensor: str) -> None:
        self.hurried[sensor] = 64

    def rebuild(self) -> None:
        """Learn everything again from the store. A class with no window left is dropped."""
        present, targets = np.unique(np.array(self.store.targets, np.int64), return_inverse=True)
        self.labels, self.store.targets = [self.labels[number] for number in present], targets.tolist()
        self.space = self.head = self._predictor = None
        if len(targets):
            live = np.array(self.store.serials) >= self.trained
            self._build(self.store.windows, targets, np.where(live & (self.trained > 0), LIVE_WEIGHT, 1.0))

    def predictor(self) -> Predictor | None:
        if self._predictor is None and self.space and self.head:
            classes = tuple(map(str, self.labels))
            decision = build_decision(self.options, classes)
            self._predictor = Predictor(classes, self.space, self.head.network(), decision)
        return self._predictor

    def _build(self, windows: Float32, targets: Integers, emphasis: Float64) -> None:
        channels = self.signal.channels if self.signal else tuple(f"ch{n}" for n in range(windows.shape[1]))
        rate = self.signal.rate if self.signal else None
        self.space, features = fit_space(
            inputs_for(self.kind, self.inputs), windows, channels, rate, self.seed, targets
        )
        self.built_from, self.counts = len(windows), np.zeros(0)
        self.head = build_head(self.kind, self.options, self.seed, self.shape)
        self.head.fit(features, targets, self._balance(targets) * emphasis, len(self.labels))

    def _number(self, labels: Sequence[Any]) -> Integers:
        numbers = {label: number for number, label in enumerate(self.labels)}
        targets = np.array([numbers.setdefault(label, len(numbers)) for label in labels])
        self.labels = list(numbers)
        return targets

    def _balance(self, targets: Integers) -> Float64:
        counts = np.bincount(targets, minlength=len(self.labels)).astype(np.float64)
        counts[: len(self.counts)] += self.counts
        self.counts = counts
        weights: Float64 = counts.mean() / np.maximum(counts[targets], min(RARE_COUNT, counts.mean()))
        return weights
