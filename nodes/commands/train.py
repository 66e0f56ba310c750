"""`sigstream train`: a starting model from labelled recordings."""

import argparse
import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from nodes.reading import (
    Progress,
    add_reading_flags,
    add_recordings_argument,
    counted,
    open_recordings,
    reading_settings,
    tell,
)
from stream.errors import InputError

if TYPE_CHECKING:
    from stream.recordings.windows import Windows


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("config", type=Path, metavar="CONFIG")
    add_recordings_argument(parser)
    parser.add_argument("--out", type=Path, required=True, metavar="MODEL", help="where to save the model")
    parser.add_argument(
        "--max-windows",
        type=int,
        metavar="N",
        help="how many windows to learn from, shared evenly among classes",
    )
    add_reading_flags(parser)


def run(args: argparse.Namespace) -> None:
    from nodes.config import load_config
    from stream.classifier import WindowClassifier
    from stream.recordings.sample import balanced_sample, sample_limit
    from stream.recordings.windows import labelled_windows

    began, config = time.monotonic(), load_config(args.config)
    _check_destination(args.out)
    if args.max_windows is not None and args.max_windows < 1:
        raise InputError(f"--max-windows must be 1 or more, not {args.max_windows}.")
    found: Counter[str] = Counter()
    named: dict[str, None] = {}
    recordings = open_recordings(args.recordings, reading_settings(args, config), config)
    batches = _counting(labelled_windows(recordings, config.signal, named), found)
    sample = balanced_sample(batches, args.max_windows or sample_limit(config.signal), config.model.seed)
    tell(f"Fitting {counted(len(sample), 'window')} of {counted(len(set(sample.sensors)), 'sensor')}.")
    settings = config.model
    model = WindowClassifier(settings.kind, settings.inputs, settings.seed, settings.options, config.signal)
    model.fit(sample.windows, sample.labels, sample.sensors)
    model.save(args.out)
    _report(found, Counter(sample.labels), [label for label in named if label not in found])
    tell(f"Saved {args.out} after {time.monotonic() - began:.1f} s.")
    if config.model.path is None or Path(config.model.path).resolve() != args.out.resolve():
        tell("To use it, set `path` under [model] in the config. `sigstream evaluate` measures its accuracy.")


def _check_destination(out: Path) -> None:
    from stream.models.file import MAGIC

    if not out.absolute().parent.is_dir():
        raise InputError(f"The folder {out.parent} does not exist. Make it, or choose another --out.")
    if out.exists():
        with out.open("rb") as file:
            # `--out *.csv` is an easy slip, and would cost a recording.
            if not MAGIC.startswith(file.read(len(MAGIC))):
                raise InputError(f"{out} exists and is not a model. Choose another --out, or delete it.")


def _counting(batches: "Iterator[Windows]", found: Counter[str]) -> "Iterator[Windows]":
    progress = Progress()
    for batch in batches:
        found.update(batch.labels)
        progress.update(f"Read {counted(found.total(), 'labelled window')}.")
        yield batch


def _report(found: Counter[str], used: Counter[str], unlearnt: list[str]) -> None:
    from stream.recordings.cells import listed, look_alikes

    tell(f"Learnt {counted(len(used), 'class', 'classes')}:")
    width = max(map(len, used))
    for label in sorted(used):
        share = f" of {found[label]:,}" if found[label] > used[label] else ""
        tell(f"  {label:<{width}}  {counted(used[label], 'window')}{share}")
    if len(used) == 1:
        tell("With one class, every window gets that label until more are taught.")
    if unlearnt:
        tell(f"Not learnt, as no whole window fits inside them: {listed(unlearnt)}. Shorten signal.window.")
    if warning := look_alikes(used):
        tell(warning)
