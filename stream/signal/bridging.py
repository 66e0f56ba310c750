"""Draws a straight line across each short run of missing values. A longer run is a break."""

from dataclasses import dataclass

import numpy as np
from numba import njit
from numba.extending import register_jitable

from stream.arrays import Float32, Float64, Integers
from stream.signal.pieces import Piece
from stream.state import storable


@storable
@dataclass(slots=True)
class Bridger:
    longest: int
    # The last row that was passed on or given up, then those that wait for a value to bridge to.
    rows: Float32
    times: Float64
    whole: bool = False  # the last row was passed on
    gaps: int = 0

    def restart(self) -> None:
        self.rows, self.times, self.whole = np.full_like(self.rows[:1], np.nan), np.zeros(1), False

    def take(self, samples: Float32, times: Float64, skipped: Float64 | None) -> list[Piece]:
        """`skipped` counts the rows lost before each sample. None means no hole and no NaN."""
        if skipped is None and self.whole and len(self.times) == 1:
            self.rows[0], self.times[0] = samples[-1], times[-1]
            return [Piece(False, samples, times)]
        holes = np.zeros(len(times)) if skipped is None else skipped
        rows, times, edges, decided = _bridge(self.rows, self.times, samples, times, holes, self.longest)
        runs = edges.reshape(-1, 2).tolist()
        self.rows, self.times = rows[decided - 1 :].copy(), times[decided - 1 :].copy()
        self.whole = bool(runs) and runs[-1][1] == decided
        self.gaps += len(runs) - self.whole
        return [
            Piece(first > 0, rows[max(first, 1) : stop], times[max(first, 1) : stop])
            for first, stop in runs
            if stop > 1
        ]


@njit(cache=True)
def _bridge(
    kept: Float32, kept_times: Float64, samples: Float32, stamps: Float64, skipped: Float64, longest: int
) -> tuple[Float32, Float64, Integers, int]:
    """All rows, their times, where each run of whole rows starts and stops, and how many are decided."""
    total, width = len(kept) + len(samples), samples.shape[1]
    for count in skipped:
        total += max(int(count), 0)
    rows, times = np.empty((total, width), np.float32), np.empty(total)
    at = 0
    for row in range(-len(kept), len(samples)):
        for left in range(int(skipped[row]) if row >= 0 else 0, 0, -1):
            times[at] = times[at - 1] + (stamps[row] - times[at - 1]) / (left + 1)
            for channel in range(width):
                rows[at, channel] = np.nan
            at += 1
        times[at] = stamps[row] if row >= 0 else kept_times[at]
        for channel in range(width):
            rows[at, channel] = samples[row, channel] if row >= 0 else kept[at, channel]
        at += 1
    decided = total
    for channel in range(width):
        decided = min(decided, _fill(rows, channel, longest))
    edges, count, was_whole = np.empty(decided + 1, np.int64), 0, False
    for row in range(decided + 1):
        whole = row < decided
        for channel in range(width):
            whole = whole and not np.isnan(rows[row, channel])
        if whole != was_whole:
            edges[count], count, was_whole = row, count + 1, whole
    return rows, times, edges[:count], decided


@register_jitable
def _fill(rows: Float32, channel: int, longest: int) -> int:
    """Bridge one channel. Returns the first row that a later value could still mend."""
    good = -1
    for row in range(len(rows)):
        if np.isnan(rows[row, channel]):
            continue
        if good >= 0 and 1 < row - good <= longest + 1:
            slope = (rows[row, channel] - rows[good, channel]) / (row - good)
            for between in range(good + 1, row):
                rows[between, channel] = rows[good, channel] + slope * (between - good)
        good = row
    return good + 1 if good >= 0 and len(rows) - good <= longest + 1 else len(rows)
