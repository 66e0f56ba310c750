"""Fetches the stored samples of the windows that are to be taught."""

from collections.abc import Iterator, Sequence
from typing import TypeAlias

import numpy as np

from nodes.storage.history import History
from stream.arrays import Float32
from stream.learning.lessons import Lesson
from stream.signal.settings import SignalSettings

Segment: TypeAlias = tuple[str, int, int]  # sensor, era, segment
Window: TypeAlias = tuple[int, float, str]  # first sample's index, start, label


def cut_lessons(
    history: History, signal: SignalSettings, segment: Segment, windows: Sequence[Window]
) -> Iterator[Lesson]:
    """One lesson for each group of touching windows. Those whose samples have expired are left out."""
    first, samples = 0, np.empty((0, len(signal.channels)), np.float32)
    for group in _touching(windows, signal.window):
        stop = group[-1][0] + signal.window
        if stop > first + len(samples):
            first, samples = _read(history, signal, segment, group[0][1], stop)
        if whole := [
            window for window in group if first <= window[0] <= first + len(samples) - signal.window
        ]:
            begin = whole[0][0]
            offsets, labels = [index - begin for index, _, _ in whole], [label for _, _, label in whole]
            yield Lesson(
                segment[0], segment[2], begin, samples[begin - first : stop - first], offsets, labels
            )


def _touching(windows: Sequence[Window], size: int) -> list[list[Window]]:
    groups: list[list[Window]] = []
    for window in windows:
        if groups and window[0] <= groups[-1][-1][0] + size:
            groups[-1].append(window)
        else:
            groups.append([window])
    return groups


def _read(
    history: History, signal: SignalSettings, segment: Segment, start: float, stop: int
) -> tuple[int, Float32]:
    """The samples from the time `start` to the index `stop`, and the first one's index."""
    sensor, era, wanted = segment
    width = len(signal.channels)
    rows = history.execute(
        """SELECT segment, first, samples FROM stretches
           WHERE sensor = ? AND era = ? AND end >= ? ORDER BY end""",
        (sensor, era, start),
    )
    pieces, reached = [], 0
    for number, first, data in rows:
        if number == wanted:
            pieces.append(data)
            reached = first + len(data) // (4 * width)
        if number > wanted or reached >= stop:
            break
    samples = np.frombuffer(b"".join(pieces), "<f4").reshape(-1, width)
    return reached - len(samples), samples
