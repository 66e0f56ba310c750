"""What each class has looked like, and on which sensor.

An exemplar is the mean of a few consecutive taught windows, seen through a lens: a projection that
shrinks whatever varies from one window of a class to the next. A head learns what all sensors have
in common. Exemplars remember what is particular to one, and tell how far a window is from all of it.

They are kept in pages, and a lesson changes only the last, so a new version ships little.
"""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

import numpy as np
from numpy.typing import NDArray

from stream.arrays import Float32, Float64, Integers
from stream.learning.store import fair_share
from stream.state import storable

AXES, COMPONENTS = 48, 96
SHRINKAGE = 1.5  # of a feature's mean scatter
PAIR_GAP = 3  # windows nearer than this overlap too much to show the scatter
SAMPLE_ROWS = 1536
ADJ = 0.75
WINDOWS = 8  # in one exemplar
MOST, PAGE = 2048, 128
NOBODY = 0  # owns training windows, and those from before a sensor drifted
TARGET, OWNER, COUNT, SERIAL = range(4)
_FARTHEST = 6e4  # fits float16


@lru_cache(maxsize=2**17)
def owner_of(sensor: str) -> int:
    """A number for a name, so that a model need not list its sensors."""
    digest = hashlib.blake2b(sensor.encode(errors="replace"), digest_size=7).digest()
    return int.from_bytes(digest) + 1


def fit_lens(features: Float32, targets: Integers, weights: Float64, rng: np.random.Generator) -> Float32:
    """(features, axes). Through it, a window's mean squared distance from its exemplar is near 1."""
    roots = np.sqrt(weights / weights.mean(), dtype=np.float32)[:, None]
    rows = rng.permutation(len(features))[: SAMPLE_ROWS // 2]
    sample = features[rows] * roots[rows]
    basis = rng.standard_normal((features.shape[1], min(COMPONENTS, features.shape[1])), dtype=np.float32)
    for _ in range(2):  # subspace iteration; random directions fill the places that few rows leave open
        basis = np.linalg.qr(sample.T @ (sample @ basis) + np.float32(1e-3) * basis)[0]
    components = features @ basis
    # In a recording, a class comes in stretches. Shuffled windows have to be put together first.
    in_stretches = np.mean(targets[1:] == targets[:-1]) > ADJ if len(targets) > 1 else False
    order = np.arange(len(targets)) if in_stretches else np.argsort(targets, kind="stable")
    gap = PAIR_GAP if len(order) > 4 * PAIR_GAP * (targets.max() + 1) else 1
    earlier, later = order[:-gap], order[gap:]
    changes = (components[later] - components[earlier]) * roots[later]
    total, scatter = _moments(components * roots), _moments(changes[targets[earlier] == targets[later]]) / 2
    # With one window a class there is no scatter yet, and the total has to set the scale.
    scatter += 1e-3 * total + 1e-9 * np.eye(len(total))
    noise = SHRINKAGE * np.trace(scatter) / features.shape[1]
    whiten = np.linalg.inv(np.linalg.cholesky(scatter + noise * np.eye(len(total))))
    axes = whiten.T @ np.linalg.eigh(whiten @ total @ whiten.T)[1][:, -AXES:]
    return basis @ (axes / np.sqrt((scatter @ axes * axes).sum())).astype(np.float32)


def _moments(rows: Float32) -> Float64:
    exact = rows.astype(np.float64)
    return exact.T @ exact / max(len(rows), 1)


@dataclass(frozen=True, eq=False)
class Index:
    """The exemplars in order of class, laid out for searching."""

    points: Float32  # (axes, exemplars)
    norms: Float32  # squared
    owners: Integers
    edges: Integers  # where each class starts, and where the last ends


@storable
@dataclass(frozen=True, eq=False)
class Exemplars:
    lens: Float32
    points: tuple[NDArray[np.float16], ...] = ()  # pages of (exemplars, axes), oldest first
    tags: tuple[Integers, ...] = ()  # pages of (exemplars, 4): TARGET, OWNER, COUNT, SERIAL

    def __post_init__(self) -> None:
        # The search checks no bounds, so exemplars from a file must prove here that it needs none.
        for points, tags in zip(self.points, self.tags, strict=True):
            if points.shape != (len(tags), self.lens.shape[1]) or tags.shape[1:] != (4,):
                raise ValueError("the exemplars' arrays do not fit together")

    @cached_property
    def index(self) -> Index:
        points, tags = self._joined()
        order = np.argsort(tags[:, TARGET], kind="stable")
        points, edges = points[order], np.r_[0, np.bincount(tags[:, TARGET]).cumsum()]
        return Index(np.ascontiguousarray(points.T), np.square(points).sum(axis=1), tags[order, OWNER], edges)

    def counts(self, targets: Integers, owners: Integers) -> Integers:
        """For each pair, the exemplars of that class which that sensor has."""
        tags = np.concatenate(self.tags)
        pairs = np.sort(tags[:, OWNER] ^ tags[:, TARGET])
        return pairs.searchsorted(owners ^ targets, "right") - pairs.searchsorted(owners ^ targets)

    def plus(
        self, features: Float32, targets: Integers, owners: Sequence[int], most: int = WINDOWS
    ) -> "Exemplars":
        """With these windows too. Each joins its sensor's newest exemplar, if that has its class and room."""
        points, tags = self._joined()
        rows: list[list[int]] = tags[-PAGE:].tolist()
        settled, serial = len(tags) - len(rows), rows[-1][SERIAL] if rows else 0
        newest = {row[OWNER]: place for place, row in enumerate(rows)}
        places = []
        for target, owner in zip(targets.tolist(), owners, strict=True):
            place = newest.get(owner)
            if place is None or rows[place][TARGET] != target or rows[place][COUNT] >= most:
                place = newest[owner] = len(rows)
                rows.append([target, owner, 0, serial := serial + 1])
            rows[place][COUNT] += 1
            places.append(place)
        sums = np.zeros((len(rows), points.shape[1]), np.float32)
        sums[: len(tags) - settled] = points[settled:] * tags[settled:, COUNT, None]
        np.add.at(sums, places, features @ self.lens)
        tags = np.concatenate([tags[:settled], rows])
        points = np.concatenate([points[:settled], sums / tags[settled:, COUNT, None]], dtype=np.float32)
        if len(tags) > MOST:
            kept = fair_share(tags[:, TARGET], tags[:, OWNER], tags[:, SERIAL], MOST)
            points, tags = points[kept], tags[kept]
        return replace(
            self, points=_paged(points.clip(-_FARTHEST, _FARTHEST).astype("f2")), tags=_paged(tags)
        )

    def disowned(self, owner: int) -> "Exemplars":
        """With one sensor's exemplars turned into common knowledge."""
        tags = np.concatenate(self.tags)
        tags[tags[:, OWNER] == owner, OWNER] = NOBODY
        return replace(self, tags=_paged(tags))

    def _joined(self) -> tuple[Float32, Integers]:
        return (
            np.concatenate([np.empty((0, self.lens.shape[1]), np.float32), *self.points]),
            np.concatenate([np.empty((0, 4), np.int64), *self.tags]),
        )


def _paged(rows: NDArray[np.generic]) -> tuple:
    return tuple(rows[start : start + PAGE] for start in range(0, len(rows), PAGE))
