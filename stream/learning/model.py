"""Everything that a model has learnt, and how it learns more. This is what a model file holds.

A model is a function of its lessons, in order. Each lesson is first predicted, which calibrates,
and then taught to the head and the exemplars. Whenever the windows or the classes have doubled,
all is built again in a new space. To forget is to go through the remaining lessons again.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import Any

import numpy as np
from numba.core.errors import TypingError

from stream.arrays import Booleans, Float32, Float64, Integers
from stream.learning.calibration import Calibration
from stream.learning.exemplars import NOBODY, STRANGER, Exemplars, exemplar_size, owner_of
from stream.learning.lens import fit_lens
from stream.learning.sampling import balance, evenly, hold_out, thin_flood
from stream.learning.store import MAX_WINDOWS, UNPLACED, Key, Store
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
LONGEST_STRETCH = 2**17  # windows between two builds, once the store has been full
REHEARSED_ROWS, EXAMINED_ROWS = 256, 256
REPLAYED_LESSONS = 128  # one by one; any before them are taught together
DRIFTS_KEPT = 4096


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
    next_build: tuple[int, int] = (0, 0)  # is due at this many windows, or classes
    counts: Float64 = field(default_factory=lambda: np.zeros(0))  # of windows, by class
    drifts: list[tuple[int, str]] = field(default_factory=list)  # the next window's serial, and the sensor
    calibration: Calibration = field(default_factory=Calibration)
    exemplars: Exemplars | None = None
    space: Space | None = None
    head: Head | None = None
    _predictor: Predictor | None = field(default=None, init=False, repr=False)

    def __post_init__(self) -> None:
        """A model from a file must prove that its parts fit, by making a prediction."""
        if set(self.store.targets) != set(range(len(self.labels))) or len(self.counts) != len(self.labels):
            raise ValueError("its classes do not match its windows")
        if self.labels:
            predictor = self.predictor()
            assert predictor
            try:
                verdicts = predictor.judge_windows(self.store.blocks[0][:1], "")
            except TypingError:
                raise ValueError("an array has the wrong number of axes") from None
            if not np.isfinite(verdicts.probabilities).all():
                raise ValueError("its weights are not finite")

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
        """The first lesson, as training."""
        targets = self._number(labels)
        self.store.add(windows, targets, keys)
        self.trained = self.store.added
        self._build(windows, targets, [key[0] for key in keys], np.arange(len(windows)))

    def teach(self, windows: Float32, labels: Sequence[Any], keys: Sequence[Key]) -> None:
        store, targets = self.store, self._number(labels)
        store.add(windows, targets, keys)
        if store.added >= self.next_build[0] or len(self.labels) >= self.next_build[1]:
            self._build(store.windows, np.array(store.targets), store.sensors, np.array(store.serials))
        else:
            self._learn(windows, targets, keys)

    def forget(self, keys: Iterable[Key]) -> None:
        held = len(self.store)
        self.store.remove(keys)
        if len(self.store) < held:
            self._replay()

    def rename(self, old: Any, new: Any) -> None:
        merging = new != old and new in self.labels
        self.labels[self.labels.index(old)], self._predictor = new, None
        if merging:
            self._replay()

    def adapt_faster(self, sensor: str) -> None:
        """The sensor starts afresh: it owns no exemplar, so its next windows count in full."""
        self.drifts = [*self.drifts[-DRIFTS_KEPT:], (self.store.added, sensor)]
        if self.exemplars:
            self.exemplars, self._predictor = self.exemplars.disowned(owner_of(sensor)), None

    def predictor(self) -> Predictor | None:
        if self._predictor is None and self.labels:
            assert self.space and self.head and self.exemplars
            classes, calibration = tuple(map(str, self.labels)), self.calibration
            parts = self.space, self.head.network(), self.exemplars, calibration.weights, calibration.limit
            self._predictor = Predictor(classes, *parts, build_decision(self.options, classes))
        return self._predictor

    def _learn(self, windows: Float32, targets: Integers, keys: Sequence[Key]) -> None:
        assert self.space and self.head and self.exemplars
        known, before = len(self.counts), np.pad(self.counts, (0, len(self.labels) - len(self.counts)))
        self.counts = before + np.bincount(targets, minlength=len(before))
        rows, stands_for = thin_flood(targets, np.array([key[1] != UNPLACED for key in keys]), before)
        features, targets = self.space.features(windows[rows]), targets[rows]
        owners = np.array([owner_of(keys[row][0]) for row in rows.tolist()])
        self._examine(features, targets, owners, targets < known)
        weights = balance(self.counts)[targets] * stands_for * (LIVE_WEIGHT if self.trained else 1)
        weights /= 1 + self.exemplars.counts(targets, owners) / FAMILIAR
        self.head.learn(features, targets, weights, len(self.labels))
        self.exemplars, self._predictor = self.exemplars.plus(features, targets, owners), None

    def _examine(self, features: Float32, targets: Integers, owners: Integers, unseen: Booleans) -> None:
        """Calibrate on rows that the model has not met."""
        if len(rows := evenly(np.flatnonzero(unseen), targets, EXAMINED_ROWS)):
            predictor = self.predictor()
            assert predictor
            terms, _, novelty, _ = predictor.weigh(features[rows], owners[rows])
            strangeness = novelty * np.float32(predictor.limit)
            self.calibration.learn(terms, strangeness, targets[rows], owners[rows], balance(self.counts))

    def _build(self, windows: Float32, targets: Integers, sensors: Sequence[str], serials: Integers) -> None:
        """Fit a new space to these windows, and learn them all in it."""
        channels = self.signal.channels if self.signal else tuple(f"ch{n}" for n in range(windows.shape[1]))
        rate, inputs = self.signal.rate if self.signal else None, inputs_for(self.kind, self.inputs)
        self.space, features = fit_space(inputs, windows, channels, rate, self.seed, targets)
        added, classes = self.store.added, len(self.labels)
        self.next_build = added + (added if added < MAX_WINDOWS else LONGEST_STRETCH), 2 * classes
        self.counts, owners = np.bincount(targets).astype(np.float64), self._owners(sensors, serials)
        weights, held = balance(self.counts)[targets], hold_out(targets, sensors)
        rest, size = np.flatnonzero(~held), exemplar_size(owners)
        blank = Exemplars(fit_lens(features, targets, weights, rest, np.random.default_rng(self.seed)))
        weights *= np.where((serials >= self.trained) & (self.trained > 0), LIVE_WEIGHT, 1)

        def train(remembered: Integers | slice, learnt: Integers | slice) -> None:
            self.head, self._predictor = build_head(self.kind, self.options, self.seed, self.shape), None
            self.head.fit(features[learnt], targets[learnt], weights[learnt], classes)
            self.exemplars = blank.plus(features[remembered], targets[remembered], owners[remembered], size)

        self.calibration.change_space()
        if held.any():  # a rehearsal on part of the windows shows how the model fares on others
            train(rest, evenly(rest, targets, REHEARSED_ROWS))
            self._examine(features, targets, np.where(owners == NOBODY, STRANGER, owners), held)
            self.calibration.rehearsed = len(self.calibration.strangeness)
        train(slice(None), slice(None))

    def _owners(self, sensors: Sequence[str], serials: Integers) -> Integers:
        since = {sensor: serial for serial, sensor in self.drifts}
        live = serials >= [since.get(sensor, self.trained) for sensor in sensors]
        return np.where(live, [*map(owner_of, sensors)], NOBODY)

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
