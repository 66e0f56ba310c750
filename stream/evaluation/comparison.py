"""Trains and tests each model on each fold."""

import time
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from stream.arrays import Float32, Float64, Integers
from stream.classifier import WindowClassifier
from stream.evaluation.baselines import Baseline, LabelTally
from stream.evaluation.splits import Split
from stream.recordings.windows import Windows


@dataclass(frozen=True, eq=False)
class Result:
    kind: str
    choices: Integers  # for each window of the sample; -1 if it was never tested
    confidences: Float32
    confusion: Integers  # (true class, chosen class)
    balanced_accuracy: float
    accuracy: float  # with each class as common as in the recordings, not as in the sample
    folds: list[float]  # the balanced accuracy of each
    fit_seconds: float  # CPU time, in the fastest fold
    windows_per_second: float


@dataclass(frozen=True, eq=False)
class Comparison:
    sample: Windows
    classes: list[str]
    targets: Integers
    found: list[int]  # windows of each class in the recordings
    split: Split
    results: list[Result]  # best first
    baselines: list[Baseline]

    @property
    def method(self) -> str:
        tested, found = int(self.results[0].confusion.sum()), sum(self.found)
        windows = f"{tested:,} of {found:,}" if tested < found else f"{tested:,}"
        sensors, folds = len(set(self.sample.sensors)), len(self.split.folds)
        return (
            f"{windows} windows of {len(self.classes)} classes from {sensors:,} sensor{'s' * (sensors > 1)}, "
            f"in {folds} fold{'s' * (folds > 1)} split by {self.split.by}."
        )

    def plain(self) -> dict[str, Any]:
        """Ready for JSON."""
        figures = ("kind", "balanced_accuracy", "accuracy", "folds", "fit_seconds", "windows_per_second")
        return {
            "split": self.split.by,
            "classes": self.classes,
            "windows": self.found,
            "kinds": [
                {name: getattr(result, name) for name in figures} | {"confusion": result.confusion.tolist()}
                for result in self.results
            ],
            "baselines": [asdict(baseline) for baseline in self.baselines],
            "remarks": self.split.remarks,
        }


def compare(
    models: Sequence[WindowClassifier],
    sample: Windows,
    split: Split,
    tally: LabelTally,
    progress: Callable[[str], None],
) -> Comparison:
    classes, targets = np.unique(sample.labels, return_inverse=True)
    found = [tally.found[label] for label in classes.tolist()]
    results = []
    for place, model in enumerate(models):
        choices, confidences = np.full(len(sample), -1), np.zeros(len(sample), np.float32)
        fit_seconds, rates = [], []
        for number, fold in enumerate(split.folds):
            done = (place + number / len(split.folds)) / len(models)
            progress(f"{done:4.0%}  {model.kind}, fold {number + 1} of {len(split.folds)}")
            train, test = sample.take(fold.train), sample.take(fold.test)
            began = time.process_time()
            predictor = model.fit(train.windows, train.labels, train.sensors).predictor()
            assert predictor
            fitted, numbers = time.process_time(), np.searchsorted(classes, predictor.classes)
            for rows in rows_by_sensor(test):
                verdicts = predictor.judge_windows(test.windows[rows], test.sensors[rows[0]])
                choices[fold.test[rows]] = numbers[verdicts.choices]
                confidences[fold.test[rows]] = verdicts.probabilities[np.arange(len(rows)), verdicts.choices]
            fit_seconds.append(fitted - began)
            rates.append(len(test) / max(time.process_time() - fitted, 1e-6))
        tables = [_confusion(targets[fold.test], choices[fold.test], len(classes)) for fold in split.folds]
        confusion = np.sum(tables, axis=0)
        accuracies = _accuracy(confusion), _accuracy(confusion, found)
        speeds = min(fit_seconds), max(rates)  # the very first fold also loads or compiles the bank
        folds = [_accuracy(table) for table in tables]
        results.append(Result(model.kind, choices, confidences, confusion, *accuracies, folds, *speeds))
    results.sort(key=lambda result: -result.balanced_accuracy)
    return Comparison(sample, classes.tolist(), targets, found, split, results, tally.baselines())


def rows_by_sensor(sample: Windows) -> list[Integers]:
    """Each sensor's rows, in the order recorded."""
    _, sensors, counts = np.unique(sample.sensors, return_inverse=True, return_counts=True)
    return np.split(np.argsort(sensors, kind="stable"), np.cumsum(counts)[:-1])


def row_shares(confusion: Integers) -> Float64:
    shares: Float64 = confusion / np.maximum(confusion.sum(axis=1, keepdims=True), 1)
    return shares


def commonest_mistakes(confusion: Integers, most: int) -> list[tuple[int, int, float]]:
    """The true class, the chosen one, and the share of the true class's windows."""
    shares = row_shares(confusion) * (1 - np.eye(len(confusion)))
    worst = [divmod(at, len(shares)) for at in np.argsort(-shares, axis=None, kind="stable")[:most].tolist()]
    return [(true, chosen, float(shares[true, chosen])) for true, chosen in worst if shares[true, chosen]]


def _confusion(targets: Integers, choices: Integers, classes: int) -> Integers:
    return np.bincount(targets * classes + choices, minlength=classes**2).reshape(classes, classes)


def _accuracy(confusion: Integers, commonness: Sequence[int] | int = 1) -> float:
    """The mean recall of the classes that were tested."""
    weights = np.where(confusion.any(axis=1), commonness, 0)
    return float(np.average(np.diag(row_shares(confusion)), weights=weights))
