"""Labels from outside a recording: a file of intervals, or the name of the file or its folder."""

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from stream.arrays import Float64
from stream.errors import InputError
from stream.recordings.cells import read_name
from stream.recordings.intervals import Interval, read_intervals
from stream.recordings.recording import Block, Names, Recording, naming, stem
from stream.recordings.settings import RecordingSettings


def name_label(path: Path, source: str, pattern: str | None = None) -> str | None:
    """By default a file's name loses its number, so that walk_01 and walk (2) are both "walk"."""
    name = stem(path) if source == "file" else path.absolute().parent.name
    if pattern is None:
        bare = re.sub(r"[-_. ]*(\d+|\(\d+\))$", "", name) if source == "file" else name
        return read_name(bare or name)
    if not (found := re.search(pattern, name)):
        raise InputError(f"--label-pattern {pattern!r} finds nothing in {name!r}. Mend one of them.")
    return read_name(found[1 if found.re.groups else 0])


def label_path(recording: Path, settings: RecordingSettings) -> Path:
    """Where a recording's file of intervals is, if it has one."""
    if settings.label_file:
        return Path(settings.label_file.replace("{stem}", stem(recording)))
    return recording.with_name(f"{stem(recording)}.labels.csv")


def attach_labels(recording: Recording, settings: RecordingSettings, rate: float | None) -> None:
    """Replace a recording's own labels with those asked for. `rate` stands in if it has none."""
    path, read, source = recording.path, recording.read, label_path(recording.path, settings)
    if settings.label_from:
        label = name_label(path, settings.label_from, settings.label_pattern)
        recording.read = lambda: (replace(b, labels=Names.repeated(label, len(b.times))) for b in read())
        recording.details["label_from"] = settings.label_from
    elif "{stem}" in (settings.label_file or "") and not source.exists():
        recording.remarks.note(f"It has no label file {source}.")
    elif settings.label_file or source.is_file():
        first = float(next(recording.blocks()).times[0])
        with naming(source):
            intervals = read_intervals(source, settings, path, first, recording.rate or rate)
        recording.details["label_file"] = str(source)
        label_intervals(recording, intervals)


def label_intervals(recording: Recording, intervals: list[Interval]) -> None:
    """Label the samples in each interval. Where two overlap, the later in the list wins."""
    read = recording.read
    # A sample belongs to the interval that holds its middle, so that rounded stamps land right.
    shift = 0.5 / recording.rate if recording.rate else 1e-6
    starts, ends = np.array([interval.start for interval in intervals]) - shift, _ends(intervals) - shift
    labels = Names.of([None, *(interval.label for interval in intervals)])

    def blocks() -> Iterator[Block]:
        touched = False
        for block in filter(lambda block: len(block.times), read()):
            order = np.argsort(block.times, kind="stable")
            first, last = np.searchsorted(block.times[order], (starts, ends))
            sensors = block.sensors or Names.repeated(None, len(order))
            codes = np.zeros(len(order), np.int64)
            for k in np.flatnonzero(last > first):
                rows, sensor = order[first[k] : last[k]], intervals[k].sensor
                if sensor is not None:
                    chosen = np.array([(name or recording.sensor) == sensor for name in sensors.names])
                    rows = rows[chosen[sensors.codes[rows]]]
                codes[rows] = labels.codes[k + 1]
            touched = touched or bool(codes.any())
            yield replace(block, labels=Names(labels.names, codes))
        if not touched:
            recording.remarks.note("No labelled interval holds any of its samples. Check times and names.")

    recording.read = blocks


def _ends(intervals: list[Interval]) -> Float64:
    ends = np.empty(len(intervals))
    following: dict[str | None, float] = {}
    for k in sorted(range(len(intervals)), key=lambda k: intervals[k].start)[::-1]:
        interval = intervals[k]
        ends[k] = following.get(interval.sensor, np.inf) if interval.end is None else interval.end
        following[interval.sensor] = interval.start
    return ends
