"""Joins sources that each supply some of a sensor's channels.

One source leads: its samples set the times and the breaks. The others give their nearest sample, or
their latest if they are slow. The leader's samples wait for the others, but a source that keeps them
waiting is called quiet, and its last value stands until it catches up. If the leader falls silent,
another source takes over. Nothing comes out until each channel has had a value.
"""

from dataclasses import dataclass, field

import numpy as np

from stream.arrays import Float32, Float64
from stream.signal.health import listed
from stream.signal.pieces import Piece
from stream.signal.settings import SignalSettings
from stream.signal.source import FUSION_WAIT, SLOW, Source
from stream.state import storable

_MOST_BYTES = 2**24  # by which one source may be ahead of the others


@storable
@dataclass(slots=True, eq=False)
class Feed:
    """What one source has ready. After the first, which may be spent, its samples are still to be used."""

    columns: list[int]
    period: float
    slow: bool
    samples: Float32
    marks: Float64  # of each sample: its time, when it came, and whether a break precedes it
    spent: int = 0
    heard: float = 0.0
    quiet: bool = False

    @property
    def times(self) -> Float64:
        return self.marks[0, :]

    @property
    def room(self) -> int:
        return _MOST_BYTES // (4 * len(self.columns) + 24)

    def drop(self, count: int) -> None:
        """Use up the first `count` samples, but keep the last of them to fall back on."""
        if count > self.spent:
            self.samples, self.marks, self.spent = self.samples[count - 1 :], self.marks[:, count - 1 :], 1


@storable
@dataclass(slots=True)
class Fusion:
    period: float
    width: int
    feeds: dict[str, Feed] = field(default_factory=dict)  # by their first channel
    leader: str | None = None
    reached: float = -np.inf  # the time of the last sample that went out
    broken: bool = True
    astray: list[int] = field(default_factory=list)  # the columns whose source's clock is far ahead
    quiet_sources: int = 0
    incomplete: int = 0

    @property
    def deadline(self) -> float:
        if self.leader is None:
            return np.inf
        lead = self.feeds[self.leader]
        if lead.spent < len(lead.samples):
            return float(lead.marks[1, lead.spent]) + FUSION_WAIT
        if heir := self._heir():
            return max(lead.heard, float(self.feeds[heir].marks[1, self.feeds[heir].spent])) + FUSION_WAIT
        return np.inf

    def problem(self, settings: SignalSettings) -> str | None:
        names, columns = settings.channels, np.arange(self.width)
        supplied = [column for feed in self.feeds.values() for column in feed.columns]
        if self.incomplete and len(supplied) < self.width:
            missing = listed(names, ~np.isin(columns, supplied))
            return f"No source has supplied {missing}, so there are no windows. Start its publisher."
        if self.leader is None and len(supplied) == self.width:
            return f"Every source is over {SLOW} times slower than signal.rate. Lower signal.rate."
        if quiet := [column for feed in self.feeds.values() if feed.quiet for column in feed.columns]:
            return (
                f"The source of {listed(names, np.isin(columns, quiet))} is quiet, or its clock is behind "
                "the others. Its last value is used."
            )
        if self.astray:
            return (
                f"The source of {listed(names, np.isin(columns, self.astray))} has a clock far ahead of the "
                "others. Stamp all of a sensor's sources by one clock."
            )
        return None

    def add(self, settings: SignalSettings, source: Source, pieces: list[Piece], now: float) -> None:
        name = source.channels[0]
        for piece in pieces:
            if name not in self.feeds:
                columns = [settings.channels.index(channel) for channel in source.channels]
                period = 1 / source.rate if source.slow else self.period
                self.feeds[name] = Feed(columns, period, source.slow, piece.samples[:0], np.empty((3, 0)))
            if self.leader is None and not source.slow:
                self.leader = name
            feed, marks = self.feeds[name], np.zeros((3, len(piece.times)))
            marks[0], marks[1], marks[2, 0] = piece.times, now, piece.fresh
            if name != self.leader and len(feed.times) and piece.times[0] <= feed.times[-1]:
                feed.samples, feed.marks, feed.spent = feed.samples[:0], feed.marks[:, :0], 0
            feed.samples = np.concatenate([feed.samples, piece.samples])
            feed.marks, feed.heard = np.concatenate([feed.marks, marks], axis=1), now
            feed.quiet &= bool(piece.times[-1] + feed.period < self.reached - FUSION_WAIT)
            if name != self.leader:
                self._trim(feed)
                feed.drop(len(feed.samples) - feed.room)

    def remove(self, source: Source) -> None:
        self.feeds.pop(source.channels[0], None)
        if self.leader not in self.feeds:
            self.leader = next((name for name, feed in self.feeds.items() if not feed.slow), None)
        self.broken = True

    def release(self, now: float) -> list[Piece]:
        pieces: list[Piece] = []
        while self.leader is not None:
            lead, deadline = self.feeds[self.leader], self.deadline
            others = [feed for feed in self.feeds.values() if feed is not lead]
            waiting = lead.marks[:, lead.spent :]
            if not waiting.size and now < deadline:
                break
            if not waiting.size:
                self._hand_over(lead)
                continue
            overdue = now >= deadline or len(lead.samples) > lead.room
            if sum(len(feed.columns) for feed in self.feeds.values()) < self.width:
                if not overdue:
                    break
                count = int(waiting[1].searchsorted(waiting[1, 0], "right"))
                lead.drop(lead.spent + count)
                self.incomplete, self.broken = self.incomplete + count, True
                continue
            breaks = waiting[2, 1:].nonzero()[0]
            times = waiting[0, : breaks[0] + 1] if len(breaks) else waiting[0]
            covered = {
                feed: int(times.searchsorted(self._ends(feed)[-1])) for feed in others if not feed.quiet
            }
            if count := min(covered.values(), default=len(times)):
                pieces.append(self._join(lead, others, times[:count]))
            elif overdue:
                for feed in covered:
                    self._call_quiet(feed, not covered[feed])
            else:
                break
        return pieces

    def _join(self, lead: Feed, others: list[Feed], times: Float64) -> Piece:
        samples, stop = np.empty((len(times), self.width), np.float32), lead.spent + len(times)
        samples[:, lead.columns] = lead.samples[lead.spent : stop]
        fresh = self.broken or bool(lead.marks[2, lead.spent])
        lead.drop(stop)
        self.reached, self.broken, self.astray = float(times[-1]), False, []
        for feed in others:
            rows = np.minimum(self._ends(feed).searchsorted(times, "right"), len(feed.times) - 1)
            rows -= (rows > 0) & (feed.times[rows] > times + feed.period)  # within a gap, look back
            samples[:, feed.columns] = feed.samples[rows]
            if feed.times[0] > self.reached + feed.period + FUSION_WAIT:
                self.astray += feed.columns
            self._trim(feed)
        return Piece(fresh, samples, times.copy())

    def _ends(self, feed: Feed) -> Float64:
        """Until when each sample is the one to use."""
        return feed.times + (feed.period - self.period / 2)

    def _trim(self, feed: Feed) -> None:
        feed.drop(int(self._ends(feed).searchsorted(self.reached, "right")))

    def _heir(self) -> str | None:
        """A source that could lead, and has samples beyond those that went out."""
        for name, feed in self.feeds.items():
            if not feed.slow and feed.spent < len(feed.times) and feed.times[-1] > self.reached + self.period:
                return name
        return None

    def _hand_over(self, lead: Feed) -> None:
        self.leader = self._heir()
        assert self.leader is not None
        heir = self.feeds[self.leader]
        heir.drop(int(heir.times.searchsorted(self.reached + self.period / 2)))
        heir.quiet = False
        self.broken |= bool(heir.times[heir.spent] > self.reached + 2 * self.period)
        self._call_quiet(lead, True)

    def _call_quiet(self, feed: Feed, quiet: bool) -> None:
        feed.quiet = quiet
        self.quiet_sources += quiet
