"""Cuts windows from a sensor's stretches: one every hop, or one at each event."""

from bisect import bisect_left, insort
from dataclasses import dataclass, field

import numpy as np

from stream.arrays import Float32, Float64
from stream.signal.pieces import Run, Stretch
from stream.signal.settings import SignalSettings
from stream.state import storable

MARK_DELAY = 10.0  # seconds by which a marker may trail its samples
_MOST_MARKS = 10_000  # that wait for their samples
_MOST_PARTS = 8  # kept apart, so that a long window is not copied for each short chunk


@storable
@dataclass(slots=True)
class Slider:
    samples: list[Float32] = field(default_factory=list)  # from the next window's start on
    starts: list[float] = field(default_factory=list)  # of the windows that have begun
    next: int = 0

    def take(self, sensor: str, settings: SignalSettings, stretch: Stretch) -> list[Run]:
        if not stretch.index:
            self.samples, self.starts, self.next = [], [], 0
        window, hop = settings.window, settings.hop
        held = stretch.index + len(stretch.times) - self.next
        if held <= 0:
            return []
        between = self.next > stretch.index  # a hop longer than the window leaves samples out
        self.samples.append(stretch.samples[-held:] if between else stretch.samples)
        self.starts += stretch.times[-stretch.index % hop :: hop].tolist()
        if held < window:
            if len(self.samples) == _MOST_PARTS:
                self.samples = [np.concatenate(self.samples)]
            return []
        samples, count = np.concatenate(self.samples), (held - window) // hop + 1
        used, starts = count * hop, np.array(self.starts[:count])
        run = Run(sensor, stretch.era, stretch.segment, self.next, samples[: used - hop + window], starts)
        # A view would keep all of a large block alive.
        self.samples = [samples[used:].copy() if used > window else samples[used:]]
        self.next += used
        del self.starts[:count]
        return [run]


@storable
@dataclass(slots=True)
class _Recent:
    """The end of one segment."""

    segment: int
    index: int
    samples: Float32
    times: Float64
    cut: list[int] = field(default_factory=list)


@storable
@dataclass(slots=True)
class EventCutter:
    era: int = 0
    recent: list[_Recent] = field(default_factory=list)
    marks: list[float] = field(default_factory=list)
    missed: int = 0

    def take(self, sensor: str, settings: SignalSettings, stretch: Stretch) -> list[Run]:
        if stretch.era != self.era and self.recent:
            # Markers whose windows the old clock never finished must not be matched with the new one.
            ahead = [time for time in self.marks if time > self.recent[-1].times[-1]]
            self.missed += len(self.marks) - len(ahead)
            self.recent, self.marks = [], ahead
        self.era = stretch.era
        if stretch.index:
            last = self.recent[-1]
            last.samples = np.concatenate([last.samples, stretch.samples])
            last.times = np.concatenate([last.times, stretch.times])
        else:
            self.recent.append(_Recent(stretch.segment, 0, stretch.samples, stretch.times))
        return self._cut(sensor, settings)

    def mark(self, sensor: str, settings: SignalSettings, time: float) -> list[Run]:
        insort(self.marks, time)
        if len(self.marks) > _MOST_MARKS:
            self.marks.pop()
            self.missed += 1
        return self._cut(sensor, settings)

    def forget(self, settings: SignalSettings) -> None:
        """Call it before each chunk, so that a marker can always refer to the last one, however long."""
        if not self.recent:
            return
        since = self.recent[-1].times[-1] - MARK_DELAY - (settings.window + settings.before) / settings.rate
        self.recent = [part for part in self.recent if part.times[-1] >= since]
        part = self.recent[0]
        count = int(part.times.searchsorted(since))
        part.index, part.samples, part.times = part.index + count, part.samples[count:], part.times[count:]
        part.cut = [index for index in part.cut if index >= part.index]

    def _cut(self, sensor: str, settings: SignalSettings) -> list[Run]:
        runs, half = [], 0.5 / settings.rate
        while self.marks:
            time = self.marks[0]
            number = bisect_left(self.recent, time - half, key=lambda part: part.times[-1])
            if number == len(self.recent):
                break
            part = self.recent[number]
            at = int(part.times.searchsorted(time - half))
            first, stop = at - settings.before, at - settings.before + settings.window
            inside = first >= 0 and (at > 0 or part.times[0] <= time + half)
            if inside and stop > len(part.times) and part is self.recent[-1]:
                break
            del self.marks[0]
            if not inside or stop > len(part.times):
                self.missed += 1
            elif (index := part.index + first) not in part.cut:
                part.cut.append(index)
                samples, starts = part.samples[first:stop].copy(), part.times[first : first + 1].copy()
                runs.append(Run(sensor, self.era, part.segment, index, samples, starts))
        return runs
