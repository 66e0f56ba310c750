"""The bank's inner loops: each response is computed once, and pooled in panes one hop long.

A group's sixteen neurons respond at `count` positions of a window. Counted from the end, those
are `count // hop` whole panes and the tail of one more. The next window needs one new pane.

Panes are merged in blocks, as in van Herk's sliding maximum. When a block is complete, each of its
slots becomes the pool from that pane's tail to the block's end. A window is then one such slot plus
the running pool of the next block. That is constant work a window, and nothing is ever subtracted,
so rounding errors do not build up and a spike leaves with its window.

A group's cache is the running pool, then a tail and a whole pool for each pane of a block.
"""

from typing import Any

import numpy as np
from numba import njit

from stream.arrays import Float32, Integers
from stream.process.bank_lanes import (
    LANES,
    add,
    add_magnitude,
    exceeds,
    fill,
    larger,
    load,
    multiply_add,
    repeat,
    signed_root,
    store,
)

POOLS = 3  # time above the threshold, summed magnitude, peak
SLOT = POOLS * LANES
STRIDE = 4  # positions computed together: enough to hide latency, and their sums fit AVX2's registers
LIMIT = np.float32(1e4)  # standardised samples are clipped here, so that no sum overflows
MAGNITUDE_FLOOR = 0.01  # hides the rounding errors in the responses to a flat channel


@njit(inline="always")
def _nothing() -> Any:
    return fill(0.0), fill(0.0), fill(-3e38)


@njit(inline="always")
def _merge(a: Any, b: Any) -> Any:
    return add(a[0], b[0]), add(a[1], b[1]), larger(a[2], b[2])


@njit(inline="always")
def _include(pool: Any, response: Any, threshold: Any) -> Any:
    above = add(pool[0], exceeds(response, threshold))
    return above, add_magnitude(pool[1], response), larger(pool[2], response)


@njit(inline="always")
def _read(cache: Float32, at: int) -> Any:
    return load(cache, at), load(cache, at + LANES), load(cache, at + 2 * LANES)


@njit(inline="always")
def _write(array: Float32, at: int, pool: Any, step: int) -> None:
    store(array, at, pool[0])
    store(array, at + step, pool[1])
    store(array, at + 2 * step, pool[2])


@njit(inline="always")
def _emit(pools: Float32, at: int, pool: Any, step: int) -> None:
    """Magnitudes and peaks have long tails. An eighth root tames them as a logarithm would, for less."""
    magnitude = signed_root(signed_root(signed_root(add(pool[1], fill(MAGNITUDE_FLOOR)))))
    _write(pools, at, (pool[0], magnitude, signed_root(pool[2])), step)


@njit(error_model="numpy")
def _pool(signal: Float32, offsets: Integers, weights: Float32, group: Any, start: int, stop: int) -> Any:
    """Pool one group's responses at the positions from `start` to `stop`."""
    first, last, bias, threshold = group
    pool = _nothing()
    for position in range(start, stop, STRIDE):
        r0 = r1 = r2 = r3 = bias
        for tap in range(first, last):
            weight, at = load(weights, tap * LANES), position + offsets[np.uintp(tap)]
            r0 = multiply_add(weight, repeat(signal, at), r0)
            r1 = multiply_add(weight, repeat(signal, at + 1), r1)
            r2 = multiply_add(weight, repeat(signal, at + 2), r2)
            r3 = multiply_add(weight, repeat(signal, at + 3), r3)
        responses = (r0, r1, r2, r3)
        for step in range(STRIDE):
            if position + step < stop:
                pool = _include(pool, responses[step], threshold)
    return pool


@njit(cache=True, nogil=True, error_model="numpy")
def pool_runs(
    samples: Float32,
    steps: tuple[int, int],
    runs: Integers,
    length: int,
    hop: int,
    scales: Float32,
    taps: Integers,
    weights: Float32,
    groups: Integers,
    levels: Float32,
    caches: Float32,
    pools: Float32,
) -> None:
    """Fill `pools`, of shape (windows, POOLS * neurons), for windows of `length` samples.

    `samples` is flat, and `steps` lead to the next channel and to the next sample.
    A row of `runs` is: its first value, its windows, its cache, and the windows which that cache has seen.
    The other arrays are a `Bank`'s.
    """
    longest = 0
    for run in range(len(runs)):
        longest = max(longest, runs[run, 1])
    signal = np.zeros((len(scales), length + (longest - 1) * hop + STRIDE), np.float32)
    offsets = np.empty(len(taps), np.int64)
    unpooled = np.empty(len(scales), np.int64)  # the first sample of each channel that a new pane needs
    unpooled[:] = length
    for number in range(len(groups)):
        for tap in range(groups[number, 0], groups[number, 1]):
            channel, lag = taps[tap, 0], taps[tap, 1]
            offsets[tap] = channel * signal.shape[1] + lag
            unpooled[channel] = min(unpooled[channel], max(groups[number, 2] - hop, 0) + lag)
    neurons, row = len(groups) * LANES, 0
    for run in range(len(runs)):
        origin, windows, slot, seen = runs[run, 0], runs[run, 1], runs[run, 2], runs[run, 3]
        for channel in range(len(scales)):
            centre, gain, source = scales[channel, 0], scales[channel, 1], origin + channel * steps[0]
            for position in range(unpooled[channel] if seen else 0, length + (windows - 1) * hop):
                value = (samples[np.uintp(source + position * steps[1])] - centre) * gain
                signal[channel, np.uintp(position)] = min(max(value, -LIMIT), LIMIT)
        running_at = slot * caches.shape[1]
        for number in range(len(groups)):
            count = groups[number, 2]
            bias, threshold = load(levels, 2 * number * LANES), load(levels, (2 * number + 1) * LANES)
            group = groups[number, 0], groups[number, 1], bias, threshold
            out = row * POOLS * neurons + number * LANES
            if count <= hop:  # these windows share no response
                for window in range(windows):
                    start = window * hop
                    pool = _pool(signal, offsets, weights, group, start, start + count)
                    _emit(pools, out + window * POOLS * neurons, pool, neurons)
                continue
            panes, tail = divmod(count, hop)
            tails_at, wholes_at = running_at + SLOT, running_at + (1 + panes) * SLOT
            if seen:
                running, pane, first = _read(caches, running_at), (seen - 1) % panes, 0
            else:  # start with the tail of the pane before the first block
                running, pane, first = _nothing(), panes - 1, -panes
            for window in range(first, windows):
                stop = window * hop + count
                end = whole = _pool(signal, offsets, weights, group, stop - tail, stop)
                if window > -panes:
                    whole = _merge(end, _pool(signal, offsets, weights, group, stop - hop, stop - tail))
                running = _merge(running, whole)
                if window >= 0:
                    pool = _merge(_read(caches, tails_at + pane * SLOT), running)
                    _emit(pools, out + window * POOLS * neurons, pool, neurons)
                _write(caches, tails_at + pane * SLOT, end, LANES)
                _write(caches, wholes_at + pane * SLOT, whole, LANES)
                pane += 1
                if pane == panes:
                    later = _nothing()
                    for at in range((panes - 1) * SLOT, -1, -SLOT):
                        _write(caches, tails_at + at, _merge(_read(caches, tails_at + at), later), LANES)
                        later = _merge(later, _read(caches, wholes_at + at))
                    running, pane = _nothing(), 0
            _write(caches, running_at, running, LANES)
            running_at = wholes_at + panes * SLOT
        row += windows


def cache_size(counts: Integers, hop: int) -> int:
    """The float32 values that one sensor's cache holds."""
    return int(SLOT * np.sum(1 + 2 * (counts[counts > hop] // hop)))
