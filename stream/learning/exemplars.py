"""What each class has looked like, and on which sensor.

An exemplar is the mean of a few consecutive taught windows, seen through the lens. A head learns what
all sensors have in common. Exemplars remember what is particular to one, and tell how far a window
is from all of it.

They are kept in pages, and a lesson changes only the last, so a new version ships little.
"""

import hashlib
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stream import limits
from stream.arrays import Float32, Integers
from stream.learning.store import fair_share
from stream.state import storable

WINDOWS = 8  # in one exemplar
TRAINING_EXEMPLARS = 512
MOST, PAGE = 2048, 128
NOBODY = 0  # owns training windows, and those from before a sensor drifted
STRANGER = -1  # owns nothing
TARGET, OWNER, COUNT, SERIAL = range(4)
_FARTHEST = 6e4  # fits float16


@lru_cache(maxsize=2**17)
def owner_of(sensor: str) -> int:
    """A number for a name, so that a model need not list its sensors."""
    digest = hashlib.blake2b(sensor.encode(errors="replace"), digest_size=7).digest()
    return int.from_bytes(digest) + 1


def exemplar_size(owners: Integers) -> int:
    """The windows in each exemplar. A small training set has room to keep every one apart."""
    return WINDOWS if np.any(owners != NOBODY) else min(WINDOWS, -(-len(owners) // TRAINING_EXEMPLARS))


@dataclass(frozen=True, eq=False)
class Index:
    """The exemplars in order of class, laid out for searching."""

    points: Float32  # (axes, exemplars)
    norms: Float32  # squared
    owners: Integers
    edges: Integers  # where each class starts, and where the last ends
    taught: Float32  # the log of 1 + each class's exemplars that a sensor owns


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
            if tags.dtype != np.int64 or tags[:, TARGET].max() >= limits.CLASSES:
                raise ValueError("an exemplar has no valid class")

    @cached_property
    def index(self) -> Index:
        points, tags = self._joined()
        order = np.argsort(tags[:, TARGET], kind="stable")
        points, edges = points[order], np.r_[0, np.bincount(tags[:, TARGET]).cumsum()]
        taught = np.log1p(np.bincount(tags[:, TARGET], tags[:, OWNER] != NOBODY), dtype=np.float32)
        norms = np.square(points).sum(axis=1)
        return Index(np.ascontiguousarray(points.T), norms, tags[order, OWNER], edges, taught)

    def counts(self, targets: Integers, owners: Integers) -> Integers:
        """For each pair, the exemplars of that class which that sensor has."""
        tags = np.concatenate(self.tags)
        pairs = np.sort(tags[:, OWNER] ^ tags[:, TARGET])
        return pairs.searchsorted(owners ^ targets, "right") - pairs.searchsorted(owners ^ targets)

    def plus(
        self, features: Float32, targets: Integers, owners: Integers, most: int = WINDOWS
    ) -> "Exemplars":
        """With these windows too. Each joins its sensor's newest exemplar, if that has its class and room."""
        points, tags = self._joined()
        rows: list[list[int]] = tags[-PAGE:].tolist()
        settled, serial = len(tags) - len(rows), rows[-1][SERIAL] if rows else 0
        newest = {row[OWNER]: place for place, row in enumerate(rows)}
        places = []
        for target, owner in zip(targets.tolist(), owners.tolist(), strict=True):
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


def _paged(rows: NDArray[Any]) -> tuple[NDArray[Any], ...]:
    return tuple(rows[start : start + PAGE] for start in range(0, len(rows), PAGE))
