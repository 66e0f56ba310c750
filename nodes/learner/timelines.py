"""The stored label timelines: one for each era of each sensor.

An era lasts until the sensor's clock steps back, so one time may occur in several. A label goes to
the newest era that it overlaps, and any part of it from before that era began goes on to older
ones. A label that overlaps none is for the present era. What is still to come when an era ends,
such as a label with no end, moves on to the next.
"""

import math
from collections.abc import Iterator

from nodes.storage.history import History, LabelRow
from nodes.storage.learning import Learning
from stream.learning.timeline import Span, Timeline
from stream.signal.settings import SignalSettings

_ERAS_SEARCHED = 64


class Timelines:
    """Lives for one transaction. `changed` gathers the stretches whose windows need another look."""

    def __init__(self, history: History, learning: Learning, signal: SignalSettings) -> None:
        self._history, self._learning, self._signal = history, learning, signal
        self._loaded: dict[tuple[str, int], tuple[float, Timeline, set[Span]]] = {}
        self._extents: dict[tuple[str, int], tuple[int, float, float] | None] = {}
        self._entered: dict[str, int] = {}
        self.changed: dict[tuple[str, int], list[tuple[float, float]]] = {}

    def timeline(self, sensor: str, era: int, since: float) -> Timeline:
        """Whole from `since` on. Earlier spans are left on the disk, for there may be weeks of them."""
        loaded_from, timeline, stored = self._loaded.get((sensor, era)) or (None, Timeline(), set())
        if loaded_from is None or since < loaded_from:
            rows = self._learning.execute(
                """SELECT start, end, label, known, given FROM spans
                   WHERE sensor = ?1 AND era = ?2 AND end >= ?3
                   AND (?4 IS NULL OR end < ?4) AND end <= ifnull(?4, 1e999) ORDER BY end""",
                (sensor, era, since, loaded_from),
            )
            timeline.spans[:0] = earlier = list(map(Span._make, rows))
            stored.update(earlier)
            self._loaded[sensor, era] = since, timeline, stored
        return timeline

    def write(self, label: LabelRow, given: float) -> str | None:
        """Apply a label. Returns a word for its sender if it can teach nothing."""
        sensor, start, end = label.sensor, label.start, label.end
        self.enter(sensor, label.era)
        placed = False
        for era, first, last in self._eras(sensor, label.era):
            present = era == label.era
            if present and label.newest is not None:
                last = label.newest
            if start > last or (end is not None and end <= first):
                continue
            until = end if present else min(last, math.inf if end is None else end)
            known = -math.inf if present and label.newest is None else last
            if max(start, first) < (math.inf if until is None else until):
                self._write(
                    sensor, era, label.label, start if present else max(start, first), until, known, given
                )
            placed, end = True, first
            if start >= first:
                break
        if not placed:
            self._write(sensor, label.era, label.label, start, end, -math.inf, given)
        return None if label.label is None else self._doubt(label, placed)

    def enter(self, sensor: str, era: int) -> None:
        """Note that the sensor has reached this era, and carry over what the last one never got to."""
        if self._entered.get(sensor, -1) >= era:
            return
        stored = self._learning.value("SELECT max(era) FROM spans WHERE sensor = ?", sensor)
        previous = self._entered.get(sensor, stored)
        self._entered[sensor] = era
        if previous is None:
            return
        # Through every era in between, so that the outcome is the same however far behind we are.
        query = "SELECT min(era) FROM stretches WHERE sensor = ? AND era > ? AND era < ?"
        while previous < era:
            following = self._history.value(query, sensor, previous, era) or era
            self._carry(sensor, previous, following)
            previous = following

    def _carry(self, sensor: str, previous: int, era: int) -> None:
        extent = self._extent(sensor, previous)
        if extent and extent[0] == previous:
            ended = extent[2]
        else:  # its samples have expired, if it had any
            spans = self.timeline(sensor, previous, -math.inf).spans
            ended = max((span.known for span in spans), default=-math.inf)
        old = self.timeline(sensor, previous, ended)
        for span in [span for span in old.spans if span.start >= ended or span.end == math.inf]:
            old.spans.remove(span)
            if span.start < ended:
                old.spans.append(span._replace(end=ended))
            endless = span.end == math.inf
            start = -math.inf if endless and span.start <= ended else span.start
            self._write(sensor, era, span.label, start, None if endless else span.end, -math.inf, span.given)

    def save(self) -> None:
        gone, new = [], []
        for (sensor, era), (_, timeline, stored) in self._loaded.items():
            spans = set(timeline.spans)
            gone += [(sensor, era, span.end) for span in stored - spans]
            new += [(sensor, era, *span) for span in spans - stored]
        self._learning.execute_many("DELETE FROM spans WHERE sensor = ? AND era = ? AND end = ?", gone)
        self._learning.execute_many("INSERT INTO spans VALUES (?, ?, ?, ?, ?, ?, ?)", new)

    def _write(
        self,
        sensor: str,
        era: int,
        label: str | None,
        start: float,
        end: float | None,
        known: float,
        given: float,
    ) -> None:
        timeline = self.timeline(sensor, era, start - 2 * self._signal.duration)
        self.changed.setdefault((sensor, era), []).append(timeline.write(label, start, end, known, given))

    def _doubt(self, label: LabelRow, placed: bool) -> str | None:
        signal, about = self._signal, f"A label {label.label!r} for sensor {label.sensor!r}"
        if label.newest is None:
            return f"{about} came before any of its samples. It waits for them; check the name."
        if not placed and label.start < label.newest:
            return f"{about} is older than any stored sample, so it taught nothing."
        if not placed and label.start - label.newest > max(86400, 1000 * signal.duration):
            return f"{about} lies far ahead of the sensor's clock, which reads {label.newest:.0f}."
        if label.end is not None and label.end - label.start < signal.duration - 1 / signal.rate:
            spans = self.timeline(label.sensor, label.era, label.start - 2 * signal.duration)
            if not spans.continues(label.start, 0.5 / signal.rate):
                return f"{about} is too short: it is under one window ({signal.duration:g} s) long."
        return None

    def _eras(self, sensor: str, newest: int) -> Iterator[tuple[int, float, float]]:
        """Each stored era's number, start and end, from `newest` back."""
        for _ in range(_ERAS_SEARCHED):
            if not (extent := self._extent(sensor, newest)):
                return
            yield extent
            newest = extent[0] - 1

    def _extent(self, sensor: str, at_most: int) -> tuple[int, float, float] | None:
        if (sensor, at_most) not in self._extents:
            self._extents[sensor, at_most] = self._history.extent(sensor, at_most)
        return self._extents[sensor, at_most]
