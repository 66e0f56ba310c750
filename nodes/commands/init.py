"""`sigstream init`: a config that fits some recordings."""

import argparse
import json
from pathlib import Path
from typing import Any

from nodes.reading import add_reading_flags, add_recordings_argument, reading_flags, reading_settings, tell


def configure(parser: argparse.ArgumentParser) -> None:
    add_recordings_argument(parser)
    add_reading_flags(parser)


def run(args: argparse.Namespace) -> None:
    from stream.recordings.propose import propose

    proposal = propose(args.recordings, reading_settings(args))
    for note in proposal.notes:
        tell(note)
    signal, recordings = proposal.signal, reading_flags(args) | proposal.settings
    if args.label_file:
        recordings["label_file"] = str(Path(args.label_file).absolute())  # the config may be saved anywhere
    lines = [
        'state_dir = "state"',
        "",
        "[signal]",
        f"channels = {_toml(signal.channels)}",
        f"rate = {signal.rate!r}  # samples a second{'' if proposal.rate_known else '; a guess, so set it'}",
        f"window = {signal.window}  # samples, or {signal.duration:.4g} s",
        f"hop = {signal.hop}",
        "",
        "[model]",
        'kind = "default"',
        '# path = "start.model"  # from `sigstream train`; without it, the pipeline learns from live labels',
    ]
    if recordings:
        lines += ["", "[recordings]", *(f"{key} = {_toml(value)}" for key, value in recordings.items())]
    print("\n".join(lines))


def _toml(value: Any) -> str:
    # JSON's strings, numbers and lists are TOML's too, as long as no surrogate pair is escaped.
    return json.dumps(value, ensure_ascii=False)
