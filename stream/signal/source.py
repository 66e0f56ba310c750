"""One publisher's part of a sensor: its chunks are placed, watched, bridged and resampled."""

import math
from collections import Counter
from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import numpy as np

from stream.signal.bridging import Bridger
from stream.signal.clock import SourceClock
from stream.signal.health import SourceHealth, watch
from stream.signal.pieces import Chunk, Piece
from stream.signal.placing import BREAK, SKIPPED, TIME
from stream.signal.resampling import Resampler
from stream.signal.settings import LONGEST_WAIT, SignalSettings, is_slow
from stream.state import storable

FUSION_WAIT = 2.0  # seconds for which a sensor's sources wait for each other


@storable
@dataclass(slots=True)
class Source:
    channels: tuple[str, ...]
    rate: float
    slow: bool
    patience: float  # seconds of silence after which the resampler makes do with what it has
    clock: SourceClock
    health: SourceHealth
    bridger: Bridger
    resampler: Resampler | None
    heard: float = 0.0

    @classmethod
    def start(cls, settings: SignalSettings, channels: tuple[str, ...], rate: float) -> Self:
        width, duration = len(channels), settings.duration
        slow = is_slow(settings, width, rate)
        longest = int(settings.longest_hole * rate / settings.rate + 1e-9)
        return cls(
            channels,
            rate,
            slow,
            0.9 * (FUSION_WAIT if width < len(settings.channels) else LONGEST_WAIT),
            SourceClock.start(width, rate, longest, settings.reorder, duration),
            SourceHealth.start(width, rate, duration),
            Bridger(longest, np.zeros((1, width), np.float32), np.zeros(1)),
            None if slow or rate == settings.rate else Resampler.start(width, rate, settings.rate),
        )

    @property
    def deadline(self) -> float:
        deadline = self.clock.deadline
        if deadline == math.inf and self.resampler and self.resampler.waiting:
            return self.heard + self.patience
        return deadline

    @property
    def counts(self) -> Counter[str]:
        return Counter(self.clock.counts | self.health.counts) + Counter(gaps=self.bridger.gaps)

    @property
    def problem(self) -> str | None:
        return self.health.problem(self.channels, self.clock.record["offered"])

    def take(self, chunks: list[Chunk], now: float) -> list[Piece]:
        """What these chunks give, and what is overdue by `now`."""
        if chunks:
            self.heard = chunks[-1].arrival
        samples, table, count, plain = self.clock.place(chunks, now)
        pieces = []
        if count:
            unstamped = bool(self.clock.record["unstamped"])
            clean = watch(self.health.state, self.health.channels, samples, table, unstamped)
            if plain and clean:
                pieces = self.bridger.take(samples, table[TIME], None)
            else:
                times, skipped = table[TIME, :count], table[SKIPPED, :count]
                breaks = (skipped == BREAK).nonzero()[0].tolist()
                for first, stop in pairwise(sorted({0, *breaks, count})):
                    if skipped[first] == BREAK:
                        self.bridger.restart()
                    pieces += self.bridger.take(samples[first:stop], times[first:stop], skipped[first:stop])
        if self.resampler:
            pieces = [made for piece in pieces for made in self.resampler.take(piece)]
            if now >= self.heard + self.patience:
                pieces += self.resampler.flush()
        return pieces

    def finish(self) -> list[Piece]:
        return self.take([], math.inf)
