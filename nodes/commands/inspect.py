"""`sigstream inspect`: how a recording is read."""

import argparse
import json
from pathlib import Path
from typing import Any

from nodes.reading import add_reading_flags, reading_settings
from nodes.text import printable


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("recording", type=Path, metavar="RECORDING")
    parser.add_argument("--json", action="store_true", help="print one JSON object")
    add_reading_flags(parser)


def run(args: argparse.Namespace) -> None:
    from stream.recordings.formats import open_recording
    from stream.recordings.summary import summarise

    recording = open_recording(args.recording, reading_settings(args))
    summary = summarise(recording)
    timed = recording.stamped or (recording.rate and not recording.series)
    report = {
        "channels": recording.channels,
        "samples": summary.samples,
        "rate": recording.rate,
        "mean": summary.mean,
        "missing": (summary.samples - summary.finite).tolist(),
        "start": summary.start if timed else None,
        "end": summary.end if timed else None,
        "sensors": summary.sensors,
        "labels": summary.labels,
        "skipped": recording.remarks.skipped.total(),
        "reading": recording.details,
        "notes": list(recording.remarks),
    }
    print(json.dumps(report) if args.json else printable(_in_words(report)))


def _in_words(report: dict[str, Any]) -> str:
    facts = dict(report["reading"])
    facts["samples"] = f"{report['samples']:,}"
    facts["rate"] = (
        f"{report['rate']:g} Hz" if report["rate"] else "not stated; signal.rate or --rate gives it"
    )
    if report["start"] is not None:
        facts["time"] = f"{report['start']:.15g} to {report['end']:.15g} s"
    facts |= {"sensors": report["sensors"], "labels": report["labels"] or "none"}
    lines = [f"{key.replace('_', ' '):<14} {_phrase(value)}" for key, value in facts.items()]
    width = max(map(len, ["channel", *report["channels"]]))
    lines += ["", f"{'channel':<{width}}  {'mean':>12}  {'missing':>9}"]
    for name, mean, missing in zip(report["channels"], report["mean"], report["missing"], strict=True):
        lines.append(f"{name:<{width}}  {'' if mean is None else f'{mean:.6g}':>12}  {missing:>9,}")
    return "\n".join([*lines, "", *report["notes"]]).rstrip()


def _phrase(value: object, most: int = 30) -> str:
    if isinstance(value, dict):
        value = [f"{name} ({detail})" for name, detail in value.items()]
    if isinstance(value, list):
        return ", ".join(value[:most]) + (f" and {len(value) - most:,} more" if len(value) > most else "")
    return str(value)
