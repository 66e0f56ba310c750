import numpy as np
import pytest

from stream.signal.pieces import Chunk
from stream.signal.sensor import SensorSignal
from stream.signal.settings import LONGEST_WAIT, SignalSettings
from tests.signal.feeding import EPOCH, RATE, SETTINGS, chunks, even, feed, noise


@pytest.mark.parametrize("stamps", ["t0", "times"])
@pytest.mark.parametrize("size", [1, 7, 32, 1000])
def test_a_clean_signal_passes_untouched_in_chunks_of_any_size(size, stamps):
    samples, times = noise(2000), even(2000)
    output = feed(chunks(samples, times, size, stamps), finish=False)
    assert (output.samples == samples).all()
    assert output.starts.tolist() == times[:-127:32].tolist()
    assert (output.counts, output.problem) == ({}, None)


@pytest.mark.parametrize("stamps", ["t0", "times", None])
def test_a_window_comes_with_its_last_sample_and_is_never_padded(stamps):
    sent = chunks(noise(128), even(128), 127, stamps, live=True)
    assert len(feed(sent[:1]).starts) == 0
    assert feed(sent, finish=False).starts == pytest.approx([EPOCH], abs=1e-6)


def test_a_hop_longer_than_the_window_leaves_samples_out():
    settings = SignalSettings(("x", "y"), RATE, window=10, hop=25)
    output = feed(chunks(noise(200), even(200), 3), settings, np.random.default_rng(0))
    assert output.starts.tolist() == even(200)[::25].tolist()


@pytest.mark.parametrize("stamps", ["t0", "times"])
def test_no_window_spans_a_gap_or_a_clock_step(stamps):
    times = even(2000) + np.repeat([0, 60, 30, 3630], 500)
    output = feed(chunks(noise(2000), times, 25, stamps), finish=False)
    assert output.segments == [500] * 4
    assert output.places[::500, 0].tolist() == [0, 0, 1, 1]
    assert output.times == pytest.approx(times, abs=1e-6)
    assert (output.counts, output.problem) == ({"gaps": 2, "clock_steps": 1}, None)


@pytest.mark.parametrize("missing", [1, 5, 12, 13])
def test_a_short_hole_is_bridged_and_a_longer_one_breaks(missing):
    ramp = np.arange(1200, dtype=np.float32).reshape(-1, 2)
    kept = np.r_[:300, 300 + missing : 600]
    output = feed(chunks(ramp[kept], even(600)[kept], 20, "t0", live=True))
    if missing <= SETTINGS.longest_hole:
        assert (output.samples == ramp).all() and output.counts == {"bridged": missing}
        assert output.times == pytest.approx(even(600), abs=1e-6)
    else:
        assert output.segments == [300, 287] and output.counts == {"gaps": 1}


def test_samples_behind_a_hole_wait_only_until_their_deadline():
    signal = SensorSignal("s", SETTINGS)
    signal.push(Chunk(noise(100), 10.0, 0.0))
    signal.push(Chunk(noise(30, seed=1), 12.0, 102 / RATE))
    assert signal.deadline == 12.0 + SETTINGS.reorder
    assert signal.newest == pytest.approx(132 / RATE)
    signal.advance(12.2)
    assert not signal.drain()[1]
    signal.advance(12.25)
    assert len(signal.drain()[1]) == 1 and signal.deadline is None
    signal.push(Chunk(noise(1), 13.0, 1000.0))
    assert signal.deadline < 13.0 + LONGEST_WAIT


@pytest.mark.parametrize("size", [1, 32, 1000, 5000])
def test_a_repeated_chunk_is_used_once(size):
    samples = noise(4 * size)
    a, b, c, d = chunks(samples, even(4 * size), size, "t0")
    output = feed([a, a, b, c, b, d, d])
    assert (output.samples == samples).all() and output.counts == {"duplicates": 3 * size}


def test_an_overlapping_resend_is_used_once():
    samples, times = noise(400), even(400)
    sent = np.r_[:200, 150:400]
    output = feed(chunks(samples[sent], times[sent], 64))
    assert (output.samples == samples).all() and output.counts == {"duplicates": 50}


def test_the_same_stamps_with_other_values_are_a_new_era():
    output = feed([Chunk(noise(200, seed=seed), 0.0, 0.0) for seed in (1, 2)])
    assert output.segments == [200, 200] and output.counts == {"clock_steps": 1}


@pytest.mark.parametrize("size", [1, 5, 32])
def test_overtaken_chunks_are_put_back_in_order(size):
    samples = noise(12 * size)
    sent = chunks(samples, even(12 * size), size, "t0")
    output = feed([sent[at] for at in (0, 1, 3, 2, 4, 7, 6, 5, 8, 10, 11, 9)], finish=False)
    assert (output.samples == samples).all() and output.counts == {"reordered": 4 * size}


def test_a_chunk_that_comes_after_its_hole_was_bridged_is_dropped():
    sent = chunks(noise(300), even(300), 5, "t0", live=True)
    straggler = sent.pop(20)
    straggler.arrival = sent[40].arrival
    output = feed([*sent[:41], straggler, *sent[41:]])
    assert output.segments == [300] and output.counts == {"bridged": 5, "too_late": 5}


@pytest.mark.parametrize("flat", [False, True])
@pytest.mark.parametrize("first", [0, 4, 8])
@pytest.mark.parametrize(("rate", "burst"), [(50.0, 9), (25.0, 9), (200.0, 20), (1000.0, 100)])
def test_bursts_are_no_gaps(rate, burst, first, flat):
    settings = SignalSettings(("x", "y"), rate, 128, 32)
    numbers = np.arange(first, 6000)
    samples = noise(len(numbers)) * (not flat)
    times = EPOCH + numbers // burst * burst / rate + numbers % burst * 1e-5
    output = feed(chunks(samples, times, burst, live=True), settings)
    assert output.samples.tolist() == samples.tolist() and output.segments == [len(samples)]
    assert np.abs(output.times - EPOCH - numbers / rate).max() < burst / rate
    assert np.diff(output.times)[-1000:] * rate == pytest.approx(1, abs=0.1)
    assert flat or (output.counts, output.problem) == ({}, None)


def test_a_lost_burst_is_bridged():
    numbers = np.r_[:900, 909:1800]
    output = feed(chunks(noise(len(numbers)), numbers // 9 * 9 / RATE + numbers % 9 * 1e-5, 9))
    assert output.counts.keys() == {"bridged"} and 8 <= output.counts["bridged"] <= 10


def test_stamps_in_whole_seconds_are_no_gaps():
    samples = noise(3000)
    output = feed(chunks(samples, np.floor(even(3000, EPOCH + 0.3)), 64))
    assert output.samples.tolist() == samples.tolist() and (output.counts, output.problem) == ({}, None)


@pytest.mark.parametrize("seed", range(4))
def test_jitter_is_smoothed_and_lost_samples_are_found(seed):
    rng = np.random.default_rng(seed)
    count = 10_000
    times = even(count) + rng.normal(0, 0.2 / RATE, count)
    kept = np.flatnonzero(rng.random(count) >= 0.01)
    ramp = np.arange(count, dtype=np.float32).repeat(2).reshape(-1, 2)
    output = feed(chunks(ramp[kept], times[kept], 32))
    assert len(output.segments) == 1 and output.problem is None
    assert abs(output.counts["bridged"] - (count - len(kept))) <= 4
    error = (output.times - EPOCH) * RATE - output.samples[:, 0]
    assert np.quantile(np.abs(error), 0.95) < 0.15


@pytest.mark.parametrize(
    ("rate", "size", "jitter"), [(50.0, 25, 0.006), (1000.0, 50, 0.01), (48e3, 480, 0.002)]
)
def test_a_jittery_t0_neither_adds_nor_moves_samples(rate, size, jitter):
    settings = SignalSettings(("x", "y"), rate, 128, 128)
    for seed in range(5):
        samples = noise(100 * size)
        delays = np.random.default_rng(seed).uniform(-jitter, jitter, 100).repeat(size)
        output = feed(chunks(samples, even(len(samples), 0.0, rate) + delays, size, "t0"), settings)
        assert (output.counts, output.problem) == ({}, None) and (output.samples == samples).all()


@pytest.mark.parametrize("stamps", ["t0", None])
def test_times_follow_a_drifting_clock_for_eight_hours(stamps):
    signal = SensorSignal("s", SignalSettings(("x",), 256.0, 256, 64))
    samples, worst = noise(256, 1), 0.0
    for first in range(0, 8 * 3600 * 256, 256):
        start = EPOCH + first / 256.03
        signal.push(Chunk(samples, start + 255 / 256.03, start if stamps else None))
        if first % 2**16 == 0:
            (stretch,), _ = signal.drain()
            worst = max(worst, abs(stretch.times[-256] - start))
    assert worst < 1 / 256 and (signal.counts, signal.problem) == ({}, None)


@pytest.mark.parametrize(("stamps", "size"), [("times", 32), ("t0", 1), ("t0", 25), ("t0", 100), (None, 25)])
@pytest.mark.parametrize("true_rate", [100.0, 25.0, 55.0])
def test_a_wrong_rate_is_named(true_rate, stamps, size):
    if true_rate == 55 and stamps is None:
        true_rate = 60.0
    output = feed(chunks(noise(3000), even(3000, rate=true_rate), size, stamps, live=True))
    assert f"about {true_rate:g} Hz, but the rate is declared as 50 Hz" in output.problem
    assert output.counts["wrong_rate"] == 1


@pytest.mark.parametrize(("stamps", "size"), [("times", 32), ("t0", 25), ("t0", 200)])
@pytest.mark.parametrize("start", [0.0, EPOCH])
@pytest.mark.parametrize(("scale", "unit"), [(1e3, "milliseconds"), (1e9, "nanoseconds")])
def test_stamps_in_another_unit_are_named(scale, unit, start, stamps, size):
    assert unit in feed(chunks(noise(800), even(800, start) * scale, size, stamps)).problem


def test_stamps_that_stand_still_are_named():
    assert "do not advance" in feed(chunks(noise(1000), np.zeros(1000), 25, "t0")).problem


def test_a_wrong_rate_that_is_put_right_is_no_longer_a_problem():
    times = np.r_[even(500, rate=100), even(500, EPOCH + 100)]
    assert feed(chunks(noise(1000), times, 25)).problem is None


def test_a_sensor_that_sleeps_between_recordings_has_no_problem():
    times = even(2000) + np.arange(10).repeat(200) * 60
    output = feed(chunks(noise(2000), times, 200, "t0", live=True))
    assert output.segments == [200] * 10 and output.problem is None


def test_unstamped_samples_at_full_speed_are_evenly_spaced():
    output = feed([Chunk(noise(32, seed=n), EPOCH + n * 1e-4) for n in range(200)], finish=False)
    assert output.times == pytest.approx(even(6400, EPOCH - 31 / RATE), abs=1e-6)
    assert (output.counts, output.problem) == ({}, None)


def test_unstamped_samples_survive_a_stall_but_break_at_a_silence():
    sent = chunks(noise(3000), even(3000) + 60 * (np.arange(3000) >= 2000), 10, None, live=True)
    for number, chunk in enumerate(sent[50:100]):  # ten seconds' worth, delivered together
        chunk.arrival = sent[99].arrival + number * 1e-3
    output = feed(sent)
    assert output.segments == [2000, 1000] and output.counts == {"gaps": 1}


def test_a_signal_is_never_mostly_made_up():
    output = feed(chunks(noise(1000), even(1000, rate=RATE / 12), 100))
    assert len(output.samples) < 2100 and "Hz" in output.problem
