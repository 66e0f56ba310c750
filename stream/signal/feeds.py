"""What one of a sensor's several sources has ready, and how its values enter the joined signal."""

from bisect import bisect_right
from dataclasses import dataclass

import numpy as np
from numba import njit

from stream.arrays import Float32, Float64, Integers
from stream.signal.pieces import Piece
from stream.state import storable

TIME, CAME, FRESH = range(3)  # a sample's marks: its time, when it arrived, and whether a break precedes it
_MOST_BYTES = 2**24  # by which one source may be ahead of the others


@storable
@dataclass(slots=True, eq=False)
class Feed:
    columns: Integers
    period: float
    lasts: float  # seconds after its time for which a sample is the one to use
    slow: bool
    samples: Float32
    marks: Float64
    spent: int = 0  # 1 if the first sample is used, and is kept only to fall back on
    heard: float = 0.0
    quiet: bool = False

    @property
    def waiting(self) -> bool:
        return self.spent < len(self.marks)

    @property
    def waiting_since(self) -> float:
        return self.marks.item(self.spent, CAME)

    @property
    def newest(self) -> float:
        return self.marks.item(-1, TIME)

    @property
    def room(self) -> int:
        return _MOST_BYTES // (4 * len(self.columns) + 24)

    def rows_before(self, time: float) -> int:
        return bisect_right(self.marks[:, TIME], time)

    def extend(self, pieces: list[Piece], now: float, leads: bool) -> None:
        """A follower's samples are looked up by time, so it forgets those from before a clock step."""
        samples, marks = [self.samples], [self.marks]
        for piece in pieces:
            if not leads and len(marks[-1]) and piece.times.item(0) <= marks[-1].item(-1, TIME):
                samples, marks, self.spent = [], [], 0
            samples.append(piece.samples)
            marks.append(new := np.zeros((len(piece.times), 3)))
            new[:, TIME], new[:, CAME], new[0, FRESH] = piece.times, now, piece.fresh
        self.samples, self.marks, self.heard = np.concatenate(samples), np.concatenate(marks), now

    def drop(self, count: int) -> None:
        if count > self.spent:
            self.samples, self.marks, self.spent = self.samples[count - 1 :], self.marks[count - 1 :], 1

    def lead(self, until: float, width: int) -> Piece:
        """Its next samples before `until` and before any break, with room for the other sources' values."""
        first = self.spent
        stop = _unbroken(self.marks, first, until)
        fresh, times = bool(self.marks.item(first, FRESH)), self.marks[first:stop, TIME].copy()
        samples = np.empty((len(times), width), np.float32)
        samples[:, self.columns] = self.samples[first:stop]
        self.drop(stop)
        return Piece(fresh, samples, times)

    def follow(self, piece: Piece) -> None:
        """Fill in its columns."""
        own = self.samples, self.marks, self.columns, self.period, self.lasts
        self.drop(_look_up(*own, piece.times, piece.samples))


@njit(cache=True)
def _unbroken(marks: Float64, first: int, until: float) -> int:
    stop = first + 1
    while stop < len(marks) and not marks[stop, FRESH] and marks[stop, TIME] < until:
        stop += 1
    return stop


@njit(cache=True)
def _look_up(
    samples: Float32,
    marks: Float64,
    columns: Integers,
    period: float,
    lasts: float,
    times: Float64,
    joined: Float32,
) -> int:
    """Returns how many samples are of no further use."""
    passed = 0
    for at in range(len(times)):
        while passed < len(marks) and marks[passed, TIME] + lasts <= times[at]:
            passed += 1
        in_gap = passed == len(marks) or (passed > 0 and marks[passed, TIME] > times[at] + period)
        for channel in range(len(columns)):
            joined[at, columns[channel]] = samples[passed - in_gap, channel]
    return passed
