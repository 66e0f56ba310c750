"""One sensor's signal: chunks in, clean stretches and windows out."""

from dataclasses import dataclass, field

import numpy as np

from stream.arrays import Float32, Float64
from stream.signal.pieces import Chunk, Run, Stretch
from stream.signal.settings import SignalSettings
from stream.state import storable


@storable
@dataclass
class SensorSignal:
    sensor: str
    settings: SignalSettings
    first_segment: int = 0
    era: int = -1
    segment: int = -1
    index: int = 0
    next_window: int = 0
    newest: float | None = None
    tail: Float32 | None = None
    tail_times: Float64 | None = None
    counts: dict[str, int] = field(default_factory=dict)
    deadline: float | None = None
    problem: str | None = None
    stretches: list[Stretch] = field(default_factory=list, init=False)
    runs: list[Run] = field(default_factory=list, init=False)

    def __post_init__(self) -> None:
        if self.era < 0:
            self.era, self.segment = self.first_segment, self.first_segment - 1

    def push(self, chunk: Chunk) -> None:
        rate, window, hop = self.settings.rate, self.settings.window, self.settings.hop
        times = chunk.times
        if times is None:
            t0 = chunk.t0 if chunk.t0 is not None else self.newest or chunk.arrival
            times = t0 + np.arange(len(chunk.samples)) / rate
        cuts = np.flatnonzero(np.abs(np.diff(times) - 1 / rate) > 3 / rate) + 1
        for samples, stamps in zip(
            np.split(np.nan_to_num(chunk.samples), cuts), np.split(times, cuts), strict=True
        ):
            if self.newest is None or abs(stamps[0] - self.newest) > 3 / rate:
                self.era += self.newest is not None and bool(stamps[0] < self.newest)
                self.segment += 1
                self.index = self.next_window = 0
                self.tail, self.tail_times = samples[:0], stamps[:0]
            assert self.tail is not None and self.tail_times is not None
            self.stretches.append(Stretch(self.era, self.segment, self.index, samples, stamps))
            self.newest = float(stamps[-1]) + 1 / rate
            held, held_times = np.concatenate([self.tail, samples]), np.concatenate([self.tail_times, stamps])
            self.index += len(samples)
            count = (self.index - self.next_window - window) // hop + 1
            if count > 0:
                first = len(held) - (self.index - self.next_window)
                rows = held[first : first + window + (count - 1) * hop]
                starts = held_times[first : first + count * hop : hop].copy()
                self.runs.append(Run(self.sensor, self.era, self.segment, self.next_window, rows, starts))
                self.next_window += count * hop
            self.tail, self.tail_times = held[-window:], held_times[-window:]

    def mark(self, time: float) -> None:
        """Note an event marker."""

    def advance(self, now: float) -> None:
        """Give up on what is overdue."""

    def finish(self) -> None:
        """Release all that is held."""

    def drain(self) -> tuple[list[Stretch], list[Run]]:
        drained = self.stretches, self.runs
        self.stretches, self.runs = [], []
        return drained
