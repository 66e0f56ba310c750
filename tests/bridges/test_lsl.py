import time

import numpy as np
import pytest

from tests.bridges.rigs import confine_lsl, labels_of, stored
from tests.pipeline import RATE, SIGNAL, WINDOW, take, tone, wait_for, windows_in


@pytest.fixture(scope="module")
def lsl(tmp_path_factory):
    confine_lsl(tmp_path_factory.mktemp("lsl"))
    import pylsl

    return pylsl


def outlet(lsl, name, labels, rate=RATE):
    description = lsl.StreamInfo(name, "EEG", len(labels), rate, "float32", "")
    description.set_channel_labels(labels)
    return lsl.StreamOutlet(description)


def marker_outlet(lsl, name):
    return lsl.StreamOutlet(lsl.StreamInfo(name, "Markers", 1, lsl.IRREGULAR_RATE, "string", name))


def push(stream, samples, start, rate=RATE):
    stream.push_chunk(samples, (start + np.arange(len(samples)) / rate).tolist())


def test_channels_are_found_by_label_and_markers_become_labels(lsl, running, bridge):
    predictions, learnt = running.subscriber(["cap"]), running.settle()["windows_learnt"]
    words = "lsl", running.path, "cap", "--markers", "cues", "--end-marker", "rest"
    stream = outlet(lsl, "cap", ["Y", "trigger", "X"])
    reader = bridge(*words).says("Reading the stream 'cap'").says("Waiting for the stream 'cues'")
    samples, start, now = tone("slow", 400), lsl.local_clock(), time.time()
    push(stream, samples[:, [1, 0, 0]] * np.float32([1, 0, 1]), start)
    assert take(predictions, windows_in(400))[0].start == pytest.approx(now, abs=0.5)
    assert stored(running, "cap")[:, 1:].astype(np.float32).tolist() == samples.tolist()
    cues = marker_outlet(lsl, "cues")
    reader.says("Reading the stream 'cues'")
    for marker, sample in (("left", 0), ("rest", 96), ("right", 192), ("", 320)):
        cues.push_sample([marker], start + sample / RATE)
    wait_for(lambda: labels_of(running, "cap") == ["left", "", "right", ""])
    assert running.settle()["windows_learnt"] - learnt == windows_in(96) + windows_in(128)
    reader.stop()


def test_it_finds_a_stream_again_that_returns_at_another_rate(lsl, running, bridge):
    predictions, stream = running.subscriber(["band"]), outlet(lsl, "band", ["a", "b"])
    reader = bridge("lsl", running.path, "band").says("Reading")
    push(stream, tone("slow", WINDOW), lsl.local_clock())
    take(predictions, 1)
    del stream
    reader.says("lost")
    stream = outlet(lsl, "band", ["a", "b"], rate=4 * RATE)
    reader.says("Reading", times=2)
    push(stream, tone("slow", 16 * WINDOW), lsl.local_clock() + 10, 4 * RATE)
    first, second = take(predictions, 2)
    assert second.start - first.start == pytest.approx(WINDOW / 2 / RATE, abs=1e-3)
    reader.stop()


def test_markers_cut_and_label_event_windows(lsl, pipeline, bridge):
    running = pipeline(signal=f"{SIGNAL}\nevents = true\nbefore = 8")
    predictions, stream, cues = (
        running.subscriber(),
        outlet(lsl, "erp", ["x", "y"]),
        marker_outlet(lsl, "flash"),
    )
    bridge("lsl", running.path, "erp", "--markers", "flash").says("Reading", times=2)
    start = lsl.local_clock()
    push(stream, tone("slow", 200), start)
    for marker, seconds in (("target", 1.003), ("other", 2.5)):
        cues.push_sample([marker], start + seconds)
    first, second = take(predictions, 2)
    assert second.start - first.start == pytest.approx(1.5, abs=1e-3)
    running.wait_for(windows_learnt=2)


def test_channels_that_do_not_fit_are_named(lsl, running, bridge):
    stream = outlet(lsl, "wide", ["Fz", "Cz", "Pz"])
    assert "--columns" in bridge("lsl", running.path, "wide").ends(2)
    predictions = running.subscriber(["wide"])
    bridge("lsl", running.path, "wide", "--columns", "Pz,1").says("Reading")
    push(stream, np.float32([[1, 2, 3]] * WINDOW), lsl.local_clock())
    take(predictions, 1)
    assert stored(running, "wide")[0, 1:].tolist() == [3, 1]
