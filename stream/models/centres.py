"""Each class's cluster centres, kept current online and within a budget.

Each lesson adds a centre for every few rows. Past the budget, the pairs of one class that are cheapest to
merge (by Ward's criterion) become one. A class is never merged below half of its fair share, so a
long run of one label cannot push the others out.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from stream.arrays import Float32, Float64, Integers
from stream.state import storable

Place = Callable[[Float32], Float32]  # takes rows to where distances are measured

BLOCK = 256  # rows taken in at a time
HEAVIEST = 64.0  # so that an old centre still follows new rows
KEPT_SHARE = 7 / 8  # merging makes room for many lessons at once
TIE_BREAK = np.float32(1e-9)
ROWS_A_CENTRE = 4  # in batch; a centre on every row would leave training no error to learn from


@storable
@dataclass(eq=False)
class Centres:
    rows: Float32
    owners: Integers  # each centre's class
    masses: Float64

    @classmethod
    def cluster(
        cls, rows: Float32, targets: Integers, weights: Float64, budget: int, place: Place
    ) -> "Centres":
        """Merging, then a few rounds of k-means within each class."""
        size = min(budget, max(len(rows) // ROWS_A_CENTRE, 2 * len(np.unique(targets))))
        centres = cls(rows[:0], targets[:0], weights[:0])
        for start in range(0, len(rows), BLOCK):
            block = slice(start, start + BLOCK)
            centres._append(rows[block], targets[block], weights[block])
            centres._merge(size, place)
        points = place(rows)
        for _ in range(2):
            nearest = centres.nearest(points, targets, place)
            used, nearest = np.unique(nearest, return_inverse=True)
            masses, sums = np.bincount(nearest, weights), np.zeros((len(used), rows.shape[1]))
            np.add.at(sums, nearest, rows * weights[:, None])
            means = (sums / masses[:, None]).astype(np.float32)
            centres = cls(means, centres.owners[used], np.minimum(masses, HEAVIEST))
        return centres

    def nearest(self, points: Float32, targets: Integers, place: Place) -> Integers:
        """For each placed row, the nearest centre of its own class."""
        placed, found = place(self.rows), np.zeros(len(points), np.int64)
        for target in np.unique(targets):
            own, asking = np.flatnonzero(self.owners == target), targets == target
            found[asking] = own[_distances(points[asking], placed[own]).argmin(axis=1)]
        return found

    def add(self, lesson: "Centres", pool: int, budget: int, place: Place) -> Integers:
        """Take in a centre for every `pool` of the lesson's rows: the mean of neighbours is less noisy.

        Returns where each centre now is in the old centres followed by those rows.
        """
        lesson = Centres(lesson.rows.copy(), lesson.owners, lesson.masses.copy())
        chosen = lesson._merge(-(-len(lesson.rows) // pool), place)
        origins = np.append(np.arange(len(self.rows)), len(self.rows) + chosen)
        self._append(lesson.rows, lesson.owners, lesson.masses)
        return origins if len(origins) <= budget else origins[self._merge(int(budget * KEPT_SHARE), place)]

    def _append(self, rows: Float32, targets: Integers, weights: Float64) -> None:
        self.rows = np.concatenate([self.rows, rows])
        self.owners = np.concatenate([self.owners, targets])
        self.masses = np.concatenate([self.masses, np.minimum(weights, HEAVIEST)])

    def _merge(self, size: int, place: Place) -> Integers:
        origins = np.arange(len(self.rows))
        while len(self.rows) > size and len(pairs := self._cheapest_pairs(size, place)):
            older, newer = pairs.T
            masses = self.masses[older] + self.masses[newer]
            share = (self.masses[newer] / masses).astype(np.float32)[:, None]
            self.rows[older] += share * (self.rows[newer] - self.rows[older])
            self.masses[older] = np.minimum(masses, HEAVIEST)
            kept = np.delete(np.arange(len(self.rows)), newer)
            self.rows, self.owners, self.masses = self.rows[kept], self.owners[kept], self.masses[kept]
            origins = origins[kept]
        return origins

    def _cheapest_pairs(self, size: int, place: Place) -> Integers:
        """Up to as many as are over `size`, with no centre in two of them."""
        counts = np.bincount(self.owners)
        spare = counts - max(1, size // (2 * int(np.count_nonzero(counts))))
        placed, lightness = place(self.rows), (1 / self.masses).astype(np.float32)
        partners, costs = np.zeros(len(placed), np.int64), np.full(len(placed), np.inf)
        for owner in np.flatnonzero(spare > 0):
            own = np.flatnonzero(self.owners == owner)
            ward = np.maximum(_distances(placed[own], placed[own]), 0) / (
                lightness[own] + lightness[own, None]
            )
            # Identical rows would otherwise all choose the first of them, and merge one pair a round.
            turns = np.arange(len(own), dtype=np.float32) * TIE_BREAK
            ward += np.abs(turns - turns[:, None])
            np.fill_diagonal(ward, np.inf)
            partners[own], costs[own] = own[ward.argmin(axis=1)], ward.min(axis=1) / len(own)
        excess = len(placed) - size
        pairs: list[list[int]] = []
        taken: set[int] = set()
        for centre in np.argsort(costs, kind="stable")[: 2 * excess].tolist():
            pair, owner = sorted((centre, int(partners[centre]))), self.owners[centre]
            if len(pairs) < excess and spare[owner] > 0 and taken.isdisjoint(pair):
                pairs.append(pair)
                taken.update(pair)
                spare[owner] -= 1
        return np.array(pairs, np.int64)


def _distances(these: Float32, those: Float32) -> Float32:
    """Squared."""
    result: Float32 = (
        np.square(these).sum(axis=1)[:, None] + np.square(those).sum(axis=1) - 2 * these @ those.T
    )
    return result
