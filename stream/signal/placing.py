"""Gives each sample its place on an even grid. One compiled loop sees one sample at a time, so
chunking cannot matter. Lateness, steps and jitter are all measured in periods.

The rules, and why they hold:

1. A sample follows the one before it unless its stamp proves otherwise. A phase-locked loop steers
   the grid along the stamps, which smooths jitter and follows drift. Exact stamps leave it alone.
2. A sample that is later than the jitter explains is held, with those behind it. Jitter, a burst and
   reordering all catch up with the grid again. Only a hole stays late.
3. A stamp that goes back is a repeat if its values are too. Otherwise it fills a hole, if there is
   one there, or is jitter, if it is near. Only what is left is a step of the clock.
4. Arrival times stand in for missing stamps. They say too little to find a short hole, and nothing
   at all while samples come faster than real time.
"""

from typing import Any, TypeAlias

import numpy as np
from numba import njit
from numba.extending import register_jitable

from stream.arrays import Float32, Float64
from stream.signal.settings import LONGEST_WAIT

PATIENCE = LONGEST_WAIT / 2  # seconds for which a late sample is held at most
REMEMBERED = 1024  # samples whose repeats are recognised
_MOST_MOVED = 4096  # held samples, to make room for one that is itself out of turn
_HOLES = 8  # remembered, so that a straggler is not taken for a clock step
_WITNESSES, _HEARING = (
    8,
    1.5,
)  # independent stamps, or else seconds of them, that settle whether there is a hole
_SCHEDULING = 0.025  # seconds of jitter that a sender's operating system is expected to add
_NETWORK = 1.0  # seconds of delay that an arrival time may hide
_MEMORY = 16.0  # seconds of stamps that steer the grid
_JITTER_MEMORY = 32  # irregular stamps
_MOST_SKEW = 0.1
LATEST = 1e11  # seconds; a stamp beyond the year 5138 is in some other unit

COUNTS = ("gaps", "clock_steps", "bridged", "duplicates", "reordered", "too_late", "bad_stamps")
_SETTINGS = ("rate", "longest_hole", "reorder", "reach", "most_held")
_GRID = ("origin", "index", "offset", "skew", "placed", "since", "unstamped", "debt")
_JITTER = ("jitter", "jitter_seen", "regular")
_ORDER = ("newest", "remembered", "repeating", "holes_seen", "offered")
_HEARD = ("heard", "lowest", "witnesses", "exact", "settled", "deadline")
CLOCK = np.dtype(
    [(name, "f8") for name in (*_SETTINGS, *_GRID, *_JITTER, *_ORDER, *_HEARD, *COUNTS)]
    + [("holes", "f8", (_HOLES, 2))]
)
Record: TypeAlias = Any

# The rows of a table with a column for each sample. Held samples have only the first three.
ROW, STAMP, ARRIVAL, TIME, SKIPPED = range(5)
BREAK = -1  # in SKIPPED, which otherwise counts the samples lost just before this one
EACH, NONE = np.inf, -np.inf  # in place of a chunk's t0: it has a stamp for each sample, or none


@njit(cache=True)
def place(
    state: Float64,
    prints: Any,
    samples: Float32,
    chunks: Float64,
    stamps: Float64,
    table: Float64,
    held: int,
    now: float,
) -> tuple[int, int, bool]:
    """Place what can be placed by `now`.

    `chunks` has a count, an arrival and a t0 for each. `samples` are first the `held` ones,
    which the first columns of `table` describe, and then the chunks'. Afterwards `table` lists the placed
    samples and then the held ones. Returns both counts, and whether all simply followed each other.
    """
    clock, bits = state.view(CLOCK)[0], samples.view(np.int32)
    queue = np.empty((3, table.shape[1]))
    for column in range(held):
        _put(queue, column, column, table[STAMP, column], table[ARRIVAL, column])
    head, tail, done, row, stamped = 0, held, 0, held, 0
    for chunk in range(0, len(chunks), 3):
        count, arrival, t0 = int(chunks[chunk]), chunks[chunk + 1], chunks[chunk + 2]
        if head < tail:
            same_kind = clock.unstamped == (t0 == NONE)
            head, done = _release(clock, queue, head, tail, table, done, arrival if same_kind else np.inf)
        clock.unstamped = t0 == NONE
        first = arrival - (count - 1) / clock.rate if clock.unstamped else t0
        for number in range(count):
            stamp = stamps[stamped + number] if t0 == EACH else first + number / clock.rate
            row, at, clock.offered = row + 1, tail, stamp
            if abs(stamp) >= LATEST:
                clock.bad_stamps += 1
                continue
            if clock.index and not clock.unstamped and stamp <= clock.newest + _rounding(stamp):
                if _is_repeat(clock, prints, _print(clock, bits, row - 1, stamp), stamp):
                    continue
                at = _slot(clock, queue, head, tail, stamp)
                if at == tail and _is_straggler(clock, stamp):
                    continue
                if at == tail and _is_step_back(clock, stamp):
                    head, done = _release(clock, queue, head, tail, table, done, np.inf)
                    clock.clock_steps += 1
                    clock.index = clock.remembered = clock.holes_seen = 0
            prints[int(clock.remembered) % REMEMBERED] = _print(clock, bits, row - 1, stamp)
            clock.remembered, clock.repeating = clock.remembered + 1, False
            clock.newest = max(clock.newest, stamp) if clock.index else stamp
            if at < tail:
                clock.reordered, clock.heard = clock.reordered + 1, 0
            if at == head and not (clock.index and _is_late(clock, stamp)):
                _put(table, done, row - 1, stamp, arrival)
                done = _accept(clock, table, done, 0 if clock.index else BREAK)
            else:
                for column in range(tail, at, -1):
                    _copy(queue, column - 1, queue, column)
                _put(queue, at, row - 1, stamp, arrival)
                tail += 1
            if head < tail:
                head, done = _release(clock, queue, head, tail, table, done, arrival)
        stamped += count if t0 == EACH else 0
    head, done = _release(clock, queue, head, tail, table, done, now)
    for column in range(head, tail):
        _copy(queue, column, table, done + column - head)
    plain = done == row
    for column in range(done):
        plain &= table[ROW, column] == column and table[SKIPPED, column] == 0
    return done, tail - head, plain


@register_jitable
def _release(
    clock: Record, queue: Float64, head: int, tail: int, table: Float64, done: int, now: float
) -> tuple[int, int]:
    """Move held samples to the table, up to one that is late and may yet be explained."""
    while head < tail:
        count, skipped, stamp = 1, 0, queue[STAMP, head]
        if _is_late(clock, stamp):
            if _catches_up(clock, queue, head, tail):
                count = int(clock.heard)
            else:
                overtaken = (
                    not clock.unstamped and max(stamp - clock.placed, clock.newest - stamp) < clock.reach
                )
                clock.deadline = queue[ARRIVAL, head] + (
                    clock.reorder * overtaken if clock.settled else PATIENCE
                )
                if now < clock.deadline and tail - head < clock.most_held:
                    break
                skipped = _give_up(clock, stamp)
        for column in range(head, head + count):
            _copy(queue, column, table, done)
            done = _accept(clock, table, done, skipped)
        head, clock.heard = head + count, 0
    return head, done


@register_jitable
def _catches_up(clock: Record, queue: Float64, head: int, tail: int) -> bool:
    """Hear the held samples that are new. True if the last one heard is back on the grid."""
    first = queue[STAMP, head]
    lateness = _lateness(clock, first)
    if not clock.heard:
        clock.lowest, clock.witnesses, clock.settled, clock.heard = lateness, 1, False, 1
        clock.exact = clock.jitter < 0.05 and abs(lateness - np.rint(lateness)) < _noise(clock, first)
    while not clock.settled and head + clock.heard < tail:
        column = head + int(clock.heard)
        stamp = queue[STAMP, column]
        if stamp - first > _HEARING:
            clock.settled = True
            break
        clock.lowest = min(clock.lowest, lateness + (stamp - first) * clock.rate - clock.heard)
        clock.heard += 1
        if clock.lowest + 2 * clock.jitter <= _tolerance(clock):
            return True
        # A stamp within a burst, or one reckoned from its chunk's t0, tells nothing new.
        step = (stamp - queue[STAMP, column - 1]) * clock.rate
        if not clock.unstamped and step >= 0.5 and (clock.exact or abs(step - 1) > _noise(clock, stamp)):
            clock.witnesses += 1
            clock.settled = clock.witnesses == _WITNESSES
    return False


@register_jitable
def _give_up(clock: Record, stamp: float) -> int:
    """How many samples are missing before this one, or BREAK."""
    # The least of several stamps lies below their middle, and a verdict from few needs a wider margin.
    missing = clock.lowest + 2 * clock.jitter * (1 - 1 / clock.witnesses)
    if missing <= max(0.5, 3 * clock.jitter * (1 + 1 / clock.witnesses)):
        return 0
    unsure = clock.jitter_seen < _JITTER_MEMORY or clock.witnesses < _WITNESSES
    if unsure and not clock.exact and missing < _SCHEDULING * clock.rate:
        return 0
    if stamp - clock.placed < clock.reach:
        _note_hole(clock, clock.placed, stamp)
    # Each bridged sample is paid off by a real one, so a signal is never mostly made up.
    if clock.unstamped or missing >= clock.longest_hole + min(clock.longest_hole - clock.debt, 0) + 0.5:
        clock.gaps += 1
        return BREAK
    skipped = int(missing + 0.5)
    clock.bridged, clock.debt = clock.bridged + skipped, clock.debt + skipped
    return skipped


@register_jitable
def _accept(clock: Record, table: Float64, column: int, skipped: int) -> int:
    """Give the sample in this column the next place, and steer the grid by its stamp."""
    stamp, arrival = table[STAMP, column], table[ARRIVAL, column]
    if skipped == BREAK:
        if not clock.index:
            _note_hole(clock, stamp - clock.reorder, stamp)
        clock.origin, clock.since = stamp, arrival
        clock.index = clock.offset = clock.skew = 0
    else:
        clock.index += skipped
        clock.offset += skipped * clock.skew
        error, noise = _lateness(clock, stamp), _noise(clock, stamp)
        if not clock.unstamped:
            _learn_jitter(clock, error, (stamp - clock.placed) * clock.rate - skipped, noise)
        replayed = clock.unstamped and (arrival - clock.since) * clock.rate < 0.8 * clock.index
        if abs(error) > noise and not replayed:
            # These gains fit a least-squares line through the last `span` stamps.
            span = min(clock.index + 16, max(_MEMORY * clock.rate, 64.0))
            clock.offset += min(max(4 * error / span, -0.65), 1.0)
            clock.skew = min(max(clock.skew + 6 * error / span**2, -_MOST_SKEW), _MOST_SKEW)
    table[TIME, column] = clock.origin + (clock.index + clock.offset) / clock.rate
    table[SKIPPED, column], clock.debt = skipped, max(clock.debt - 1, 0)
    clock.index, clock.offset, clock.placed = clock.index + 1, clock.offset + clock.skew, stamp
    return column + 1


@register_jitable
def _learn_jitter(clock: Record, error: float, step: float, noise: float) -> None:
    if abs(step - 1) > noise:
        # A step holds two stamps' jitter, and unlike the error it forgets a hole that was missed.
        # But no hole makes a stamp early, and within a burst the steps say nothing.
        jitter = abs(error) if abs(step) < 0.1 or error < -0.75 else abs(step - 1) / 2**0.5
        clock.jitter_seen, clock.regular = min(clock.jitter_seen + 1, _JITTER_MEMORY), 0
        clock.jitter += (min(jitter, max(0.8 * clock.rate, 0.5)) - clock.jitter) / clock.jitter_seen
    else:
        clock.regular += 1
        if clock.jitter > 1e-9 and clock.regular > _MEMORY * clock.rate:  # longer than any live chunk
            clock.jitter *= 0.99


@register_jitable
def _slot(clock: Record, queue: Float64, head: int, tail: int, stamp: float) -> int:
    """The held sample that has overtaken this one and left room for it, or else `tail`."""
    if head == tail or clock.newest - stamp > 2 * clock.reach:
        return tail
    at = head if stamp < queue[STAMP, head] and not _is_late(clock, stamp) else tail
    while at > max(head, tail - _MOST_MOVED) and queue[STAMP, at - 1] > stamp:
        at -= 1
    before = queue[STAMP, at - 1] if at > head else clock.placed
    return at if at < tail and _fits(clock, before, stamp, queue[STAMP, at]) else tail


@register_jitable
def _is_repeat(clock: Record, prints: Any, mark: int, stamp: float) -> bool:
    # In a burst, stamps are equal anyway, and values may be too.
    if stamp >= clock.newest - _rounding(stamp) and clock.jitter > 0.25 and not clock.repeating:
        return False
    matches = 0
    for at in range(min(int(clock.remembered), REMEMBERED)):
        matches += prints[at] == mark
    if matches:
        clock.duplicates, clock.repeating = clock.duplicates + 1, True
    return matches > 0


@register_jitable
def _is_straggler(clock: Record, stamp: float) -> bool:
    for at in range(min(int(clock.holes_seen), _HOLES)):
        if _fits(clock, clock.holes[at, 0], stamp, clock.holes[at, 1]):
            clock.too_late += 1
            return True
    return False


@register_jitable
def _is_step_back(clock: Record, stamp: float) -> Any:
    return clock.newest - stamp > max(clock.reorder, 0.1, (2 * _tolerance(clock) + 0.5) / clock.rate)


@register_jitable
def _is_late(clock: Record, stamp: float) -> Any:
    """A hole is a step in the stamps. Lateness that has crept up is drift."""
    tolerance = _tolerance(clock)
    return _lateness(clock, stamp) > tolerance and (stamp - clock.placed) * clock.rate > 1 + max(
        tolerance / 2, 0.5
    )


@register_jitable
def _fits(clock: Record, before: float, stamp: float, after: float) -> Any:
    room = (after - before) * clock.rate > 1 + _tolerance(clock)
    return room and min(stamp - before, after - stamp) * clock.rate > 0.25


@register_jitable
def _note_hole(clock: Record, before: float, after: float) -> None:
    at = int(clock.holes_seen) % _HOLES
    clock.holes[at, 0], clock.holes[at, 1], clock.holes_seen = before, after, clock.holes_seen + 1


@register_jitable
def _lateness(clock: Record, stamp: float) -> Any:
    return (stamp - clock.origin) * clock.rate - clock.index - clock.offset


@register_jitable
def _tolerance(clock: Record) -> Any:
    return max(_NETWORK * clock.rate, 1.5) if clock.unstamped else max(0.5, 3 * clock.jitter)


@register_jitable
def _noise(clock: Record, stamp: float) -> Any:
    """The periods by which even an exact stamp may be off."""
    return 1e-3 + _rounding(stamp) * clock.rate


@register_jitable
def _rounding(stamp: float) -> float:
    return abs(stamp) * 5e-16


@register_jitable
def _print(clock: Record, bits: Any, row: int, stamp: float) -> int:
    """A fingerprint of a sample's stamp and values."""
    mark = int(np.rint(stamp * clock.rate * 8))
    for channel in range(bits.shape[1]):
        mark = (mark ^ bits[row, channel]) * 0x5851F42D4C957F2D
        mark ^= mark >> 29
    return mark >> 32


@register_jitable
def _put(table: Float64, column: int, row: float, stamp: float, arrival: float) -> None:
    table[ROW, column], table[STAMP, column], table[ARRIVAL, column] = row, stamp, arrival


@register_jitable
def _copy(source: Float64, column: int, target: Float64, to: int) -> None:
    _put(target, to, source[ROW, column], source[STAMP, column], source[ARRIVAL, column])
