"""Recordings as windows, cut by the same code as in the daemons."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from stream import limits
from stream.arrays import Float32, Float64, Integers
from stream.errors import InputError
from stream.learning.timeline import Timeline
from stream.recordings.recording import Recording
from stream.recordings.replay import Marker, Samples, Span, replay
from stream.signal.pieces import Run
from stream.signal.sensor import SensorSignal
from stream.signal.settings import SignalSettings
from stream.signal.windows import windows_of

_NAMED_PROBLEMS = 5
_BATCH_VALUES = 2**18  # samples x channels between drains
_COPY_VALUES = 2**22  # overlapping windows take far more room than their samples, so few are copied at once


@dataclass
class Windows:
    """Labelled windows, with where each came from."""

    windows: Float32  # (n, channels, window)
    labels: list[str]
    sensors: list[str]
    segments: Integers  # distinct across all the recordings of one sensor
    indices: Integers  # of each window's first sample, within its segment
    starts: Float64

    def __len__(self) -> int:
        return len(self.labels)

    @property
    def keys(self) -> list[tuple[str, int, int]]:
        return list(zip(self.sensors, self.segments.tolist(), self.indices.tolist(), strict=True))

    def take(self, rows: Integers) -> "Windows":
        labels, sensors = ([names[row] for row in rows.tolist()] for names in (self.labels, self.sensors))
        return Windows(
            self.windows[rows], labels, sensors, self.segments[rows], self.indices[rows], self.starts[rows]
        )

    @classmethod
    def join(cls, parts: Sequence["Windows"]) -> Self:
        return cls(
            np.concatenate([part.windows for part in parts]),
            [label for part in parts for label in part.labels],
            [sensor for part in parts for sensor in part.sensors],
            np.concatenate([part.segments for part in parts]),
            np.concatenate([part.indices for part in parts]),
            np.concatenate([part.starts for part in parts]),
        )


class _Cutter:
    """The signals and label timelines of one recording's sensors."""

    def __init__(self, recording: Recording, signal: SignalSettings, first_segments: dict[str, int]) -> None:
        self._recording, self._settings, self._first_segments = recording, signal, first_segments
        self._signals: dict[str, SensorSignal] = {}
        self.timelines: dict[tuple[str, int], Timeline] = defaultdict(Timeline)

    def runs(self, labelled: bool) -> Iterator[list[Run]]:
        waiting: dict[str, SensorSignal] = {}
        values = windows = 0
        for event in replay(self._recording, self._settings):
            signal = waiting[event.sensor] = self._signal(event.sensor)
            match event:
                case Samples(chunk=chunk):
                    if values >= _BATCH_VALUES:
                        windows += len(runs := self._drain(waiting.values()))
                        yield runs
                        waiting, values = {event.sensor: signal}, 0
                    signal.push(chunk)
                    values += chunk.samples.size * max(1, int(self._settings.rate / (chunk.rate or np.inf)))
                case Marker(time=time):
                    signal.mark(time)
                case Span() if labelled:
                    self.timelines[event.sensor, signal.era].write(event.label, event.start, event.end)
        for signal in self._signals.values():
            signal.finish()
        windows += len(runs := self._drain(self._signals.values()))
        self._remark(windows > 0)
        yield runs

    def _signal(self, sensor: str) -> SensorSignal:
        if sensor not in self._signals:
            if len(self._signals) == limits.SENSORS:
                raise InputError(
                    f"{self._recording.path} names over {limits.SENSORS:,} sensors. "
                    "Split it, or choose another column with --sensor-column."
                )
            self._signals[sensor] = SensorSignal(sensor, self._settings, self._first_segments.get(sensor, 0))
        return self._signals[sensor]

    def _drain(self, signals: Iterable[SensorSignal]) -> list[Run]:
        runs = [run for signal in signals for run in signal.drain()[1]]
        self._first_segments.update({run.sensor: run.segment + 1 for run in runs})
        return runs

    def _remark(self, any_window: bool) -> None:
        remarks, totals = self._recording.remarks, defaultdict[str, int](int)
        named = 0
        for sensor, signal in self._signals.items():
            if (problem := signal.problem) and (named := named + 1) <= _NAMED_PROBLEMS:
                remarks.note(problem if len(self._signals) == 1 else f"{sensor}: {problem}")
            for name, count in signal.counts.items():
                totals[name] += count
        if self._recording.series:
            totals.pop("gaps", None)  # the pauses between its series
        counted = [f"{name.replace('_', ' ')} {count:,}" for name, count in totals.items() if count]
        if named > _NAMED_PROBLEMS:
            remarks.note(f"{named - _NAMED_PROBLEMS:,} more sensors have such problems.")
        if counted:
            remarks.note(f"Counted: {', '.join(counted)}.")
        if not any_window:
            events = self._settings.events
            fix = "Mark events with labels or --marker-column" if events else "Shorten signal.window"
            remarks.note(f"It gives no window of {self._settings.window} unbroken samples. {fix}.")


def runs_of(recording: Recording, signal: SignalSettings) -> Iterator[list[Run]]:
    """Every window of a recording, a batch at a time."""
    return filter(None, _Cutter(recording, signal, {}).runs(labelled=False))


def labelled_windows(
    recordings: Iterable[Recording], signal: SignalSettings, named: dict[str, None] | None = None
) -> Iterator[Windows]:
    """The windows that one class covers, a batch at a time, in the order recorded.

    `named` collects every class that the recordings name, whether or not a window fits inside it.
    """
    first_segments: dict[str, int] = {}
    for recording in recordings:
        cutter = _Cutter(recording, signal, first_segments)
        # Smoothed times may run a little ahead of the stamps, so a batch waits for the next one's labels.
        held: list[Run] = []
        for runs in cutter.runs(labelled=True):
            yield from _label(held, cutter, signal)
            held = runs
        yield from _label(held, cutter, signal)
        if named is not None:
            named.update({span.label: None for line in cutter.timelines.values() for span in line.spans})


def _label(runs: list[Run], cutter: _Cutter, signal: SignalSettings) -> Iterator[Windows]:
    step = max(1, _COPY_VALUES // (signal.window * len(signal.channels)))
    for run in runs:
        labels = cutter.timelines[run.sensor, run.era].covering(run.starts, signal)
        covered = np.flatnonzero([label is not None for label in labels])
        for first in range(0, len(covered), step):
            rows = covered[first : first + step]
            yield Windows(
                windows_of(run, signal)[rows],
                [labels[row] or "" for row in rows.tolist()],
                [run.sensor] * len(rows),
                np.full(len(rows), run.segment),
                run.index + rows * signal.hop,
                run.starts[rows],
            )
