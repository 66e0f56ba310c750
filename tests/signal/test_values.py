from dataclasses import replace

import numpy as np
import pytest
from scipy import signal as scipy_signal

from stream.signal.settings import FilterSettings, SignalSettings
from tests.signal.feeding import RATE, SETTINGS, chunks, even, feed, noise


def tone(hertz, count, rate):
    return np.sin(2 * np.pi * hertz * np.arange(count) / rate).astype(np.float32)


@pytest.mark.parametrize("bad", [np.nan, np.inf, -np.inf, 1e30])
def test_a_bad_value_is_bridged_named_and_counted(bad):
    ramp = np.arange(600, dtype=np.float32).reshape(-1, 2) ** [1, 2]
    samples = ramp.astype(np.float32)
    samples[99:102, 0] = bad
    output = feed(chunks(samples, even(300), 10), meddle=np.random.default_rng(0))
    assert (output.samples == ramp).all() and output.counts == {"bad_values": 3}
    assert "channel 'x'" in output.problem
    assert not np.abs(samples[99, 0]) < 1e20, "the sender's array is left alone"


def test_a_long_run_of_bad_values_is_a_break():
    samples = noise(600)
    samples[:3, 0] = samples[200:213, 1] = samples[-1] = np.nan
    output = feed(chunks(samples, even(600), 7))
    assert output.segments == [197, 386] and output.counts == {"bad_values": 18, "gaps": 1}


def test_a_dead_channel_gives_no_windows_and_is_named():
    output = feed(chunks(noise(600) * np.float32([1, np.nan]), even(600), 32))
    assert not len(output.samples) and "channel 'y'" in output.problem


def test_a_flat_channel_is_named_while_it_lasts():
    samples = noise(600)
    samples[100:500, 1] = 3.0
    during = feed(chunks(samples[:400], even(400), 32))
    assert "flat on channel 'y'" in during.problem and during.segments == [400]
    after = feed(chunks(samples, even(600), 32))
    assert (after.counts, after.problem) == ({"flat_channels": 1}, None)


@pytest.mark.parametrize("rate", [100.0, 93.0, 1000.0, 25.0, 44.1])
def test_resampling_keeps_a_tone_and_its_timing(rate):
    count = round(rate * 20)
    samples = np.stack([tone(5, count, rate), np.full(count, 9.81, np.float32)], axis=1)
    output = feed(chunks(samples, even(count, rate=rate), 40, "t0", rate=rate))
    assert output.times == pytest.approx(even(1000), abs=1e-5)
    assert output.samples[40:-40, 0] == pytest.approx(tone(5, 1000, RATE)[40:-40], abs=1e-3)
    assert output.samples[:, 1] == pytest.approx(9.81)


@pytest.mark.parametrize("hertz", [25.5, 30, 45, 195])
def test_resampling_lets_no_alias_through(hertz):
    samples = np.stack([tone(hertz, 4000, 400)] * 2, axis=1)
    output = feed(chunks(samples, even(4000, rate=400), 100, rate=400.0))
    assert np.abs(output.samples[20:-20]).max() < 1e-3


def test_resampling_does_not_reach_across_a_break():
    levels = np.float32([1, 5]).repeat(800).reshape(-1, 2)
    output = feed(chunks(levels, even(800, rate=100) + 60 * (levels[:, 0] > 1), 50, rate=100.0))
    assert output.segments == [200, 200] and output.samples[:, 0] == pytest.approx([1] * 200 + [5] * 200)


def test_filters_match_scipy_and_touch_only_their_channels():
    stages = FilterSettings("bandpass", 1, 10, channels=("x",)), FilterSettings("notch", frequency=5.0)
    samples = noise(1000) + 100
    output = feed(chunks(samples, even(1000), 13), replace(SETTINGS, filters=stages))
    band = scipy_signal.butter(4, [1, 10], "bandpass", fs=RATE, output="sos")
    notch = scipy_signal.tf2sos(*scipy_signal.iirnotch(5, 30, RATE))
    for channel, sections in enumerate([np.vstack([band, notch]), notch]):
        values = samples[:, channel].astype(float)
        expected, _ = scipy_signal.sosfilt(sections, values, zi=scipy_signal.sosfilt_zi(sections) * values[0])
        assert output.samples[:, channel] == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("stage", [FilterSettings("dc"), FilterSettings("highpass", low=0.5)])
def test_an_offset_is_removed_at_once_even_after_a_break(stage):
    settings = SignalSettings(("x",), RATE, 128, 32, filters=(stage,))
    offsets = np.float32([1000, -500]).repeat(500)
    output = feed(chunks((tone(10, 1000, RATE) + offsets)[:, None], even(1000) - offsets, 50), settings)
    assert output.segments == [500, 500] and 0.9 < np.abs(output.samples).max() < 1.2
