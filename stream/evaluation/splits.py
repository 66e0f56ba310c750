"""Folds in which no test window shares a sample with a training window."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from stream.arrays import Booleans, Integers
from stream.errors import InputError
from stream.recordings.cells import listed
from stream.recordings.windows import Windows

LONGEST_RUN = 3 / 4  # of a sensor's windows of one class; a longer run has to be cut to test it at all


@dataclass(frozen=True, eq=False)
class Fold:
    train: Integers
    test: Integers


@dataclass(frozen=True, eq=False)
class Split:
    by: str  # "sensor" or "time"
    folds: list[Fold]
    remarks: list[str]


def split_windows(sample: Windows, by: str, count: int) -> Split:
    """Up to `count` folds. "auto" is by sensor if every class can then be both taught and tested."""
    names, sensors = np.unique(sample.sensors, return_inverse=True)
    classes, targets = np.unique(sample.labels, return_inverse=True)
    if len(classes) < 2:
        raise InputError(
            f"Every labelled window is {sample.labels[0]!r}. Give recordings of two or more classes."
        )
    pairs = np.unique(sensors * len(classes) + targets)
    lonely = classes[np.bincount(pairs % len(classes)) < 2].tolist()
    remarks = []
    if by == "auto":
        by = "time" if lonely else "sensor"
        if lonely and len(names) > 1:
            remarks.append(
                f"Split in time, because these classes have only one sensor: {listed(lonely)}. "
                "A new sensor may score lower."
            )
    if by == "sensor":
        if len(names) < 2:
            raise InputError("There is only one sensor. Give more recordings, or use --split time.")
        numbers = _by_sensor(sensors, targets, count)
    else:
        numbers, cut = _by_time(sample, sensors, targets, count)
        if cut_classes := classes[np.unique(targets[cut])].tolist():
            remarks.append(
                f"One unbroken stretch is both taught and tested for {listed(cut_classes)}. "
                "Slow drift can then pass for a class, so record each more than once for a fairer score."
            )
    folds = [fold for fold in _purged(sample, sensors, numbers) if len(fold.train)]
    if not folds:
        raise InputError(
            "The windows overlap too much to test any on the others. "
            "Give longer recordings, or shorten signal.window."
        )
    untaught = np.concatenate([np.setdiff1d(targets[fold.test], targets[fold.train]) for fold in folds])
    if len(untaught):
        remarks.append(
            f"Some folds test a class that they could not teach, which counts as wrong: "
            f"{listed(classes[np.unique(untaught)].tolist())}. Record more of each."
        )
    return Split(by, folds, remarks)


def _by_sensor(sensors: Integers, targets: Integers, count: int) -> Integers:
    """Largest first, each sensor joins the fold that has least of its classes so far."""
    shares = np.zeros((sensors.max() + 1, targets.max() + 1))
    np.add.at(shares, (sensors, targets), 1 / np.bincount(targets)[targets])
    held, homes = np.zeros((min(count, len(shares)), shares.shape[1])), np.zeros(len(shares), np.int64)
    for sensor in np.argsort(-shares.sum(axis=1), kind="stable"):
        homes[sensor] = np.lexsort((held.sum(axis=1), held @ shares[sensor]))[0]
        held[homes[sensor]] += shares[sensor]
    return homes[sensors]


def _by_time(sample: Windows, sensors: Integers, targets: Integers, count: int) -> tuple[Integers, Booleans]:
    """Blocks of each sensor's windows of each class, and which windows are in a run that had to be cut."""
    order = np.lexsort((sample.indices, sample.segments, sensors))
    changes = np.diff(np.stack([sensors, sample.segments, targets])[:, order], prepend=-1).any(axis=0)
    runs = np.empty_like(order)
    runs[order] = np.cumsum(changes)
    pairs = sensors * (targets.max() + 1) + targets
    order = order[np.argsort(pairs[order], kind="stable")]
    numbers, cut = np.zeros_like(order), np.zeros(len(order), bool)
    for turn, rows in enumerate(np.split(order, np.flatnonzero(np.diff(pairs[order])) + 1)):
        _, firsts, sizes = np.unique(runs[rows], return_index=True, return_counts=True)
        cut[rows] = must_cut = len(rows) > 1 and sizes.max() > LONGEST_RUN * len(rows)
        places = np.arange(len(rows)) + 0.5 if must_cut else np.repeat(firsts + sizes / 2, sizes)
        numbers[rows] = places * count / len(rows) if len(rows) > 1 else turn % count
    return numbers, cut


def _purged(sample: Windows, sensors: Integers, numbers: Integers) -> Iterator[Fold]:
    """Each fold is taught every other window that overlaps none of its own."""
    size = sample.windows.shape[2]
    segments = np.unique(np.stack([sensors, sample.segments]), axis=1, return_inverse=True)[1]
    places = segments * (sample.indices.max() + size) + sample.indices  # all segments, end to end
    for number in np.unique(numbers):
        tested = np.sort(places[numbers == number])
        overlaps = np.searchsorted(tested, places + size) - np.searchsorted(tested, places - size, "right")
        yield Fold(np.flatnonzero(overlaps == 0), np.flatnonzero(numbers == number))
