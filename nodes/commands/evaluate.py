"""`sigstream evaluate`: how each kind of model does on signal that it was not taught."""

import argparse
import json
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from nodes.config import Config, load_config
from nodes.reading import (
    Progress,
    add_reading_flags,
    add_recordings_argument,
    comma_list,
    counted,
    open_recordings,
    reading_settings,
    tell,
)
from nodes.text import printable
from stream.errors import InputError
from stream.models.settings import KINDS, parse_options

if TYPE_CHECKING:
    from stream.classifier import WindowClassifier
    from stream.evaluation.comparison import Comparison
    from stream.recordings.windows import Windows

MOST_WINDOWS = 8000  # by default; every kind is fitted once a fold
MOST_FOLDS = 100
MATRIX_CLASSES = 20  # more do not fit in a terminal
MATRIX_WIDTH = 60  # characters of class names; past it, columns are numbered


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("config", type=Path, metavar="CONFIG")
    add_recordings_argument(parser)
    parser.add_argument(
        "--kinds", type=comma_list, metavar="A,B,...", help="the kinds to compare (default: all)"
    )
    parser.add_argument(
        "--split",
        choices=("auto", "sensor", "time"),
        default="auto",
        help="hold out whole sensors, or blocks of time (default: sensors, if every class has two)",
    )
    parser.add_argument("--folds", type=int, default=5, metavar="N", help="at most this many (default: 5)")
    parser.add_argument(
        "--max-windows", type=int, metavar="N", help=f"shared evenly among classes (default: {MOST_WINDOWS})"
    )
    parser.add_argument("--report", type=Path, metavar="FILE.html", help="also write a page with plots")
    parser.add_argument("--json", action="store_true", help="print one JSON object in place of the tables")
    add_reading_flags(parser)


def run(args: argparse.Namespace) -> None:
    config = load_config(args.config)
    _check(args)

    from stream.evaluation.baselines import LabelTally
    from stream.evaluation.comparison import compare
    from stream.evaluation.splits import split_windows
    from stream.recordings.sample import balanced_sample, sample_limit
    from stream.recordings.windows import labelled_windows

    tally, progress = LabelTally(), Progress(2.0)

    def batches() -> "Iterator[Windows]":
        recordings = open_recordings(args.recordings, reading_settings(args, config), config)
        for batch in tally.watch(labelled_windows(recordings, config.signal)):
            progress.update(f"Read {counted(tally.found.total(), 'labelled window')}.")
            yield batch

    limit = args.max_windows or min(MOST_WINDOWS, sample_limit(config.signal))
    sample = balanced_sample(batches(), limit, config.model.seed)
    split = split_windows(sample, args.split, args.folds)
    for remark in split.remarks:
        tell(remark)
    comparison = compare(_models(config, args.kinds or KINDS), sample, split, tally, progress.update)
    if args.report:  # first, as the command ends when a reader such as `head` leaves
        from stream.evaluation.report import render_report

        args.report.write_text(render_report(comparison, printable(args.config.name)), "utf-8", "replace")
        tell(f"Wrote {args.report}.")
    if args.json:
        print(json.dumps(comparison.plain()))
    else:
        _print(comparison)


def _check(args: argparse.Namespace) -> None:
    """Before the long work, so that none of it is wasted."""
    for kind in args.kinds or ():
        parse_options(kind, {})
    if not 2 <= args.folds <= MOST_FOLDS:
        raise InputError(f"--folds must be from 2 to {MOST_FOLDS}, not {args.folds}.")
    if args.max_windows is not None and args.max_windows < 4:
        raise InputError(f"--max-windows must be 4 or more, not {args.max_windows}.")
    # `--report *.csv` is an easy slip, and would cost a recording.
    if args.report and (args.report.suffix.lower() not in (".html", ".htm") or args.report.is_dir()):
        raise InputError(f"--report takes a file whose name ends in .html, not {args.report}.")
    if args.report and not args.report.absolute().parent.is_dir():
        raise InputError(
            f"The folder {args.report.parent} does not exist. Make it, or choose another --report."
        )


def _models(config: Config, kinds: tuple[str, ...]) -> "list[WindowClassifier]":
    """The config's options belong to its own kind. The others have their defaults."""
    from stream.classifier import WindowClassifier

    settings = config.model
    own, *others = ("rvfl" if kind == "default" else kind for kind in (settings.kind, *kinds))
    return [
        WindowClassifier(
            kind, settings.inputs, settings.seed, settings.options if kind == own else None, config.signal
        )
        for kind in dict.fromkeys(others)
    ]


def _print(comparison: "Comparison") -> None:
    from nodes.tables import print_table
    from stream.evaluation.comparison import commonest_mistakes

    print(comparison.method, end="\n\n")
    rows = [
        [
            result.kind,
            f"{result.balanced_accuracy:.1%}",
            f"{result.accuracy:.1%}",
            f"{min(result.folds):.0%} to {max(result.folds):.0%}",
            f"{result.fit_seconds:.2f} s",
        ]
        for result in comparison.results
    ]
    rows += [
        [line.name, f"{line.balanced_accuracy:.1%}", f"{line.accuracy:.1%}"] for line in comparison.baselines
    ]
    print_table(["kind", "balanced accuracy", "accuracy", "folds", "fit"], rows)
    best, classes = comparison.results[0], comparison.classes
    if len(classes) <= MATRIX_CLASSES:
        print(f"\nConfusion matrix of {best.kind}, in windows (true classes down, predicted ones across)")
        heads, names = classes, classes
        if sum(map(len, classes)) > MATRIX_WIDTH:
            heads = [f"#{number + 1}" for number in range(len(classes))]
            names = [f"{head} {name}" for head, name in zip(heads, classes, strict=True)]
        cells = [[str(count or ".") for count in row] for row in best.confusion.tolist()]
        print_table(["", *heads], ([name, *row] for name, row in zip(names, cells, strict=True)))
    elif mistakes := commonest_mistakes(best.confusion, MATRIX_CLASSES):
        print(f"\nThe largest mistakes of {best.kind}. --json has the whole confusion matrix.")
        rows = [[classes[true], classes[chosen], f"{share:.0%}"] for true, chosen, share in mistakes]
        print_table(["true class", "taken for", "of its windows"], rows, "<<")
