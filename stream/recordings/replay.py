"""A recording as what a publisher would send: chunks, event markers, and labels behind their samples.

`publish` sends these events, and `train` and `classify` hand the same ones to the same signal code.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from stream.arrays import Float64
from stream.recordings.recording import Block, Names, Recording
from stream.signal.pieces import Chunk
from stream.signal.settings import SignalSettings

_NO_MARKER = (None, "0")
_CROWD = 40


@dataclass(slots=True)
class Samples:
    sensor: str
    chunk: Chunk


@dataclass(slots=True)
class Span:
    """A label for samples that have been sent."""

    sensor: str
    label: str
    start: float
    end: float


@dataclass(slots=True)
class Marker:
    sensor: str
    time: float


Event = Samples | Span | Marker


class Spans:
    """Turns one sensor's labels, one a sample, into intervals that do not depend on the chunking."""

    def __init__(self, sensor: str, rate: float, signal: SignalSettings) -> None:
        self._sensor, self._period = sensor, 1 / rate
        # A label crosses any hole that the signal bridges, and the pauses between bursts, but no real gap.
        self._pause = max(2.0, (signal.longest_hole + 2) / min(rate, signal.rate))
        self._open: Span | None = None
        # The pipeline warns of a label that is shorter than a window and continues no other.
        self._least_first, self._continued = signal.duration - 1 / signal.rate, False

    def add(self, times: Float64, labels: Names) -> tuple[list[Span], list[float]]:
        """The spans that these samples close, and the times at which a label sets in."""
        changes = (np.diff(labels.codes) != 0) | (np.diff(times) > self._pause)
        edges = [0, *(np.flatnonzero(changes) + 1).tolist(), len(times)]
        closed, onsets = [], []
        for first, last in pairwise(edges):
            label, start = labels.names[labels.codes[first]], float(times[first])
            end, span = float(times[first:last].max()) + self._period, self._open
            if span and span.label == label and abs(start - span.end + self._period) <= self._pause:
                span.end = max(span.end, end)
                continue
            closed += self.take()
            self._open = None if label is None else Span(self._sensor, label, start, end)
            self._continued = False
            onsets += [] if label is None else [start]
        return closed, onsets

    def part(self, least: float) -> list[Span]:
        """As `take`, for a span that may yet grow."""
        return self.take(least if self._continued else max(least, self._least_first))

    def take(self, least: float = 0.0) -> list[Span]:
        """The open span so far, if it is longer than `least` seconds. Its sequel starts where it ends."""
        span = self._open
        if span is None or span.end - span.start <= least:
            return []
        self._open, self._continued = Span(span.sensor, span.label, span.end, span.end), True
        return [span]


def replay(
    recording: Recording, signal: SignalSettings, rows: int | None = None, label_every: float = 0.0
) -> Iterator[Event]:
    """Chunks of about `rows` samples. A long label comes in parts of over `label_every` seconds."""
    rate = recording.rate if recording.declared and recording.rate != signal.rate else None
    player = Player(signal, recording.sensor, rate, recording.stamped, label_every)
    for block in recording.blocks():
        sensors = len(block.sensors.names) - 1 if block.sensors else 1
        # A message costs the same whatever it holds, so a crowd of sensors gets longer chunks.
        step = rows * max(sensors, 1) * (1 + sensors // _CROWD) if rows else len(block.times)
        for part in block.parts(step):
            yield from player.play(part)
    yield from player.finish()
    recording.untidy = player.untidy and not recording.series


class Player:
    def __init__(
        self, signal: SignalSettings, sensor: str, rate: float | None, stamped: bool, label_every: float
    ) -> None:
        self._signal, self._sensor, self._rate = signal, sensor, rate
        self._stamped, self._label_every = stamped, label_every
        self._spans: dict[str, Spans] = {}
        self._newest: dict[str, float] = {}
        self._marker: dict[str, str | None] = {}
        self.untidy = False

    def play(self, block: Block) -> Iterator[Event]:
        for sensor, part in by_sensor(block, self._sensor):
            if sensor not in self._spans:
                self._spans[sensor] = Spans(sensor, self._rate or self._signal.rate, self._signal)
            # A label means the newest samples at its time, so it must leave before the clock steps back.
            period = 1 / (self._rate or self._signal.rate)
            steps = np.diff(part.times, prepend=self._newest.get(sensor, part.times[0] - period))
            even = 0.5 * period < steps.min() and steps.max() < 1.5 * period
            self.untidy = self.untidy or not (even and np.isfinite(part.samples).all())
            back = np.flatnonzero(steps < -self._signal.reorder).tolist()
            self._newest[sensor] = part.times[-1]
            for count, (first, last) in enumerate(pairwise([0, *back, len(steps)])):
                if count:
                    yield from self._spans[sensor].take()
                    self._spans[sensor] = Spans(sensor, self._rate or self._signal.rate, self._signal)
                if last > first:
                    yield from self._events(sensor, part.take(slice(first, last)))

    def finish(self) -> Iterator[Event]:
        for spans in self._spans.values():
            yield from spans.take()

    def _events(self, sensor: str, block: Block) -> Iterator[Event]:
        spans = self._spans[sensor]
        closed, onsets = spans.add(block.times, block.labels) if block.labels else ([], [])
        t0, stamps = (None, block.times) if self._stamped else (float(block.times[0]), None)
        yield Samples(sensor, Chunk(block.samples, 0.0, t0, stamps, self._rate))
        if self._signal.events:
            times = self._marked(sensor, block.times, block.markers) if block.markers else onsets
            yield from (Marker(sensor, time) for time in times)
        yield from closed + spans.part(self._label_every)

    def _marked(self, sensor: str, times: Float64, markers: Names) -> Iterable[float]:
        """The times at which the marker column turns to a value other than 0."""
        starts = np.flatnonzero(np.diff(markers.codes, prepend=-1))
        for time, marker in zip(times[starts].tolist(), markers.take(starts).tolist(), strict=True):
            if marker not in _NO_MARKER and marker != self._marker.get(sensor):
                yield time
            self._marker[sensor] = marker


def by_sensor(block: Block, default: str) -> Iterator[tuple[str, Block]]:
    """Each sensor's rows, in their order."""
    if block.sensors is None:
        yield default, block
        return
    block = block.take(np.argsort(block.sensors.codes, kind="stable"))
    assert block.sensors
    names, codes = block.sensors.names, block.sensors.codes
    for first, last in pairwise([0, *(np.flatnonzero(np.diff(codes)) + 1).tolist(), len(codes)]):
        yield names[codes[first]] or default, block.take(slice(first, last))
