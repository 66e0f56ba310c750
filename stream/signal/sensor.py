"""One sensor's signal: chunks in, clean stretches and windows out.

    chunks ─> Source ─┬─> Fusion ─> filters ─> stretches ─> Slider or EventCutter ─> runs
    chunks ─> Source ─┘

The output is a pure function of the chunks, their arrival times and the markers. So recovery is replay,
and `classify` agrees with the daemons. Two things keep it so: every stage gives the same samples however
they are split, and whatever is overdue is given up in the order of its deadline, whenever that is noticed.
"""

import math
from collections import Counter
from dataclasses import dataclass, field

import numpy as np

from stream.arrays import Booleans, Float64
from stream.signal import filters
from stream.signal.clock import LONG_CHUNK
from stream.signal.cutting import EventCutter, Slider
from stream.signal.fusion import Fusion
from stream.signal.pieces import Chunk, Piece, Run, Stretch
from stream.signal.settings import SignalSettings
from stream.signal.source import Source
from stream.state import storable

_RIVALRY = 10.0  # seconds; a source that is replaced twice in this time has a rival


@storable
@dataclass(slots=True, eq=False)
class SensorSignal:
    """Drain it before packing it: output is not part of its state. Chunks must pass `check_source`."""

    sensor: str
    settings: SignalSettings
    first_segment: int = 0  # segments and eras count up from here
    _gathered: list[Chunk] = field(default_factory=list)  # of one source; worked on together when needed
    _now: float = -math.inf
    _sources: list[Source] = field(default_factory=list)
    _fusion: Fusion | None = None
    _filter_memory: Float64 | None = None
    _cutter: Slider | EventCutter = field(default_factory=Slider)
    _eras: int = 0
    _segments: int = 0
    _index: int = 0
    _last_time: float = -math.inf
    _deadline: float = math.inf
    _past_counts: dict[str, int] = field(default_factory=dict)  # of sources that were replaced
    _replaced: tuple[float, float] = (-math.inf, -math.inf)  # the last two times that happened
    _filters: tuple[Float64, Booleans] | None = field(init=False)
    _stretches: list[Stretch] = field(default_factory=list, init=False)
    _runs: list[Run] = field(default_factory=list, init=False)

    def __post_init__(self) -> None:
        self._filters = filters.design(self.settings) if self.settings.filters else None
        if self._filters and self._filter_memory is None:
            self._filter_memory = np.zeros((len(self._filters[0]), 2, len(self.settings.channels)))
        if self.settings.events and isinstance(self._cutter, Slider):
            self._cutter = EventCutter()

    def push(self, chunk: Chunk) -> None:
        if self._gathered and not self._goes_with(self._gathered[-1], chunk):
            self._work()
        self._gathered.append(chunk)

    def mark(self, time: float) -> None:
        """Note an event. Its samples may have come already, or be yet to come."""
        if isinstance(self._cutter, EventCutter):
            self._work()
            self._runs += self._cutter.mark(self.sensor, self.settings, time)

    def advance(self, now: float) -> None:
        """Give up on what is overdue, as a chunk arriving at `now` would."""
        self._work()
        if self._deadline <= now:
            self._expire(now)

    def finish(self) -> None:
        """Release all that is held."""
        self.advance(math.inf)

    def drain(self) -> tuple[list[Stretch], list[Run]]:
        self._work()
        drained = self._stretches, self._runs
        self._stretches, self._runs = [], []
        return drained

    @property
    def era(self) -> int:
        self._work()
        return self.first_segment + self._eras

    @property
    def newest(self) -> float | None:
        """When the newest sample ends, on the sensor's clock."""
        self._work()
        leader = self._fusion.leader if self._fusion else None
        leading = (source for source in self._sources if leader in (None, source.channels[0]))
        return next((source.clock.newest for source in leading if source.clock.record["index"]), None)

    @property
    def deadline(self) -> float | None:
        """The arrival time from which `advance` would release something."""
        self._work()
        return None if self._deadline == math.inf else self._deadline

    @property
    def counts(self) -> dict[str, int]:
        """All that was not as it should be, by kind."""
        self._work()
        counts = sum((source.counts for source in self._sources), Counter(self._past_counts))
        if self._fusion:
            counts.update(quiet_sources=self._fusion.quiet_sources, incomplete=self._fusion.incomplete)
        if isinstance(self._cutter, EventCutter):
            counts.update(missed_events=self._cutter.missed)
        return dict(+counts)

    @property
    def problem(self) -> str | None:
        """What the sensor's owner should put right, if anything."""
        self._work()
        if self._replaced[0] > self._now - _RIVALRY:
            return (
                "Several sources supply the same channel. Give each its own channels, or its own sensor name."
            )
        problems = [self._fusion.problem(self.settings)] if self._fusion else []
        problems += [source.problem for source in self._sources]
        return " ".join(filter(None, problems)) or None

    def _goes_with(self, last: Chunk, chunk: Chunk) -> bool:
        """Whether the two can be worked on at once. Only a source's clock minds each chunk's own arrival."""
        return (
            chunk.rate == last.rate
            and chunk.channels == last.channels
            and len(chunk.samples) <= LONG_CHUNK >= len(last.samples)
            and not self.settings.events
            and (chunk.arrival == last.arrival or (chunk.rate is None and chunk.channels is None))
        )

    def _work(self) -> None:
        if not (chunks := self._gathered):
            return
        self._gathered = []
        if self._deadline <= chunks[0].arrival:
            self._expire(chunks[0].arrival)
        if isinstance(self._cutter, EventCutter):
            self._cutter.forget(self.settings)
        source = self._source_of(chunks[0])
        self._now = now = chunks[-1].arrival
        self._pass_on(source, source.take(chunks, now), now)

    def _expire(self, now: float) -> None:
        while (due := self._deadline) <= now and due < math.inf:
            source = next((source for source in self._sources if source.deadline == due), self._sources[0])
            self._pass_on(source, source.take([], due), due)

    def _source_of(self, chunk: Chunk) -> Source:
        channels, rate = chunk.channels or self.settings.channels, chunk.rate or self.settings.rate
        for source in self._sources:
            if source.rate == rate and source.channels == channels:
                return source
        rivals = [source for source in self._sources if not set(channels).isdisjoint(source.channels)]
        for source in rivals:
            self._pass_on(source, source.finish(), chunk.arrival)
            self._past_counts = dict(source.counts + Counter(self._past_counts) + Counter(source_changes=1))
            self._sources = [other for other in self._sources if other is not source]
            if self._fusion:
                self._fusion.remove(source)
        if rivals:
            self._replaced = self._replaced[1], chunk.arrival
        if channels != self.settings.channels and not self._fusion:
            self._fusion = Fusion(1 / self.settings.rate, len(self.settings.channels))
        self._sources.append(Source.start(self.settings, channels, rate))
        return self._sources[-1]

    def _pass_on(self, source: Source, pieces: list[Piece], now: float) -> None:
        if self._fusion:
            self._fusion.add(self.settings, source, pieces, now)
            pieces = self._fusion.release(now)
            self._deadline = min(self._fusion.deadline, *(source.deadline for source in self._sources))
        else:
            self._deadline = source.deadline
        for piece in pieces:
            self._emit(piece)

    def _emit(self, piece: Piece) -> None:
        if self._filters and self._filter_memory is not None:
            piece = filters.filtered(piece, *self._filters, self._filter_memory)
        if piece.fresh:
            self._eras += piece.times.item(0) <= self._last_time
            self._segments, self._index = self._segments + 1, 0
        era, segment = self.first_segment + self._eras, self.first_segment + self._segments - 1
        stretch = Stretch(era, segment, self._index, piece.samples, piece.times)
        self._index, self._last_time = self._index + len(piece.times), piece.times.item(-1)
        self._stretches.append(stretch)
        self._runs += self._cutter.take(self.sensor, self.settings, stretch)


def warm_up(settings: SignalSettings) -> None:
    """Load the compiled code of every stage now, so that no real chunk has to wait for it."""
    signal = SensorSignal("", settings)
    samples = np.zeros((2, len(settings.channels)), np.float32)
    for columns in filter(len, np.array_split(np.arange(len(settings.channels)), 2)):
        channels = tuple(settings.channels[column] for column in columns)
        signal.push(Chunk(samples[:, columns], 0.0, rate=settings.rate * 2, channels=channels))
    signal.finish()
