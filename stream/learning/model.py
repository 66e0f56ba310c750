"""Everything that a model has learnt, and how it learns more. This is what a model file holds."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import Any

import numpy as np

from stream.arrays import Float32, Float64, Integers
from stream.learning.calibration import Calibration
from stream.learning.exemplars import NOBODY, WINDOWS, Exemplars, fit_lens, owner_of
from stream.learning.sampling import balance, evenly, hold_out, thin_flood
from stream.learning.store import UNPLACED, Key, Store
from stream.models.decision import build_decision
from stream.models.head import Head
from stream.models.registry import build_head
from stream.models.settings import inputs_for
from stream.predictor import Predictor
from stream.process.space import Space, fit_space
from stream.signal.settings import SignalSettings
from stream.state import storable

LIVE_WEIGHT = 4.0  # a live label tells more about what comes next than a training window does
FAMILIAR = 8.0  # exemplars of a class from one sensor, at which its next windows count half
LONGEST_STRETCH = 2**17  # windows between two builds
BUILT_EXEMPLARS = 512
REHEARSED_ROWS, EXAMINED_ROWS = 384, 256
REHEARSAL_WORTH = 16.0
LESSON_WORTH = 0.25
REPLAYED_LESSONS = 128  # one by one; any before them are taught together
DRIFTS_KEPT = 4096
GROWTH = 2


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
    built_from: tuple[int, int] = (0, 0)  # the windows and classes that there were when the space was fitted
    counts: Float64 = field(default_factory=lambda: np.zeros(0))  # of windows, by class
    drifts: list[tuple[int, str]] = field(default_factory=list)  # the next serial, and the sensor
    calibration: Calibration = field(default_factory=Calibration)
    exemplars: Exemplars | None = None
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
        self._build(windows, targets, [key[0] for key in keys], np.arange(len(windows)))

    def teach(self, windows: Float32, labels: Sequence[Any], keys: Sequence[Key]) -> None:
        store, targets = self.store, self._number(labels)
        store.add(windows, targets, keys)
        before, classes = self.built_from
        if (
            store.added - before >= min(before * (GROWTH - 1), LONGEST_STRETCH)
            or len(self.labels) >= 2 * classes
        ):
            self._build(store.windows, np.array(store.targets), store.sensors, np.array(store.serials))
        else:
            self._learn(windows, targets, keys)

    def forget(self, keys: Iterable[Key]) -> None:
        held = len(self.store)
        self.store.remove(keys)
        if len(self.store) < held:
            self._replay()

    def rename(self, old: Any, new: Any) -> None:
        number, self._predictor = self.labels.index(old), None
        if new not in self.labels:
            self.labels[number] = new
        elif new != old:
            merged = self.labels.index(new)
            self.store.targets = [merged if target == number else target for target in self.store.targets]
            self._replay()

    def adapt_faster(self, sensor: str) -> None:
        self.drifts = [*self.drifts[-DRIFTS_KEPT:], (self.store.added, sensor)]
        if self.exemplars:
            self.exemplars, self._predictor = self.exemplars.disowned(owner_of(sensor)), None

    def predictor(self) -> Predictor | None:
        if self._predictor is None and self.head and self.exemplars:
            self._predictor = self._freeze(self.head, self.exemplars)
        return self._predictor

    def _freeze(self, head: Head, exemplars: Exemplars) -> Predictor:
        assert self.space
        classes, calibration = tuple(map(str, self.labels)), self.calibration
        decision = build_decision(self.options, classes)
        return Predictor(
            classes,
            self.space,
            head.network(),
            exemplars,
            calibration.weights(),
            calibration.limit(),
            decision,
        )

    def _learn(self, windows: Float32, targets: Integers, keys: Sequence[Key]) -> None:
        """First see what the model makes of a lesson, and then teach it."""
        assert self.space and self.head and self.exemplars
        known = len(self.counts)
        rows, stands_for = thin_flood(targets, np.array([key[1] != UNPLACED for key in keys]), self.counts)
        self.counts = np.bincount(targets, minlength=len(self.labels)) + np.pad(
            self.counts, (0, len(self.labels) - known)
        )
        features, targets = self.space.features(windows[rows]), targets[rows]
        owners = np.array([owner_of(keys[row][0]) for row in rows.tolist()])
        weights = balance(self.counts)[targets]
        if len(examined := evenly(np.flatnonzero(targets < known), EXAMINED_ROWS)):
            predictor = self._predictor or self._freeze(self.head, self.exemplars)
            terms, _, novelty, _ = predictor.weigh(features[examined], owners[examined])
            worth = np.full(len(examined), LESSON_WORTH)
            self.calibration.learn(
                terms, novelty * np.float32(predictor.limit), targets[examined], worth, weights[examined]
            )
        weights *= stands_for * (LIVE_WEIGHT if self.trained else 1)
        weights /= 1 + self.exemplars.counts(targets, owners) / FAMILIAR
        self.head.learn(features, targets, weights, len(self.labels))
        self.exemplars, self._predictor = self.exemplars.plus(features, targets, owners.tolist()), None

    def _build(self, windows: Float32, targets: Integers, sensors: Sequence[str], serials: Integers) -> None:
        """Fit a new space to these windows, and learn them all in it."""
        channels = self.signal.channels if self.signal else tuple(f"ch{n}" for n in range(windows.shape[1]))
        rate, inputs = self.signal.rate if self.signal else None, inputs_for(self.kind, self.inputs)
        self.space, features = fit_space(inputs, windows, channels, rate, self.seed, targets)
        self.built_from, self.counts = (
            (self.store.added, len(self.labels)),
            np.bincount(targets).astype(float),
        )
        weights = balance(self.counts)[targets]
        since = {sensor: serial for serial, sensor in self.drifts}
        owners = np.array(
            [
                owner_of(sensor) if serial >= since.get(sensor, self.trained) else NOBODY
                for sensor, serial in zip(sensors, serials.tolist(), strict=True)
            ]
        )
        blank = Exemplars(fit_lens(features, targets, weights, np.random.default_rng(self.seed)))
        weights *= np.where((serials >= self.trained) & (self.trained > 0), LIVE_WEIGHT, 1)
        # A small training set keeps every window apart.
        size = min(WINDOWS, -(-len(windows) // BUILT_EXEMPLARS)) if owners.max() == NOBODY else WINDOWS

        def train(rows: Any, learnt: Any) -> tuple[Head, Exemplars]:
            head = build_head(self.kind, self.options, self.seed, self.shape)
            head.fit(features[learnt], targets[learnt], weights[learnt], len(self.labels))
            return head, blank.plus(features[rows], targets[rows], owners[rows].tolist(), size)

        # A rehearsal on part of the windows shows how the model fares on ones that it has not met.
        held = hold_out(targets, sensors)
        self.calibration.strangeness = self.calibration.strangeness[:0]
        if len(examined := evenly(np.flatnonzero(held), EXAMINED_ROWS)):
            rest = np.flatnonzero(~held)
            predictor = self._freeze(*train(rest, evenly(rest, REHEARSED_ROWS, targets)))
            terms, _, novelty, _ = predictor.weigh(features[examined], owners[examined] | 1 << 60)
            worth = np.full(len(examined), min(LESSON_WORTH, REHEARSAL_WORTH / len(examined)))
            self.calibration.learn(
                terms,
                novelty * np.float32(predictor.limit),
                targets[examined],
                worth,
                balance(self.counts)[targets[examined]],
            )
        (self.head, self.exemplars), self._predictor = train(slice(None), slice(None)), None

    def _replay(self) -> None:
        """Start again, and go through the stored lessons. A class with no window left is dropped."""
        store, fresh = self.store, Model(self.kind, self.inputs, self.seed, self.options, self.signal)
        labels, keys, drifts = (
            [self.labels[target] for target in store.targets],
            store.keys,
            self.drifts[::-1],
        )
        starts = np.unique(store.lessons, return_index=True)[1].tolist()
        trained = int(np.searchsorted(store.serials, self.trained))
        for start, stop in pairwise(sorted({0, trained, *starts[-REPLAYED_LESSONS:], len(store)})):
            while drifts and drifts[-1][0] <= store.serials[start]:
                fresh.adapt_faster(drifts.pop()[1])
            learn = fresh.fit if stop <= trained else fresh.teach
            learn(store.take(np.arange(start, stop)), labels[start:stop], keys[start:stop])
        for _, sensor in drifts[::-1]:
            fresh.adapt_faster(sensor)
        vars(self).update(vars(fresh), _predictor=None)

    def _number(self, labels: Sequence[Any]) -> Integers:
        numbers = {label: number for number, label in enumerate(self.labels)}
        targets = np.array([numbers.setdefault(label, len(numbers)) for label in labels])
        self.labels = list(numbers)
        return targets
