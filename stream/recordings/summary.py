"""What a whole recording holds, from one pass over it."""

from collections import Counter
from dataclasses import dataclass, field

import numpy as np

from stream import limits
from stream.arrays import Float64, Integers
from stream.recordings.recording import Block, Names, Recording
from stream.recordings.replay import by_sensor

_MOST_STRETCHES = 100_000


@dataclass
class Summary:
    sums: Float64
    finite: Integers  # how many values of each channel
    samples: int = 0
    start: float = np.inf
    end: float = -np.inf
    labels: Counter[str] = field(default_factory=Counter)  # samples of each
    sensors: Counter[str] = field(default_factory=Counter)
    stretches: list[tuple[str | None, int]] = field(default_factory=list)  # unbroken, with one label or none
    _ends: dict[str, tuple[float, int]] = field(default_factory=dict)  # each sensor's last time and stretch

    @property
    def mean(self) -> list[float | None]:
        return [
            total / n if n else None
            for total, n in zip(self.sums.tolist(), self.finite.tolist(), strict=True)
        ]

    def add(self, block: Block, recording: Recording) -> None:
        values = np.ascontiguousarray(block.samples.T)
        finite = np.isfinite(values)
        self.sums += (values if finite.all() else np.where(finite, values, 0)).sum(axis=1, dtype=np.float64)
        self.finite += np.count_nonzero(finite, axis=1)
        self.samples += len(block.times)
        self.start, self.end = min(self.start, block.times.min()), max(self.end, block.times.max())
        if block.labels and len(self.labels) <= limits.CLASSES:
            counts = np.bincount(block.labels.codes).tolist()
            self.labels.update(
                {name: n for name, n in zip(block.labels.names, counts, strict=False) if name and n}
            )
        if len(self.sensors) <= limits.SENSORS:
            for sensor, part in by_sensor(block, recording.sensor):
                self.sensors[sensor] += len(part.times)
                if len(self.stretches) < _MOST_STRETCHES:
                    self._add_stretches(sensor, part, max(2.0, 5 / (recording.rate or 1.0)))

    def _add_stretches(self, sensor: str, block: Block, pause: float) -> None:
        labels = block.labels or Names.repeated(None, len(block.times))
        breaks = (np.diff(labels.codes) != 0) | (np.abs(np.diff(block.times)) > pause)
        starts = np.flatnonzero(np.append(True, breaks))
        lengths = np.diff(starts, append=len(block.times)).tolist()
        stretches = list(zip(labels.take(starts).tolist(), lengths, strict=True))
        time, last = self._ends.get(sensor, (np.inf, 0))
        if abs(block.times[0] - time) <= pause and self.stretches[last][0] == stretches[0][0]:
            label, length = stretches.pop(0)
            self.stretches[last] = label, self.stretches[last][1] + length
        self.stretches += stretches
        self._ends[sensor] = block.times[-1], len(self.stretches) - 1 if stretches else last


def summarise(recording: Recording, most_samples: float = np.inf) -> Summary:
    width = len(recording.channels)
    summary = Summary(np.zeros(width), np.zeros(width, np.int64))
    for block in recording.blocks():
        summary.add(block, recording)
        if summary.samples >= most_samples:
            break
    return summary
