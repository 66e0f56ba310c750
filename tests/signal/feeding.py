"""Feeds a SensorSignal as a worker does, and checks what must hold for any input."""

from dataclasses import dataclass

import numpy as np

from stream.signal.pieces import Chunk
from stream.signal.sensor import SensorSignal
from stream.signal.settings import SignalSettings
from stream.signal.windows import windows_of
from stream.state import pack, unpack

RATE = 50.0
EPOCH = 1.7e9
SETTINGS = SignalSettings(("x", "y"), RATE, window=128, hop=32)


def noise(count, width=2, seed=0):
    return np.random.default_rng(seed).normal(size=(count, width)).astype(np.float32)


def even(count, start=EPOCH, rate=RATE):
    return start + np.arange(count) / rate


def chunks(samples, times, size, stamps="times", live=False, **source):
    """`stamps` is "times", "t0" or None. A live chunk arrives at its last stamp; others all come at once."""
    arrivals = np.maximum.accumulate(times) if live else np.zeros(len(times))
    return [
        Chunk(
            samples[at : at + size],
            float(arrivals[at : at + size][-1]),
            float(times[at]) if stamps == "t0" else None,
            times[at : at + size] if stamps == "times" else None,
            **source,
        )
        for at in range(0, len(samples), size)
    ]


@dataclass
class Output:
    samples: np.ndarray
    times: np.ndarray
    places: np.ndarray  # each sample's era, segment and index
    windows: np.ndarray
    starts: np.ndarray
    counts: dict
    problem: str | None

    @property
    def segments(self):
        return np.unique(self.places[:, 1], return_counts=True)[1].tolist()

    def assert_same(self, other):
        for name in ("places", "samples", "times", "windows", "starts"):
            np.testing.assert_array_equal(getattr(self, name), getattr(other, name), name)
        assert (self.counts, self.problem) == (other.counts, other.problem)


def feed(events, settings=SETTINGS, meddle=None, finish=True):
    """Events are chunks and marker times. `meddle`, a generator, adds drains, early timeouts and restarts."""
    signal, stretches, runs, now = SensorSignal("s", settings), [], [], 0.0

    def drain():
        new_stretches, new_runs = signal.drain()
        stretches.extend(new_stretches)
        runs.extend(new_runs)

    for event in events:
        if not isinstance(event, Chunk):
            signal.mark(event)
            continue
        if meddle and meddle.random() < 0.3:
            signal.advance(meddle.uniform(now, event.arrival))
        now = event.arrival
        signal.push(event)
        if meddle and meddle.random() < 0.5:
            drain()
            if meddle.random() < 0.1:
                signal = unpack(pack(signal), SensorSignal)
    if finish:
        signal.finish()
        assert signal.deadline is None
    drain()
    return _checked(stretches, runs, signal)


def _checked(stretches, runs, signal):
    settings = signal.settings
    width = len(settings.channels)
    samples = np.concatenate([np.empty((0, width), np.float32), *(part.samples for part in stretches)])
    times = np.concatenate([[], *(part.times for part in stretches)])
    places = [(part.era, part.segment, part.index + n) for part in stretches for n in range(len(part.times))]
    rows = {place: row for row, place in enumerate(places)}
    places = np.array(places, int).reshape(-1, 3)
    era_steps, segment_steps, index_steps = np.diff(places, axis=0).T
    assert samples.dtype == np.float32 and (np.abs(samples) < 1e17).all()
    assert (era_steps >= 0).all() and (np.diff(times)[era_steps == 0] > 0).all()
    assert (np.where(segment_steps == 0, index_steps == 1, places[1:, 2] == 0)).all()
    windows, starts = [], []
    for run in runs:
        assert run.samples.flags.c_contiguous
        assert len(run.samples) == settings.window + (len(run.starts) - 1) * settings.hop
        for number, window in enumerate(windows_of(run, settings)):
            index = run.index + number * settings.hop
            first, last = (rows[run.era, run.segment, at] for at in (index, index + settings.window - 1))
            assert (samples[first : last + 1] == window.T).all() and run.starts[number] == times[first]
            windows.append(window)
            starts.append(run.starts[number])
    return Output(samples, times, places, np.array(windows), np.array(starts), signal.counts, signal.problem)
