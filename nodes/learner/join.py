"""Joins labels with the stored windows that they cover, whichever came first.

A new label and a new window both just put a stretch of one sensor on the backlog. Working through
it compares what each window there was taught with what its timeline now says. That is safe to
repeat and can stop anywhere, so a label that covers a week is learnt in small commits.
"""

from collections.abc import Iterable, Iterator
from itertools import islice, takewhile

import msgspec
import numpy as np

from nodes.learner.samples import cut_lessons
from nodes.learner.timelines import Timelines
from nodes.storage.history import History, LabelRow
from nodes.storage.learning import Learning, Learnt
from stream.learning.lessons import Lessons, changes
from stream.signal.settings import SignalSettings

_LABELS_A_STEP = 20_000
_WINDOWS_SEEN_A_STEP = 200_000
_WINDOWS_TAUGHT_A_STEP = 4096
_VALUES_TAUGHT_A_STEP = 2**23
_BLOCKS_AT_ONCE = 256
_NEAR_HOPS = 64  # stretches this close are cheaper to look at as one


class Join:
    """One step, inside the learner's transaction and one reading of the history."""

    def __init__(self, history: History, learning: Learning, signal: SignalSettings, now: float) -> None:
        self._history, self._learning, self._signal, self._now = history, learning, signal, now
        self._timelines = Timelines(history, learning, signal, now)
        self._lessons = Lessons()
        self._room = max(
            1, min(_WINDOWS_TAUGHT_A_STEP, _VALUES_TAUGHT_A_STEP // (signal.window * len(signal.channels)))
        )
        self._effort = _WINDOWS_SEEN_A_STEP

    def advance(self, learnt: Learnt) -> Lessons:
        self._read_labels(learnt)
        self._read_blocks(learnt)
        waiting = self._learning.execute("DELETE FROM backlog RETURNING *").fetchall()
        stretches = self._timelines.changed
        for sensor, era, start, end in waiting:
            stretches.setdefault((sensor, era), []).append((start, end))
        near = self._signal.duration + _NEAR_HOPS * self._signal.hop / self._signal.rate
        backlog = [(*key, *stretch) for key, many in stretches.items() for stretch in _merged(many, near)]
        left = []
        # Short stretches go first, so that a fresh label never queues behind a week of old ones.
        for sensor, era, start, end in sorted(backlog, key=lambda stretch: stretch[3] - stretch[2]):
            if (resume := self._reconcile(sensor, era, start, end)) is not None:
                left.append((sensor, era, resume, end))
        self._learning.execute_many("INSERT INTO backlog VALUES (?, ?, ?, ?)", left)
        self._timelines.save()
        return self._lessons

    def _read_labels(self, learnt: Learnt) -> None:
        rows = self._history.execute(
            "SELECT * FROM labels WHERE id > ? ORDER BY id LIMIT ?", (learnt.label, _LABELS_A_STEP)
        )
        doubts: dict[str, None] = {}
        for learnt.label, _, *fields in rows.fetchall():
            if doubt := self._timelines.write(LabelRow(*fields)):
                doubts[doubt] = None
        for doubt in list(doubts)[-20:]:
            self._learning.notify(doubt, self._now)

    def _read_blocks(self, learnt: Learnt) -> None:
        through = (
            self._history.block_end(learnt.block + _WINDOWS_SEEN_A_STEP) or self._history.progress().predicted
        )
        if self._timelines.changed or self._learning.value("SELECT 1 FROM spans"):
            rows = self._history.execute(
                """SELECT sensor, era, min(start), max(last_start) FROM blocks NOT INDEXED
                   WHERE last > ? AND last <= ? GROUP BY sensor, era ORDER BY sensor, era""",
                (learnt.block, through),
            )
            for sensor, era, start, last_start in rows.fetchall():
                self._timelines.enter(sensor, era)
                if self._timelines.timeline(sensor, era, start).reaches(start):
                    end = last_start + self._signal.duration
                    self._timelines.changed.setdefault((sensor, era), []).append(
                        (start + self._signal.duration, end)
                    )
        learnt.block = through

    def _reconcile(self, sensor: str, era: int, start: float, end: float) -> float | None:
        """Deal with the windows that touch this stretch. Returns where to resume, if the step fills up."""
        if self._room <= 0 or self._effort <= 0:
            return start
        duration = self._signal.duration
        rows = self._history.execute(
            """SELECT last, segment, first, starts, start, last_start FROM blocks
               WHERE sensor = ? AND era = ? AND last_start >= ? ORDER BY last_start""",
            (sensor, era, start - duration - 1 / self._signal.rate),
        )
        touching = takewhile(lambda row: row[4] <= end, rows)
        while blocks := list(islice(touching, _BLOCKS_AT_ONCE)):
            if (stopped := self._compare(sensor, era, blocks)) is not None:
                return stopped + duration
            if self._effort <= 0 and len(blocks) == _BLOCKS_AT_ONCE:
                return float(blocks[-1][5]) + duration
        return None

    def _compare(
        self, sensor: str, era: int, blocks: list[tuple[int, int, int, bytes, float, float]]
    ) -> float | None:
        """Returns the start of the block at which the step filled up, if it did."""
        starts = np.frombuffer(b"".join(block[3] for block in blocks), "<f8")
        wanted = self._timelines.timeline(sensor, era, blocks[0][4]).covering(starts, self._signal)
        numbers = msgspec.json.encode([block[0] for block in blocks]).decode()
        query = "SELECT block, labels FROM taught WHERE block IN (SELECT value FROM json_each(?))"
        records = dict(self._learning.execute(query, (numbers,)))
        self._effort -= len(starts)
        updates, picks = [], dict[int, list[tuple[int, float, str]]]()
        stopped, at, hop = None, 0, self._signal.hop
        for number, segment, first, packed, start, last_start in blocks:
            count = len(packed) // 8
            labels, at = wanted[at : at + count], at + count
            taught = msgspec.msgpack.decode(records[number]) if number in records else [None] * count
            if labels == taught:
                continue
            withdrawn, fresh = changes(taught, labels)
            if len(fresh) > self._room:
                stopped = start
                for postponed in fresh[self._room :]:
                    labels[postponed] = None
                del fresh[self._room :]
            if withdrawn:
                self._lessons.withdrawn.append((sensor, segment, [first + n * hop for n in withdrawn]))
            self._room -= len(fresh)
            picks.setdefault(segment, []).extend(
                (first + n * hop, starts[at - count + n], str(labels[n])) for n in fresh
            )
            updates.append((number, sensor, era, last_start, msgspec.msgpack.encode(labels)))
            if stopped is not None:
                break
        self._learning.execute_many("REPLACE INTO taught VALUES (?, ?, ?, ?, ?)", updates)
        for segment, windows in picks.items():
            self._lessons.taught += cut_lessons(self._history, self._signal, (sensor, era, segment), windows)
        return stopped


def _merged(stretches: Iterable[tuple[float, float]], near: float) -> Iterator[tuple[float, float]]:
    (start, end), *others = sorted(stretches)
    for next_start, next_end in others:
        if next_start > end + near:
            yield start, end
            start = next_start
        end = max(end, next_end)
    yield start, end
