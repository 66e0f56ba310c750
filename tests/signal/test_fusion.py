import numpy as np
import pytest

from stream.signal.settings import SignalSettings
from tests.signal.feeding import EPOCH, chunks, even, feed, noise

PUMP = SignalSettings(("heat", "x", "y"), 1000.0, window=500, hop=250)


def source(channels, rate, seconds, size, start=0.0, clock=0.0, delay=0.0):
    """Each value is its sample's time, so the output shows which was used."""
    times = even(round(seconds * rate), start, rate)
    samples = times.astype(np.float32)[:, None].repeat(len(channels), axis=1)
    sent = chunks(samples, EPOCH + times, size, "t0", live=True, rate=rate, channels=channels)
    for chunk in sent:
        chunk.t0, chunk.arrival = chunk.t0 + clock, chunk.arrival + delay
    return sent


def merged(*sources):
    return sorted((chunk for sent in sources for chunk in sent), key=lambda chunk: chunk.arrival)


@pytest.mark.parametrize("delay", [0.0, 0.3, 1.5])
def test_a_slow_source_is_held_beside_a_fast_one(delay):
    sent = merged(source(("y", "x"), 1000.0, 10, 100), source(("heat",), 1.0, 10, 1, delay=delay))
    output = feed(sent, PUMP, finish=False)
    assert output.samples[:, 1].tolist() == even(10_000, 0, 1000).astype(np.float32).tolist()
    assert output.samples[:, 0].tolist() == np.arange(10).repeat(1000).tolist()
    assert len(output.starts) == 39 and (output.counts, output.problem) == ({}, None)


@pytest.mark.parametrize("order", [1, -1])
def test_sources_sent_one_after_the_other_at_full_speed_line_up(order):
    sent = [source(("x", "y"), 1000.0, 30, 1000), source(("heat",), 1.0, 30, 30)][::order]
    for chunk in (sent := sent[0] + sent[1]):
        chunk.arrival = 0.0
    assert feed(sent, PUMP).samples[:, 0].tolist() == np.arange(30).repeat(1000).tolist()


def test_sources_at_other_rates_are_resampled_and_line_up():
    sent = merged(source(("x",), 4000.0, 4, 128), source(("y",), 250.0, 4, 10), source(("heat",), 1.0, 4, 1))
    output = feed(sent, PUMP)
    assert output.segments == [4000] and not output.counts
    assert np.abs(output.samples[100:-100, 1:].T - (output.times[100:-100] - EPOCH)).max() < 1e-3


def test_a_quiet_source_stalls_nothing_and_is_named():
    shaking, heat = source(("x", "y"), 1000.0, 20, 100), source(("heat",), 1.0, 3, 1)
    output = feed(merged(shaking, heat), PUMP, finish=False)
    assert output.segments == [20_000] and output.samples[-1, 0] == 2
    assert "'heat' is quiet" in output.problem and output.counts == {"quiet_sources": 1}
    back = feed(merged(shaking, heat, source(("heat",), 1.0, 8, 1, start=12.0)), PUMP, finish=False)
    assert back.segments == [20_000] and back.samples[-1, 0] == 19 and back.problem is None


def test_when_the_leading_source_goes_quiet_another_carries_on():
    sent = merged(source(("x",), 1000.0, 3, 50), source(("y", "heat"), 1000.0, 10, 100))
    output = feed(sent, PUMP, finish=False)
    assert output.segments == [10_000] and "'x' is quiet" in output.problem
    assert output.times == pytest.approx(even(10_000, rate=1000), abs=1e-6)


def test_a_slow_source_alone_makes_no_windows():
    assert feed(merged(source(("x", "y"), 1000.0, 2, 100), source(("heat",), 1.0, 20, 1)), PUMP).segments == [
        2000
    ]


def test_a_channel_that_nobody_supplies_is_named():
    output = feed(source(("x", "y"), 1000.0, 5, 100), PUMP)
    assert not len(output.samples) and "No source has supplied channel 'heat'" in output.problem


@pytest.mark.parametrize("clock", [-600.0, 600.0])
def test_sources_whose_clocks_disagree_are_named(clock):
    sent = merged(source(("x", "y"), 1000.0, 10, 100), source(("heat",), 1.0, 10, 1, clock=clock))
    output = feed(sent, PUMP, finish=False)
    assert output.segments == [10_000] and "'heat'" in output.problem and "clock" in output.problem


def test_channels_in_another_order_are_put_in_the_configs():
    samples = noise(600, 3)
    output = feed(chunks(samples, even(600, rate=1000), 50, channels=("y", "heat", "x")), PUMP, finish=False)
    assert (output.samples == samples[:, [1, 2, 0]]).all()


def test_a_source_that_changes_its_rate_starts_afresh_and_rivals_are_named():
    every = PUMP.channels
    output = feed(source(every, 1000.0, 1, 100) + source(every, 2000.0, 1, 100, start=1.0), PUMP)
    assert output.segments == [1000, 1000] and (output.counts, output.problem) == (
        {"source_changes": 1},
        None,
    )
    rivals = merged(source(("x", "y"), 1000.0, 1, 100), source(("y", "heat"), 1000.0, 1, 100))
    assert "Several sources" in feed(rivals, PUMP).problem
