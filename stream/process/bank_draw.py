"""Draws a bank's neurons, and sets their thresholds from training windows.

There are four families. Filters see shapes at every scale, tones resolve the spectrum finely, levels
see where the signal lies, and slopes see how channels move together.
"""

from collections.abc import Iterator

import numpy as np

from stream.arrays import Float32, Float64, Integers
from stream.process.bank import Bank
from stream.process.bank_lanes import LANES
from stream.process.bank_panes import LIMIT

Group = tuple[Integers, Float64]  # taps, as (channel, lag), and their weights in each lane

GROUPS = 30
TONE_GROUPS = 4
FILTER_TAPS = {1: 9, 2: 7, 3: 5}  # on each channel, by the channels that a filter hears
TONE_TAPS = 64
SPAN = 0.75  # of the window, for the widest filter
SAMPLE_VALUES = 2**21  # enough of the training signal to place the thresholds


def draw_bank(windows: Float32, rng: np.random.Generator) -> Bank:
    _, channels, length = windows.shape
    size = np.clip(SAMPLE_VALUES // windows[0].size, 8, 256)
    sample = windows[rng.permutation(len(windows))[:size]].astype(np.float64)
    centres = np.median(sample.mean(axis=2), axis=0)
    spreads = np.quantile(np.abs(sample - centres[:, None]).mean(axis=2), 0.75, axis=0)
    spreads = np.where(spreads > 1e-30, spreads, 1.0).clip(max=1e37)
    sample = ((sample - centres[:, None]) / spreads[:, None]).clip(-LIMIT, LIMIT)

    def typical_response(taps: Integers, weights: Float64) -> Float64:
        which = rng.integers(len(sample), size=(LANES, 1))
        at = rng.integers(length - taps[:, 1].max(), size=(LANES, 1))
        responses: Float64 = (sample[which, taps[:, 0], at + taps[:, 1]] * weights.T).sum(axis=1)
        return responses

    groups = [(taps, _unit(weights)) for taps, weights in _groups(channels, length, rng)]
    ends = np.cumsum([0] + [len(taps) for taps, _ in groups])
    # A level has no natural zero, so each neuron measures the distance from a level of its own.
    biases = np.array(
        [np.zeros(LANES) if taps[:, 1].any() else typical_response(taps, weights) for taps, weights in groups]
    )
    # The nudge keeps rounding from deciding whether a quantised signal is above its own value.
    thresholds = np.array([typical_response(*group) for group in groups]) - biases + 1e-4
    return Bank(
        length,
        np.column_stack([centres, 1 / spreads]).astype(np.float32),
        np.concatenate([taps for taps, _ in groups]),
        np.ascontiguousarray(np.concatenate([weights for _, weights in groups]), dtype=np.float32),
        np.column_stack([ends[:-1], ends[1:], [length - taps[:, 1].max() for taps, _ in groups]]),
        np.stack([-biases, thresholds], axis=1).astype(np.float32),
    )


def _groups(channels: int, length: int, rng: np.random.Generator) -> Iterator[Group]:
    # Few channels need few levels and slopes, and leave more groups for filters. Many channels get
    # more groups, so that each is heard.
    slopes = min(2, channels - 1)
    levels = min(6, 2 * channels - slopes)
    filters = GROUPS - TONE_GROUPS - levels - slopes
    covering = min(-(-channels // LANES), 16)
    width = max(LANES, -(-channels // covering))
    heard = min(channels, max(FILTER_TAPS))
    size = min(FILTER_TAPS[heard], length)
    widest = max(1, SPAN * length / size)
    for number, chosen in enumerate(_deal(channels, heard, filters, rng)):
        dilation = int(widest ** ((number + 0.5) / filters) + 0.3)
        yield _filters(chosen, size, dilation, rng)
    for number, chosen in enumerate(_deal(channels, 1, TONE_GROUPS, rng)):
        rounds = -(-TONE_GROUPS // channels)
        places = (np.arange(LANES) + (number // channels + rng.random(LANES)) / rounds) / LANES
        yield _tones(chosen, min(TONE_TAPS, max(2, length // 3), length), np.pi * places, rng)
    for chosen in _deal(channels, width, max(levels, covering), rng):
        yield _taps(chosen, 1, 0), _mixtures(len(chosen), rng)
    for chosen in _deal(channels, width, max(slopes, covering) if channels > 1 and length > 1 else 0, rng):
        yield _taps(chosen, 2, 1), np.kron(_mixtures(len(chosen), rng), [[-1], [1]]).astype(np.float64)


def _deal(channels: int, hand: int, hands: int, rng: np.random.Generator) -> Iterator[Integers]:
    """Random sets of channels, in which every channel has a turn before any has another."""
    turns = np.zeros(channels)
    for _ in range(hands):
        chosen = np.argsort(turns + rng.random(channels))[:hand]
        turns[chosen] += 1
        yield chosen


def _filters(chosen: Integers, size: int, dilation: int, rng: np.random.Generator) -> Group:
    weights = rng.standard_normal((len(chosen), size, LANES))
    weights[..., ::3] = weights[..., ::3].cumsum(axis=1)  # a third are smooth
    weights -= weights.mean(axis=1, keepdims=True)
    weights *= _subsets(len(chosen), max(FILTER_TAPS), rng)[:, None]
    return _taps(chosen, size, dilation), weights.reshape(-1, LANES)


def _tones(chosen: Integers, size: int, frequencies: Float64, rng: np.random.Generator) -> Group:
    steps = np.arange(1, size + 1)[:, None]
    phases = frequencies * steps + rng.uniform(0, 2 * np.pi, LANES)
    weights = np.cos(phases) * np.sin(np.pi * steps / (size + 1))
    return _taps(chosen, size, 1), weights - weights.mean(axis=0)


def _mixtures(channels: int, rng: np.random.Generator) -> Float64:
    return rng.standard_normal((channels, LANES)) * _subsets(channels, 2, rng)


def _subsets(channels: int, most: int, rng: np.random.Generator) -> Float64:
    """(channels, LANES): 1 where a lane hears a channel. Each channel is heard by at least one."""
    order = rng.random((channels, LANES))
    turns = np.arange(max(channels, LANES))
    order[turns % channels, turns % LANES] = -1
    heard = (order < 0) | (order.argsort(axis=0).argsort(axis=0) <= rng.integers(most, size=LANES))
    return np.asarray(heard, np.float64)


def _taps(chosen: Integers, size: int, dilation: int) -> Integers:
    return np.column_stack([np.repeat(chosen, size), np.tile(dilation * np.arange(size), len(chosen))])


def _unit(weights: Float64) -> Float64:
    unit: Float64 = weights / (np.linalg.norm(weights, axis=0) + 1e-12)
    return unit
