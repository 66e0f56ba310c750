"""Looks over every prediction for drift, and for the stretches most worth a label.

What it holds in memory is only advice in the making, and starts afresh with the learner.
"""

import math
from collections import OrderedDict
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import groupby
from operator import itemgetter
from typing import Any

import numpy as np

from nodes.learner.timelines import Timelines
from nodes.queries.teaching import BUDGET_PERIOD
from nodes.storage.history import History
from nodes.storage.learning import Learning
from stream.learning.drift import RiseDetector, group_size, strangeness
from stream.learning.worth import worth_of
from stream.signal.settings import SignalSettings
from stream.wire.predictions import CHOICE, NOVELTY, PROBABILITIES, class_names

_SENSORS_WATCHED = 20_000
_LEAST_WORTH = 0.2
# A request's worth halves in this many seconds or answers, as the operator's memory and the model move on.
_HALF_LIFE, _HALF_LIFE_ANSWERS = 600.0, 3.0
_REQUESTS_KEPT, _DRIFTS_KEPT = 200, 10_000


@dataclass(slots=True)
class _Watch:
    errors: RiseDetector
    novelty: RiseDetector
    segment: int = -1
    # The start, worth, novelty and choice of each window in an unfinished group.
    windows: list[list[float]] = field(default_factory=list)


class Lookout:
    def __init__(self, history: History, learning: Learning, signal: SignalSettings) -> None:
        self._history, self._learning, self._signal = history, learning, signal
        self._group = group_size(signal)
        self._watches: OrderedDict[str, _Watch] = OrderedDict()

    def see_errors(self, sensor: str, errors: Sequence[bool], time: float, now: float) -> None:
        if self._watch(sensor).errors.rose(errors):
            self._report(sensor, "errors", time, now)

    def see_blocks(self, after: int, through: int, timelines: Timelines, now: float) -> None:
        rows = self._history.execute(
            """SELECT classes, starts, verdicts, sensor, era, segment, last FROM blocks
               WHERE last > ? AND last <= ? ORDER BY last""",
            (after, through),
        )
        best: dict[tuple[str, str], tuple[Any, ...]] = {}
        for classes, blocks in groupby(rows, itemgetter(0)):
            self._see(class_names(classes), list(blocks), best, now)
        wanted = sorted(best.items(), key=lambda item: item[1][0], reverse=True)[:_REQUESTS_KEPT]
        self._learning.execute_many(
            """REPLACE INTO requests SELECT ?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8
               WHERE NOT EXISTS (SELECT 1 FROM requests WHERE sensor = ?1 AND guess = ?2 AND rank >= ?8)""",
            [
                (sensor, guess, era, start, end, *rest, math.log2(worth) + now / _HALF_LIFE)
                for (sensor, guess), (worth, era, start, end, *rest) in wanted
                if not timelines.timeline(sensor, era, start).touches(start, end)
            ],
        )

    def see_labels(self, labelled: Sequence[tuple[str, float, float]], now: float) -> None:
        """A label answers the requests that it overlaps, and spends one of the budget on them."""
        if not labelled:
            return
        asked: dict[str, list[tuple[float, float]]] = {}
        for sensor, start, end in self._learning.execute("SELECT sensor, start, end FROM requests"):
            asked.setdefault(sensor, []).append((start, end))
        for sensor, start, end in labelled:
            if any(first < end and start < last for first, last in asked.get(sensor, ())):
                self.close_requests(sensor, start, end, now)

    def close_requests(self, sensor: str, start: float, end: float, now: float) -> None:
        query = "DELETE FROM requests WHERE sensor = ? AND start < ? AND end > ?"
        if self._learning.execute(query, (sensor, end, start)).rowcount:
            self._learning.execute("INSERT INTO spent VALUES (?)", (now,))
            self._learning.execute("UPDATE requests SET rank = rank - 1 / ?", (_HALF_LIFE_ANSWERS,))

    def trim(self, removed: int, now: float) -> None:
        self._learning.execute("DELETE FROM spent WHERE stored < ?", (now - BUDGET_PERIOD,))
        self._learning.execute(
            """DELETE FROM requests
               WHERE block <= ? OR rank <= (SELECT rank FROM requests ORDER BY rank DESC LIMIT 1 OFFSET ?)""",
            (removed, _REQUESTS_KEPT),
        )
        self._learning.keep_newest("drifts", _DRIFTS_KEPT)

    def _see(
        self,
        classes: tuple[str, ...],
        blocks: list[Any],
        best: dict[tuple[str, str], tuple[Any, ...]],
        now: float,
    ) -> None:
        starts = np.frombuffer(b"".join([block[1] for block in blocks]), "<f8")
        table = np.frombuffer(b"".join([block[2] for block in blocks]), "<f4").reshape(len(starts), -1)
        novelty, group, first = table[:, NOVELTY], self._group, 0
        columns = starts, worth_of(table[:, PROBABILITIES:], novelty), novelty, table[:, CHOICE]
        windows = np.column_stack(columns).tolist()
        for _, packed, _, sensor, era, segment, block in blocks:
            watch = self._watch(sensor)
            if watch.segment != segment:
                watch.segment, watch.windows = segment, []
            held = watch.windows + windows[first : first + len(packed) // 8]
            first += len(packed) // 8
            whole = len(held) - len(held) % group
            watch.windows = held[whole:]
            for at in range(0, whole, group):
                times, worths, novelties, choices = zip(*held[at : at + group], strict=True)
                end, worth, strange = (
                    times[-1] + self._signal.duration,
                    sum(worths) / group,
                    sum(novelties) / group,
                )
                if classes and watch.novelty.rose([strangeness(strange)]):
                    self._report(sensor, "signal", end, now)
                key = sensor, classes[int(choices[-1])] if classes else ""
                if worth >= best.get(key, (_LEAST_WORTH,))[0]:
                    reason = "unknown" if strange > 1 or len(classes) < 2 else "unsure"
                    best[key] = worth, era, times[0], end, block, reason

    def _watch(self, sensor: str) -> _Watch:
        if watch := self._watches.get(sensor):
            self._watches.move_to_end(sensor)
            return watch
        if len(self._watches) >= _SENSORS_WATCHED:
            self._watches.popitem(last=False)
        return self._watches.setdefault(sensor, _Watch(RiseDetector(self._group), RiseDetector(1)))

    def _report(self, sensor: str, cause: str, time: float, now: float) -> None:
        self._learning.execute("INSERT INTO drifts VALUES (NULL, ?, ?, ?, ?)", (now, sensor, cause, time))
        # The model hears of it with the sensor's next labels: without labels, it never changes.
        self._learning.execute("REPLACE INTO drifted VALUES (?)", (sensor,))
