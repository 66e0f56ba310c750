"""Runs a head as a river classifier.

A head learns in lessons, on a space and a first fit that it cannot change afterwards. So rows wait
until there are enough for a lesson, and each class keeps its latest ones. The head is fitted to those
afresh whenever they have trebled, or when many of them have features that its space lacks.
"""

from collections import deque
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from river import base

from stream import limits
from stream.arrays import Float32, Float64, Integers
from stream.errors import InputError
from stream.learning.calibration import Belief
from stream.models.head import Head, Network
from stream.models.rows import Row, RowSpace, check_row
from stream.threads import one_thread

KEPT_ROWS = 1024  # of each class


class _Example(NamedTuple):
    row: Row
    target: int
    weight: float


class RowClassifier(base.Classifier):
    def __init__(self, head: Head, grace_period: int, seed: int) -> None:
        if grace_period < 1:
            raise InputError(f"grace_period must be 1 or more, not {grace_period}.")
        self.grace_period, self.seed = grace_period, seed
        self._head = head
        self._numbers: dict[Any, int] = {}
        self._kept: list[deque[_Example]] = []
        self._counts: list[int] = []
        self._waiting: list[_Example] = []
        self._fitted_to = self._strangers = 0
        self._space: RowSpace | None = None
        self._network: Network | None = None
        self._sharpness = Belief.of((4.0,), (3.0,))  # of the softmax that turns scores into probabilities

    @property
    def _multiclass(self) -> bool:
        return True

    def learn_one(self, x: dict[Any, Any], y: Any, w: float = 1.0) -> None:
        row, is_new = check_row(x), y not in self._numbers
        if not 0 <= w <= 1e9:
            raise InputError(f"The weight w must be from 0 to 1e9, not {w}.")
        if not w:
            return
        if is_new:
            self._add_class(y)
        example = _Example(row, self._numbers[y], w)
        self._kept[example.target].append(example)
        self._counts[example.target] += 1
        self._waiting.append(example)
        self._strangers += not (self._space and row.keys() <= self._space.names.keys())
        # While there are few rows, each one matters too much to wait.
        if is_new or len(self._waiting) >= min(self.grace_period, self._fitted_to // 2):
            self._study()

    def predict_proba_one(self, x: dict[Any, Any], **kwargs: Any) -> dict[Any, float]:
        if not self._space or not self._network:
            return {}
        scores = self._network.scores(self._space.features([check_row(x)]))[0].astype(np.float64)
        odds = np.exp(max(self._sharpness.mean[0], 1) * (scores - scores.max()))
        return dict(zip(self._numbers, (odds / odds.sum()).tolist(), strict=True))

    def _add_class(self, label: Any) -> None:
        if len(self._numbers) == limits.CLASSES:
            raise InputError(f"{label!r} is one class more than the limit of {limits.CLASSES:,}. Merge some.")
        self._numbers[label] = len(self._numbers)
        self._kept.append(deque(maxlen=KEPT_ROWS))
        self._counts.append(0)

    @one_thread
    def _study(self) -> None:
        held, classes = sum(map(len, self._kept)), len(self._kept)
        if self._space and self._network:
            features, targets, weights = _arrays(self._space, self._waiting)
            scores = self._network.scores(features)
            if (known := targets < scores.shape[1]).any():
                self._sharpness.learn(scores[known, :, None], targets[known], np.ones(known.sum()))
        if self._space and held < 3 * self._fitted_to and self._strangers <= held // 4:
            self._head.learn(features, targets, weights, classes)
        else:
            examples = [example for kept in self._kept for example in kept]
            self._space = RowSpace.fit([example.row for example in examples])
            features, targets, weights = _arrays(self._space, examples)
            # Rows that have been dropped still count towards how common their class is.
            commonness = np.array(self._counts) / np.bincount(targets) * held / sum(self._counts)
            self._head.fit(features, targets, weights * commonness[targets], classes)
            self._fitted_to, self._strangers = held, 0
        self._waiting, self._network = [], self._head.network()


def _arrays(space: RowSpace, examples: Iterable[_Example]) -> tuple[Float32, Integers, Float64]:
    rows, targets, weights = zip(*examples, strict=True)
    return space.features(rows), np.array(targets), np.array(weights, np.float64)
