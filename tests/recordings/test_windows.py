"""Untidy logs give the right windows. Each sample of `ax` is its own number, so a splice would show."""

import numpy as np
import pytest

from stream.errors import InputError
from stream.recordings.formats import open_recording
from stream.recordings.sample import balanced_sample
from stream.recordings.settings import RecordingSettings
from stream.recordings.windows import Windows, labelled_windows, runs_of
from tests.recordings.helpers import EPOCH, signal

N = np.arange(3000)
EVEN, RANDOM = N / 50, np.random.default_rng(0)
ALL = 3 * 39  # windows of 50, 25 apart, inside three labels of 1,000 samples
# The stamps, the rows that are written, how many windows that may cost, and what is said.
LOGS = {
    "clean": (EVEN, N, 0, ""),
    "jitter": (EVEN + RANDOM.uniform(-0.004, 0.004, len(N)), N, 0, ""),
    "bursts": ((N // 9 * 9 + 8) / 50 + N % 9 * 1e-5, N, 8, ""),
    "whole seconds": (EPOCH + N // 50, N, 10, ""),
    "drift": (EVEN * 1.01, N, 3, ""),
    "lost rows": (EVEN, np.delete(N, [300, 1400, 1401]), 0, "Counted: bridged 3."),
    "gap": (EVEN + 60 * (N >= 1500), N, 1, "Counted: gaps 1."),
    "restart": (N % 1500 / 50, N, 1, "Counted: clock steps 1."),
    "repeated rows": (EVEN, np.r_[:1500, 1400:3000], 0, "Counted: duplicates 100."),
    "swapped rows": (EVEN, np.r_[:500, 501, 500, 502:3000], 0, "Counted: reordered 1."),
}


def log(folder, times, rows=N, wanted=None, extra=("", lambda n: ""), **settings):
    lines = (f"{times[n]},{n},{-n},{'abc'[n // 1000]}{extra[1](n)}\n" for n in rows)
    (folder / "log.csv").write_text(f"time,ax,ay,label{extra[0]}\n" + "".join(lines))
    return open_recording(folder / "log.csv", RecordingSettings(**settings), wanted or signal())


@pytest.mark.parametrize("block", [2000, 2**20])
@pytest.mark.parametrize("name", LOGS)
def test_windows_are_unspliced_and_rightly_labelled(tmp_path, monkeypatch, name, block):
    times, rows, cost, said = LOGS[name]
    recording = log(tmp_path, times, rows)
    monkeypatch.setattr("stream.recordings.text.BLOCK_CHARACTERS", block)
    monkeypatch.setattr("stream.recordings.table._LEAST_ROWS", 1)
    monkeypatch.setattr("stream.recordings.windows._BATCH_VALUES", block // 10)
    found = Windows.join(list(labelled_windows([recording], signal())))
    numbers = found.windows[:, 0]
    np.testing.assert_allclose(np.diff(numbers), 1, atol=1e-3)
    for edge in (0, -1):
        assert found.labels == ["abc"[int(n) // 1000] for n in numbers[:, edge]]
    assert ALL - cost <= len(found) <= ALL
    assert " ".join(recording.remarks) == said


def test_stamps_rounded_to_minutes_are_refused_with_the_way_out(tmp_path):
    slow = signal(rate=1.0)
    with pytest.raises(InputError, match="--time-column none"):
        log(tmp_path, N // 60 * 60, wanted=slow)
    recording = log(tmp_path, N // 60 * 60, wanted=slow, time_column="none")
    assert sum(map(len, labelled_windows([recording], slow))) == ALL


@pytest.mark.parametrize("column", ["sensor", "node", "Device Name"])
def test_interleaved_sensors_each_get_their_own_windows(tmp_path, column):
    recording = log(tmp_path, N // 2 / 50 + 600 * (N % 2), extra=(f",{column}", lambda n: f",s{n % 2}"))
    found = Windows.join(list(labelled_windows([recording], signal())))
    assert len(found) == 2 * 3 * 19
    assert (np.diff(found.windows[:, 0]) == 2).all()
    assert found.sensors == [f"s{int(n) % 2}" for n in found.windows[:, 0, 0]]


def test_event_windows_start_at_markers_or_else_at_labels(tmp_path):
    events = signal(events=True, before=10)
    marked = log(tmp_path, EVEN, wanted=events, extra=(",marker", lambda n: f",{int(n in (500, 501, 700))}"))
    assert [run.samples[0, 0] for runs in runs_of(marked, events) for run in runs] == [490, 690]
    unmarked = log(tmp_path, EVEN, wanted=events)
    assert [run.samples[0, 0] for runs in runs_of(unmarked, events) for run in runs] == [990, 1990]


def test_a_file_too_short_for_a_window_says_so(tmp_path):
    recording = log(tmp_path, EVEN, N[:49])
    assert not list(runs_of(recording, signal()))
    assert "no window of 50" in " ".join(recording.remarks)


def test_a_sample_is_balanced_and_spread_over_the_whole_recording(tmp_path):
    dense = signal(hop=1)
    sample = balanced_sample(labelled_windows([log(tmp_path, EVEN, N[:2060], dense)], dense), 211)
    assert [sample.labels.count(label) for label in "abc"] == [100, 100, 11]
    assert np.histogram(sample.windows[:100, 0, 0], 4, (0, 950))[0].min() > 10
