"""What the commands that read recordings share: their arguments, and what they tell the user."""

import argparse
import os
import sys
import time
from collections.abc import Iterator, Sequence
from dataclasses import fields, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, get_args, get_origin, get_type_hints

from nodes.text import printable
from stream.recordings.settings import MaybeUnlabelled, RecordingSettings

if TYPE_CHECKING:
    from nodes.config import Config
    from stream.recordings.recording import Recording

_METAVARS = {
    "rate": "HZ",
    "header_line": "N",
    "label_file": "FILE",
    "label_pattern": "REGEX",
    "delimiter": "CHAR",
}


def add_recordings_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "recordings", nargs="+", type=Path, metavar="RECORDING", help="a file, or a folder of them"
    )


def add_reading_flags(parser: argparse.ArgumentParser) -> None:
    """One flag for each key of `[recordings]`."""
    group = parser.add_argument_group(
        "reading", "Most files need none of these. Each is also a key of [recordings]."
    )
    hints = get_type_hints(RecordingSettings)
    for option in fields(RecordingSettings):
        kind = (get_args(hints[option.name]) or [hints[option.name]])[0]
        form: dict[str, Any] = {"type": kind, "metavar": _METAVARS.get(option.name, "NAME")}
        if kind is bool:
            form = {"action": "store_const", "const": True}
        elif get_origin(kind) is Literal:
            form = {"choices": get_args(kind)}
        elif get_origin(kind) is tuple:
            form = {"type": comma_list, "metavar": "A,B,..."}
        group.add_argument(f"--{option.name.replace('_', '-')}", help=option.metadata["help"], **form)


def comma_list(text: str) -> tuple[str, ...]:
    return tuple(name.strip() for name in text.split(",") if name.strip())


def reading_flags(args: argparse.Namespace) -> dict[str, Any]:
    """The flags that were given, by key."""
    values = {option.name: getattr(args, option.name, None) for option in fields(RecordingSettings)}
    return {key: value for key, value in values.items() if value is not None}


def reading_settings(args: argparse.Namespace, config: "Config | None" = None) -> RecordingSettings:
    """The config's `[recordings]`, with the flags on top."""
    settings, flags = config.recordings if config else RecordingSettings(), reading_flags(args)
    if flags.keys() & {"label_column", "label_file", "label_from"}:
        settings = replace(settings, label_file=None, label_from=None, label_pattern=None)
    return replace(settings, **flags)


def new_signal_settings(args: argparse.Namespace, config: "Config") -> RecordingSettings:
    """Likewise, for signal that need not be labelled or named as the training files were."""
    settings = replace(reading_settings(args, config), label_pattern=args.label_pattern)
    return settings if args.label_column else MaybeUnlabelled(**vars(settings))


def open_recordings(
    paths: Sequence[Path], settings: RecordingSettings, config: "Config"
) -> "Iterator[Recording]":
    """Once the caller has read one, its remarks go to standard error."""
    from stream.recordings import formats

    for recording in formats.open_recordings(paths, settings, config.signal):
        yield recording
        tell_remarks(recording)


def tell(text: str) -> None:
    try:
        print(printable(text), file=sys.stderr, flush=True)
    except BrokenPipeError:  # as with `2>&1 | head`; the work must not stop half done
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stderr.fileno())


def tell_remarks(recording: "Recording") -> None:
    for remark in recording.remarks:
        tell(f"{recording.path}: {remark}")


class Progress:
    """A line on standard error every few seconds, so that a short job prints none."""

    def __init__(self, every: float = 5.0) -> None:
        self._every, self._due = every, time.monotonic() + every

    def update(self, text: str) -> None:
        if (now := time.monotonic()) >= self._due:
            self._due = now + self._every
            tell(text)


def counted(count: int, noun: str, plural: str = "") -> str:
    return f"{count:,} {noun if count == 1 else plural or f'{noun}s'}"
