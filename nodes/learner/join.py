"""Joins labels with the stored windows that they cover, whichever came first.

A new label and a new window both just put a stretch of one sensor on the backlog. Working through
it compares what each window there was taught with what its timeline now says. That is safe to
repeat and can stop anywhere, so a label that covers a week is learnt in small commits.
"""

from collections.abc import Iterable, Iterator
from itertools import islice, takewhile
from typing import NamedTuple

import msgspec
import numpy as np

from nodes.learner.samples import Window, cut_lessons
from nodes.learner.scores import Scores
from nodes.learner.timelines import Timelines
from nodes.storage.history import History
from nodes.storage.learning import Learning
from stream.learning.lessons import Lessons, changes
from stream.signal.settings import SignalSettings
from stream.wire.predictions import CHOICE, PROBABILITIES, class_names

_WINDOWS_SEEN_A_STEP = 200_000
_WINDOWS_TAUGHT_A_STEP = 4096
_VALUES_TAUGHT_A_STEP = 2**23
_BLOCKS_AT_ONCE = 256
_NEAR_HOPS = 64  # stretches this close are cheaper to look at as one


class _Block(NamedTuple):
    last: int
    stored: float
    segment: int
    first: int
    start: float
    last_start: float
    starts: bytes
    classes: bytes
    verdicts: bytes


class Join:
    """One step, inside the learner's transaction and one reading of the history."""

    def __init__(
        self,
        history: History,
        learning: Learning,
        signal: SignalSettings,
        timelines: Timelines,
        scores: Scores,
    ) -> None:
        self._history, self._learning, self._signal = history, learning, signal
        self._timelines, self._scores = timelines, scores
        fitting = _VALUES_TAUGHT_A_STEP // (signal.window * len(signal.channels))
        self._room, self._effort = max(1, min(_WINDOWS_TAUGHT_A_STEP, fitting)), _WINDOWS_SEEN_A_STEP
        self.lessons = Lessons()
        # By sensor: each scored window's start, and whether it was wrong.
        self.errors: dict[str, list[tuple[float, bool]]] = {}

    def disown(self, stretches: Iterable[tuple[str, int, float, float]]) -> None:
        """Before anything else: note that these have lost their labels, which the model no longer holds."""
        for sensor, era, start, end in stretches:
            resume: float | None = start
            while resume is not None and self._room > 0:
                self._effort = _WINDOWS_SEEN_A_STEP
                resume = self._reconcile(sensor, era, resume, end)
            if resume is not None:
                self._timelines.changed.setdefault((sensor, era), []).append((resume, end))
        self.lessons.withdrawn.clear()

    def advance(self) -> None:
        stretches = self._timelines.changed
        for sensor, era, start, end in self._learning.execute("DELETE FROM backlog RETURNING *").fetchall():
            stretches.setdefault((sensor, era), []).append((start, end))
        near = self._signal.duration + _NEAR_HOPS * self._signal.hop / self._signal.rate
        backlog = [(*key, *stretch) for key, many in stretches.items() for stretch in _merged(many, near)]
        left = []
        # Short stretches go first, so that a fresh label never queues behind a week of old ones.
        for sensor, era, start, end in sorted(backlog, key=lambda stretch: stretch[3] - stretch[2]):
            if (resume := self._reconcile(sensor, era, start, end)) is not None:
                left.append((sensor, era, resume, end))
        self._learning.execute_many("INSERT INTO backlog VALUES (?, ?, ?, ?)", left)

    def _reconcile(self, sensor: str, era: int, start: float, end: float) -> float | None:
        """Deal with the windows that touch this stretch. Returns where to resume, if the step fills up."""
        if self._room <= 0 or self._effort <= 0:
            return start
        duration = self._signal.duration
        rows = self._history.execute(
            f"""SELECT {", ".join(_Block._fields)} FROM blocks
                WHERE sensor = ? AND era = ? AND last_start >= ? ORDER BY last_start""",
            (sensor, era, start - duration - 1 / self._signal.rate),
        )
        touching = takewhile(lambda block: block.start <= end, map(_Block._make, rows))
        while blocks := list(islice(touching, _BLOCKS_AT_ONCE)):
            if (stopped := self._compare(sensor, era, blocks)) is not None:
                return stopped + duration
            if self._effort <= 0 and len(blocks) == _BLOCKS_AT_ONCE:
                return blocks[-1].last_start + duration
        return None

    def _compare(self, sensor: str, era: int, blocks: list[_Block]) -> float | None:
        """Returns the start of the block at which the step filled up, if it did."""
        signal, timeline = self._signal, self._timelines.timeline(sensor, era, blocks[0].start)
        all_starts = np.frombuffer(b"".join([block.starts for block in blocks]), "<f8")
        wanted = timeline.covering(all_starts, signal)
        numbers = msgspec.json.encode([block.last for block in blocks]).decode()
        query = "SELECT block, labels, scored FROM taught WHERE block IN (SELECT value FROM json_each(?))"
        records = {number: rest for number, *rest in self._learning.execute(query, (numbers,))}
        self._effort -= len(wanted)
        updates, picks = [], dict[int, list[Window]]()
        stopped, at = None, 0
        for block in blocks:
            starts = memoryview(block.starts).cast("d")
            labels, at = wanted[at : at + len(starts)], at + len(starts)
            record = records.get(block.last)
            taught = msgspec.msgpack.decode(record[0]) if record else [None] * len(starts)
            if labels == taught:
                continue
            withdrawn, fresh = changes(taught, labels)
            if len(fresh) > self._room:
                stopped = block.start
                for postponed in fresh[self._room :]:
                    labels[postponed] = None
                del fresh[self._room :]
            self._room -= len(fresh)
            if withdrawn:
                indices = [block.first + n * signal.hop for n in withdrawn]
                self.lessons.withdrawn.append((sensor, block.segment, indices))
            picks.setdefault(block.segment, []).extend(
                (block.first + n * signal.hop, starts[n], str(labels[n])) for n in fresh
            )
            scored = bytearray(record[1] if record else len(starts))
            unscored = [(n, str(taught[n])) for n in withdrawn if scored[n]]
            fair = [(n, str(labels[n])) for n in fresh if timeline.came_after(starts[n], signal)]
            self._score(sensor, block, scored, unscored, fair)
            updates.append(
                (block.last, sensor, era, block.last_start, msgspec.msgpack.encode(labels), scored)
            )
            if stopped is not None:
                break
        self._learning.execute_many("REPLACE INTO taught VALUES (?, ?, ?, ?, ?, ?)", updates)
        for segment, windows in picks.items():
            self.lessons.taught += cut_lessons(self._history, signal, (sensor, era, segment), windows)
        return stopped

    def _score(
        self,
        sensor: str,
        block: _Block,
        scored: bytearray,
        old: list[tuple[int, str]],
        new: list[tuple[int, str]],
    ) -> None:
        if not (classes := class_names(block.classes)):
            return
        choices = memoryview(block.verdicts).cast("f")[CHOICE :: PROBABILITIES + len(classes)]
        starts, errors = memoryview(block.starts).cast("d"), self.errors.setdefault(sensor, [])
        for n, label in old:
            scored[n] = False
            self._scores.add(sensor, label, classes[int(choices[n])], block.stored, -1)
        for n, label in new:
            scored[n] = True
            errors.append(
                (starts[n], self._scores.add(sensor, label, classes[int(choices[n])], block.stored, 1))
            )


def _merged(stretches: Iterable[tuple[float, float]], near: float) -> Iterator[tuple[float, float]]:
    (start, end), *others = sorted(stretches)
    for next_start, next_end in others:
        if next_start > end + near:
            yield start, end
            start = next_start
        end = max(end, next_end)
    yield start, end
