"""Which windows to learn from, and how much each counts."""

from collections.abc import Sequence

import numpy as np

from stream.arrays import Booleans, Float64, Integers
from stream.learning.store import ranks_within

RARE_COUNT = 8  # a class with fewer windows gets no further weight
WELL_KNOWN = 512  # windows of a class
FLOOD = 20  # windows of a class in one lesson, for each step of the stride
LONGEST_STRIDE = 8
HELD_SHARE = 0.2


def balance(counts: Float64) -> Float64:
    """The weight of a window of each class, such that the classes count equally."""
    weights: Float64 = counts.mean() / np.maximum(counts, min(RARE_COUNT, counts.mean()))
    return weights


def thin_flood(targets: Integers, streamed: Booleans, counts: Float64) -> tuple[Integers, Integers]:
    """The rows of a lesson to learn from, and how many rows each stands for.

    Neighbours in a stream say nearly the same, so a long lesson in a well-known class is sampled.
    """
    strides = (np.bincount(targets, minlength=len(counts)) // FLOOD).clip(1, LONGEST_STRIDE)
    strides[counts < WELL_KNOWN] = 1
    stands_for = np.where(streamed, strides[targets], 1)
    rows = np.flatnonzero(ranks_within(targets, np.arange(len(targets))) % stands_for == 0)
    return rows, stands_for[rows]


def hold_out(targets: Integers, sensors: Sequence[str]) -> Booleans:
    """Of each class, its last sensor if that leaves half of it, and otherwise its newest windows."""
    counts, rows = np.bincount(targets), np.arange(len(targets))
    age = ranks_within(targets, rows[::-1])
    last = {targets[row]: sensors[row] for row in rows[age == 0]}
    stranger = np.array(
        [sensor == last[target] for sensor, target in zip(sensors, targets.tolist(), strict=True)]
    )
    spared = 2 * np.bincount(targets, stranger) <= counts
    return np.where(spared[targets], stranger, age < (HELD_SHARE * counts).round()[targets])


def evenly(rows: Integers, targets: Integers, most: int) -> Integers:
    """About `most` of these rows, evenly spaced, and with no class left out."""
    if len(rows) <= most:
        return rows
    stride = -(-len(rows) // most)
    return np.extract(ranks_within(targets[rows], np.arange(len(rows))) % stride == 0, rows)
