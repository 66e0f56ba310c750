"""Seeded streams with every fault at once. `feed` checks the invariants of each."""

from dataclasses import replace

import numpy as np
import pytest

from stream.signal.pieces import Chunk
from stream.signal.sensor import SensorSignal
from stream.signal.settings import LONGEST_WAIT, FilterSettings, SignalSettings
from stream.state import pack
from tests.signal.feeding import EPOCH, RATE, SETTINGS, chunks, even, feed, noise


def unruly(rng, rate, channels, width):
    """Deliveries of uneven size, on a clock that jitters, skips, repeats itself and steps."""
    count = int(rate * 30)
    samples, times = noise(count, width, rng.integers(99)), even(count, rate=rate)
    arrivals = times.copy()
    times += rng.normal(0, rng.choice([0, 0.1, 0.3, 2]) / rate, count)
    for at in rng.integers(count, size=rng.integers(3)):
        times[at:] += rng.choice([-30, -1, 0.1, 3, 3600])
    for at in rng.integers(count, size=rng.integers(3)):
        arrivals[at:] += rng.choice([0.3, 3, 10])
    for at in rng.integers(count, size=rng.integers(6)):
        samples[at : at + rng.integers(1, 8), rng.integers(width)] = rng.choice([np.nan, np.inf, 1e30])
    parts = np.split(np.arange(count), np.unique(rng.integers(1, count, count // 12)))
    sent = [part for part in parts for _ in range(rng.choice(3, p=[0.03, 0.94, 0.03]))]
    due = np.sort([arrivals[part[-1]] for part in sent]).tolist()
    for at in rng.integers(len(sent) - 1, size=4):
        sent[at], sent[at + 1] = sent[at + 1], sent[at]
    return [
        Chunk(samples[part], arrival, None, times[part], None if rate == RATE else rate, channels)
        for part, arrival in zip(sent, due, strict=True)
    ]


def scenario(seed):
    rng = np.random.default_rng(seed)
    settings = SignalSettings(
        ("x", "y", "z"),
        RATE,
        window=int(rng.choice([8, 40])),
        hop=int(rng.choice([7, 50])),
        reorder=float(rng.choice([0, 0.25, 1])),
        filters=(FilterSettings("lowpass", high=10.0),) * (seed % 5 == 0),
    )
    sources = [
        [(RATE, None, 3)],
        [(float(rng.choice([20, 93, 200])), None, 3)],
        [(RATE, ("x",), 1), (float(rng.choice([50, 120])), ("z",), 1), (2.0, ("y",), 1)],
    ][seed % 3]
    sent = [chunk for source in sources for chunk in unruly(rng, *source)]
    return rng, settings, sorted(sent, key=lambda chunk: chunk.arrival)


def split(chunk, rng):
    edges = np.unique(rng.integers(1, len(chunk.samples) + 1, 2))
    parts = zip(np.split(chunk.samples, edges), np.split(chunk.times, edges), strict=True)
    return [replace(chunk, samples=samples, times=times) for samples, times in parts if len(times)]


@pytest.mark.parametrize("seed", range(30))
def test_chunking_drains_timeouts_and_restarts_change_nothing(seed):
    rng, settings, sent = scenario(seed)
    expected = feed(sent, settings)
    assert len(expected.starts) and expected.counts
    feed(sent, settings, meddle=rng).assert_same(expected)
    feed([part for chunk in sent for part in split(chunk, rng)], settings).assert_same(expected)


@pytest.mark.parametrize("seed", range(9))
def test_event_windows_and_unstamped_chunks_survive_the_same_meddling(seed):
    rng, settings, sent = scenario(seed)
    events = []
    for chunk in sent:
        events.append(replace(chunk, times=None) if seed < 3 else chunk)
        if rng.random() < 0.2:
            events.append(float(chunk.times[0] + rng.normal()))
    settings = replace(settings, events=True, before=3)
    expected = feed(events, settings)
    assert len(expected.starts)
    feed(events, settings, meddle=rng).assert_same(expected)


@pytest.mark.parametrize("seed", range(12))
def test_nothing_is_held_beyond_the_longest_wait(seed):
    rng, settings, sent = scenario(seed)
    for stop in rng.integers(1, len(sent), 3):
        signal = SensorSignal("s", settings)
        for chunk in sent[:stop]:
            signal.push(chunk)
        signal.advance(chunk.arrival + LONGEST_WAIT - 0.25)
        assert signal.deadline is None


def test_a_replay_gives_what_the_live_stream_gave():
    rng = np.random.default_rng(0)
    kept = rng.random(5000) > 0.01
    samples, times = noise(5000)[kept], (even(5000) + rng.normal(0, 0.2 / RATE, 5000))[kept]
    feed(chunks(samples, times, 5000)).assert_same(feed(chunks(samples, times, 3, live=True)))


def test_a_checkpoint_stays_small():
    signal = SensorSignal("s", SETTINGS)
    signal.push(Chunk(noise(100_000), 0.0, EPOCH))
    signal.drain()
    assert len(pack(signal)) < 8000
