"""What one sensor was doing when, according to its labels."""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Iterable
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from stream.arrays import Float64
from stream.signal.settings import SignalSettings

_START, _END = attrgetter("start"), attrgetter("end")


class Span(NamedTuple):
    start: float
    end: float  # infinite until the next label comes
    label: str
    known: float = -math.inf  # the sensor's time when the label came, or at its last expired window if later
    given: float = 0.0  # when it came, on the pipeline's clock


class Timeline:
    """Spans that never overlap, in time order. The last write wins."""

    def __init__(self, spans: Iterable[Span] = ()) -> None:
        self.spans = list(spans)

    def write(
        self, label: str | None, start: float, end: float | None, known: float = -math.inf, given: float = 0.0
    ) -> tuple[float, float]:
        """Label a stretch, or erase it with None. Returns the stretch in which anything may have changed."""
        spans = self.spans
        if end is None:
            following = bisect_right(spans, start, key=_START)
            end = spans[following].start if following < len(spans) else math.inf
        if end <= start:  # as when a very short `last` is lost in rounding
            return start, start
        first, stop = bisect_right(spans, start, key=_END), bisect_left(spans, end, key=_START)
        replacement = [] if label is None else [Span(start, end, label, known, given)]
        changed_until = end
        if first < stop:
            head, tail = spans[first], spans[stop - 1]
            if head.start < start:
                replacement.insert(0, Span(head.start, start, *head[2:]))
            if tail.end == math.inf and tail.start <= start and label is not None:
                changed_until = tail.end
            elif tail.end > end:
                replacement.append(Span(end, *tail[1:]))
        spans[first:stop] = replacement
        return start, changed_until

    def touches(self, start: float, end: float) -> bool:
        at = bisect_right(self.spans, start, key=_END)
        return at < len(self.spans) and self.spans[at].start < end

    def continues(self, start: float, slack: float) -> bool:
        """Whether the span that begins at `start` carries on from one of the same class."""
        at = bisect_left(self.spans, start, key=_START)
        before, span = self.spans[at - 1 : at + 1] if 0 < at < len(self.spans) else (None, None)
        return bool(before and span and before.label == span.label and start <= before.end + slack)

    def covering(self, starts: Float64, signal: SignalSettings) -> list[str | None]:
        """For each window, in time order, the class that covers all of it, give or take half a sample."""
        if not len(starts):
            return []
        slack = 0.5 / signal.rate
        first = bisect_left(self.spans, starts.item(0), key=_END)
        stop = bisect_right(self.spans, starts.item(-1) + signal.duration, key=_START)
        labels: list[str | None] = [None]
        begins, ends = [-math.inf], [-math.inf]
        for start, end, label, _, _ in self.spans[first:stop]:
            if label == labels[-1] and start <= ends[-1] + slack:
                ends[-1] = end
            else:
                labels.append(label)
                begins.append(start)
                ends.append(end)
        found = np.searchsorted(begins, starts + slack, side="right") - 1
        found[np.asarray(ends)[found] < starts + signal.duration - slack] = 0
        return [labels[number] for number in found.tolist()]

    def came_after(self, start: float, signal: SignalSettings) -> bool:
        """Whether a covered window was complete before its label came, so that it is a fair test."""
        end = start + signal.duration - 0.5 / signal.rate
        return self.spans[bisect_left(self.spans, end, key=_END)].known >= end
