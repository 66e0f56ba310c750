"""A model's taught windows in its own feature space. Every explanation is measured on them."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from stream.arrays import Float32, Float64, Integers
from stream.learning.model import Model
from stream.learning.store import ranks_within
from stream.process.bank_names import Feature
from stream.process.space import Space

VALUES_A_WINDOW = 4096  # larger windows cost more, so a sample holds fewer of them


@dataclass(frozen=True, eq=False)
class Taught:
    classes: list[str]
    columns: list[Feature]
    rows: Integers  # in the model's store
    features: Float32
    targets: Integers

    @classmethod
    def sample(cls, model: Model, most: int | None = None) -> "Taught":
        """All, or about `most` that are shared evenly among the classes and spread over each one's past."""
        assert model.space, "the model has learnt nothing"
        targets, values = np.array(model.store.targets), len(model.space.channels) * model.space.window
        each = len(targets)
        if most:
            each = max(2, most * VALUES_A_WINDOW // max(values, VALUES_A_WINDOW) // len(model.labels))
        strides = -(-np.bincount(targets) // each)
        rows = np.flatnonzero(ranks_within(targets, np.arange(len(targets))) % strides[targets] == 0)
        features = model.space.features(model.store.take(rows))
        return cls(list(map(str, model.labels)), _columns(model.space), rows, features, targets[rows])

    def class_means(self, values: Float32) -> Float64:
        """(classes, columns), from one row of `values` for each window."""
        members = self.targets == np.arange(len(self.classes))[:, None]
        means: Float64 = (members / np.maximum(members.sum(axis=1, keepdims=True), 1)) @ values
        return means

    def likenesses(self, values: Float32) -> list[tuple[str, float]]:
        """For each column of `values`, the feature that it follows most closely, and their correlation."""
        correlations = _unit(values).T @ _unit(self.features)
        best = np.abs(correlations).argmax(axis=1)
        return [(self.columns[at].name, float(row[at])) for row, at in zip(correlations, best, strict=True)]


@lru_cache(maxsize=1)  # a dashboard asks again and again, and the space seldom changes
def _columns(space: Space) -> list[Feature]:
    return space.describe()


def _unit(columns: Float32) -> Float32:
    centred = columns - columns.mean(axis=0)
    unit: Float32 = centred / (np.linalg.norm(centred, axis=0) + np.float32(1e-6))
    return unit
