"""Joins sources that each supply some of a sensor's channels.

One source leads: its samples set the times and the breaks. The others give their nearest sample, or
their latest if they are slow. The leader's samples wait for the others, but a source that keeps them
waiting is called quiet, and its last value stands until it catches up. If the leader falls silent,
another source takes over. Nothing comes out until each channel has had a value.
"""

from bisect import bisect_right
from dataclasses import dataclass, field

import numpy as np

from stream.signal.feeds import CAME, TIME, Feed
from stream.signal.health import listed
from stream.signal.pieces import Piece
from stream.signal.settings import SLOW, SignalSettings
from stream.signal.source import FUSION_WAIT, Source
from stream.state import storable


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
        if lead.waiting:
            return lead.waiting_since + FUSION_WAIT
        if heir := self._heir():
            return max(lead.heard, self.feeds[heir].waiting_since) + FUSION_WAIT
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
        if not pieces:
            return
        name = source.channels[0]
        if name not in self.feeds:
            columns = np.array([settings.channels.index(channel) for channel in source.channels], np.int64)
            period = 1 / source.rate if source.slow else self.period
            lasts = period - self.period / 2
            self.feeds[name] = Feed(
                columns, period, lasts, source.slow, pieces[0].samples[:0], np.empty((0, 3))
            )
        if self.leader is None and not source.slow:
            self.leader = name
        feed = self.feeds[name]
        feed.extend(pieces, now, leads=name == self.leader)
        feed.quiet &= feed.newest + feed.period < self.reached - FUSION_WAIT
        if name != self.leader:
            feed.drop(max(feed.rows_before(self.reached - feed.lasts), len(feed.marks) - feed.room))

    def remove(self, source: Source) -> None:
        self.feeds.pop(source.channels[0], None)
        if self.leader not in self.feeds:
            self.leader = next((name for name, feed in self.feeds.items() if not feed.slow), None)
        self.broken = True

    def release(self, now: float) -> list[Piece]:
        pieces: list[Piece] = []
        while self.leader is not None:
            lead = self.feeds[self.leader]
            if not lead.waiting:
                if now < self.deadline:
                    break
                self._hand_over(lead)
                continue
            others = [feed for feed in self.feeds.values() if feed is not lead]
            covered = {feed: feed.newest + feed.lasts for feed in others if not feed.quiet}
            complete = sum(len(feed.columns) for feed in self.feeds.values()) == self.width
            until, first = min(covered.values(), default=np.inf), lead.marks.item(lead.spent, TIME)
            if complete and first < until:
                pieces.append(self._join(lead, others, until))
            elif now < self.deadline and len(lead.marks) <= lead.room:
                break
            elif complete:
                self._call_quiet([feed for feed in covered if covered[feed] <= first])
            else:
                stop = bisect_right(lead.marks[:, CAME], lead.marks[lead.spent, CAME])
                self.incomplete, self.broken = self.incomplete + stop - lead.spent, True
                lead.drop(stop)
        return pieces

    def _join(self, lead: Feed, others: list[Feed], until: float) -> Piece:
        piece = lead.lead(until, self.width)
        piece.fresh |= self.broken
        self.reached, self.broken, self.astray = piece.times.item(-1), False, []
        for feed in others:
            if feed.marks.item(0, TIME) > self.reached + feed.period + FUSION_WAIT:
                self.astray += feed.columns.tolist()
            feed.follow(piece)
        return piece

    def _heir(self) -> str | None:
        """A source that could lead, and has samples beyond those that went out."""
        for name, feed in self.feeds.items():
            if feed.waiting and not feed.slow and feed.newest > self.reached + self.period:
                return name
        return None

    def _hand_over(self, lead: Feed) -> None:
        self.leader = self._heir()
        assert self.leader is not None
        heir = self.feeds[self.leader]
        heir.drop(heir.rows_before(self.reached + self.period / 2))
        heir.quiet = False
        self.broken |= heir.marks.item(heir.spent, TIME) > self.reached + 2 * self.period
        self._call_quiet([lead])

    def _call_quiet(self, feeds: list[Feed]) -> None:
        for feed in feeds:
            feed.quiet = True
        self.quiet_sources += len(feeds)
