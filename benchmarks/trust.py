"""Errors, calibration, novelty and spill-over on real recordings. `benchmarks.live` has the protocol.

    python -m benchmarks.trust FOLDER [--kind ppnn] [--seeds 0 1 2] [--fleet] [--only calibration]

Every figure is of predictions made before their labels came. For novelty, each class in turn is never
taught, and the AUROC is the chance that one of its windows scores above a window of another class.
For neighbours, one new sensor is taught, and the others, which have no labels, are scored before and after.
"""

from argparse import ArgumentParser
from copy import deepcopy
from pathlib import Path

import numpy as np
from sklearn.metrics import balanced_accuracy_score, roc_auc_score
from threadpoolctl import threadpool_limits

from benchmarks.live import SETS, balanced_error, live_spells, some, train
from stream import WindowClassifier

NOVELTY_SETS = ("cwru", "dsads", "watch", "myo_wrist")  # in these, every subject has every class
BINS = 15
TEACHERS, TAUGHT, SCORED = 3, 100, 400  # sensors, each in turn; its spells; the others' spells


def observe(kind, path, seed, fleet, untaught=None):
    """For each live window: its class, the prediction, its confidence, the novelty, and if it is known."""
    model, rows = WindowClassifier(kind), []
    for spell in live_spells(model, path, seed, fleet, untaught):
        predictor = model.predictor()
        verdicts = predictor.judge_windows(spell.windows, spell.sensor)
        known = [spell.label in predictor.classes] * len(spell.windows)
        guesses, confidence = (
            np.array(predictor.classes)[verdicts.choices],
            verdicts.probabilities.max(axis=1),
        )
        rows.append((spell.labels, guesses, confidence, verdicts.novelty, known))
    return [np.concatenate(column) for column in zip(*rows, strict=True)]


def calibration(kind, path, seed, fleet):
    truth, guesses, confidence, novelty, known = observe(kind, path, seed, fleet)
    bins = np.minimum(confidence * BINS, BINS - 1).astype(int)
    expected_error = np.abs(np.bincount(bins, confidence - (guesses == truth))).sum() / len(truth)
    return 1 - balanced_accuracy_score(truth, guesses), expected_error, np.mean(novelty[known] > 1)


def novelty(kind, path, seed, fleet):
    figures = []
    for untaught in np.load(path)["classes"]:
        *_, scores, known = observe(kind, path, seed, fleet, untaught)
        figures.append(
            (roc_auc_score(~known, scores), np.mean(scores[~known] > 1), np.mean(scores[known] > 1))
        )
    return np.mean(figures, axis=0)


def neighbours(kind, path, seed, _):
    """The others' error: before, after labels of every class, and after labels of one class only."""
    rng, trained, figures = np.random.default_rng(seed), WindowClassifier(kind), []
    subjects = train(trained, path, rng)
    for teacher in subjects[:TEACHERS]:
        others = some(
            rng, [spell for spells in subjects if spells is not teacher for spell in spells], SCORED
        )
        spells = some(rng, teacher)
        errors = [balanced_error(trained, others)]
        for lessons in spells, [spell for spell in spells if spell.label == spells[0].label]:
            model = deepcopy(trained)
            for spell in lessons[:TAUGHT]:
                model.partial_fit(spell.windows, spell.labels, sensor=spell.sensor)
            errors.append(balanced_error(model, others))
        figures.append(errors)
    return np.mean(figures, axis=0)


def table(measure, headings, names, arguments):
    print(f"{'':16}", *(f"{heading:>18}" for heading in headings))
    rows = []
    for name in names:
        if (path := arguments.folder / f"{name}.npz").exists():
            runs = [measure(arguments.kind, path, seed, arguments.fleet) for seed in arguments.seeds]
            rows.append(np.mean(runs, axis=0))
            print(f"{name:16}", *(f"{value:18.3f}" for value in rows[-1]), flush=True)
    if not rows:
        raise SystemExit(f"{arguments.folder} has none of {', '.join(f'{name}.npz' for name in names)}.")
    print(f"{'mean':16}", *(f"{value:18.3f}" for value in np.mean(rows, axis=0)), end="\n\n")


def main():
    parser = ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--kind", default="default")
    parser.add_argument("--seeds", type=int, nargs="+", default=[0])
    parser.add_argument("--fleet", action="store_true")
    parser.add_argument("--only", choices=["calibration", "novelty", "neighbours"])
    arguments = parser.parse_args()
    with threadpool_limits(1):
        if arguments.only in (None, "calibration"):
            table(calibration, ("balanced error", "calibration error", "known flagged"), SETS, arguments)
        if arguments.only in (None, "novelty"):
            table(novelty, ("AUROC", "unknown flagged", "known flagged"), NOVELTY_SETS, arguments)
        if arguments.only in (None, "neighbours"):
            table(neighbours, ("others before", "after all classes", "after one class"), SETS, arguments)


if __name__ == "__main__":
    main()
