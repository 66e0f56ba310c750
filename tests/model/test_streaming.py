"""The bank's loops against their definition, and streaming against separate windows."""

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view

from stream import WindowClassifier
from stream.predictor import StreamScorer
from stream.process.bank import Panes
from stream.process.bank_draw import draw_bank
from stream.process.bank_panes import MAGNITUDE_FLOOR
from stream.signal.pieces import Run
from stream.signal.settings import SignalSettings


def cut(samples, window, hop):
    return sliding_window_view(samples, window, axis=0)[::hop]


def run_of(sensor, samples, window, hop, first, count, segment=0):
    part = samples[first * hop :][: window + (count - 1) * hop]
    return Run(sensor, 0, segment, first * hop, part, np.zeros(count))


def test_the_bank_computes_its_definition(rng):
    X = rng.normal(3, 2, (5, 4, 50)).astype(np.float32)
    bank = draw_bank(X, rng)
    signal, pools = (X - bank.scales[:, :1]) * bank.scales[:, 1:], []
    for (first, last, count), (bias, threshold) in zip(bank.groups, bank.levels, strict=True):
        inputs = np.stack(
            [signal[:, channel, lag : lag + count] for channel, lag in bank.taps[first:last]], 2
        )
        responses = inputs @ bank.weights[first:last] + bias
        peaks, magnitudes = responses.max(axis=1), np.abs(responses).sum(axis=1) + MAGNITUDE_FLOOR
        pools.append(
            [(responses > threshold).sum(axis=1), magnitudes**0.125, np.sign(peaks) * abs(peaks) ** 0.5]
        )
    expected = np.transpose(pools, (2, 1, 0, 3)).reshape(len(X), -1)
    np.testing.assert_allclose(bank.features(X), expected, atol=1e-3)


@pytest.mark.parametrize("channels", [1, 7, 200, 1024])
def test_the_bank_hears_every_channel(rng, channels):
    bank = draw_bank(rng.normal(size=(4, channels, 16)).astype(np.float32), rng)
    assert len(np.unique(bank.taps[bank.weights.any(axis=1), 0])) == channels


@pytest.mark.parametrize("seed", range(25))
def test_panes_equal_separate_windows(seed):
    """Whatever the shape, the sizes of the runs, the gaps between them and the other sensors."""
    rng = np.random.default_rng(seed)
    window, channels = int(rng.integers(2, 150)), int(rng.integers(1, 5))
    hop = int(rng.choice([1, rng.integers(1, window + 1), window + 3]))
    streams = rng.normal(size=(3, window + 150 * hop, channels)).astype(np.float32)
    streams[0, window] = 1e20  # must leave with its window
    bank = draw_bank(cut(streams[1], window, hop), rng)
    panes, places = Panes(bank, hop), [0, 0, 0]
    for _ in range(12):
        runs, expected = [], []
        for sensor in rng.integers(3, size=rng.integers(1, 3)):
            first, count = places[sensor] + (rng.random() < 0.1), int(rng.integers(1, 6))
            places[sensor] = first + count
            runs.append(run_of(str(sensor), streams[sensor], window, hop, first, count))
            expected.append(bank.features(cut(streams[sensor], window, hop)[first : first + count]))
        np.testing.assert_allclose(panes.features(runs), np.concatenate(expected), rtol=1e-5)
        if rng.random() < 0.2:
            panes.release(runs[0].sensor)


@pytest.mark.parametrize("inputs", [("bank",), ("bank", "basis"), ("raw",)])
def test_the_scorer_equals_the_classifier_across_versions(rng, inputs):
    signal = SignalSettings(("x", "y"), 50.0, window=40, hop=6)
    samples = (rng.normal(size=(3000, 2)) * np.repeat([1, 1.5] * 5, 300)[:, None]).astype(np.float32)
    X = cut(samples, 40, 6)
    y = np.arange(len(X)) // 50 % 2
    model, scorer, first = WindowClassifier(inputs=inputs).fit(X[:100], y[:100]), StreamScorer(signal), 0
    for count in (1, 7, 300, 20):  # the third lesson makes a new bank
        rows = slice(first, first + count)
        verdicts = scorer.score(model.predictor(), [run_of("a", samples, 40, 6, first, count)])
        np.testing.assert_allclose(verdicts.probabilities, model.predict_proba(X[rows], "a"), atol=2e-3)
        np.testing.assert_allclose(verdicts.novelty, model.novelty(X[rows], "a"), rtol=1e-2)
        model.partial_fit(X[rows], y[rows], "a")
        first += count
