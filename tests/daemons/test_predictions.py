import msgpack
import numpy as np
import pytest
import zmq

from stream import RefusedError
from tests.pipeline import HOP, RATE, WINDOW, take, tone, wait_for, windows_in


def test_each_window_gets_one_prediction_however_it_is_chunked(pipeline):
    running = pipeline(trained=True, top="workers = 2")
    samples, sizes = np.vstack([tone("slow", 500), tone("fast", 500)]), (1, 7, 32, 1000)
    subscriber = running.subscriber()
    for size in sizes:
        with running.publisher(f"by-{size}") as publisher:
            for first in range(0, 1000, size):
                publisher.send(samples[first : first + size], t0=100 + first / RATE)
    predictions = take(subscriber, len(sizes) * windows_in(1000))
    assert [p.position.sequence for p in predictions] == list(range(1, len(predictions) + 1))
    whole = [p for p in predictions if p.sensor == "by-1000"]
    assert [p.start for p in whole] == pytest.approx(100 + np.arange(windows_in(1000)) * HOP / RATE)
    assert [p.end - p.start for p in whole] == pytest.approx([WINDOW / RATE] * len(whole))
    assert {p.label for p in whole[:29]} == {"slow"} and {p.label for p in whole[-29:]} == {"fast"}
    for size in sizes:
        chunked = [p for p in predictions if p.sensor == f"by-{size}"]
        assert [p.start for p in chunked] == pytest.approx([p.start for p in whole])
        assert [p.confidence for p in chunked] == pytest.approx([p.confidence for p in whole], abs=1e-3)
    assert running.settle()["windows_predicted"] == len(predictions)


def test_a_window_is_never_padded_and_has_a_null_label_until_there_is_a_model(pipeline):
    running = pipeline()
    subscriber, publisher = running.subscriber(), running.publisher()
    publisher.send(tone("slow", WINDOW - 1), t0=0)
    publisher.flush()
    assert running.settle()["windows_predicted"] == 0
    publisher.send([[0.0, 0.0]], t0=(WINDOW - 1) / RATE)
    (prediction,) = take(subscriber, 1)
    assert (prediction.label, prediction.probabilities, prediction.model_version) == (None, {}, 0)
    assert running.settle()["windows_predicted"] == 1


def test_bare_sockets_need_only_msgpack(pipeline):
    running = pipeline(trained=True)
    with zmq.Context() as context, context.socket(zmq.SUB) as bare:
        bare.subscribe(b"pump-1\0")
        bare.connect(running.config.endpoints.predictions)
        starts = iter(range(0, 10**6, 100))

        def heard():  # a SUB socket misses what is published before its subscription arrives
            t0 = float(next(starts))
            running.push(
                {"sensor": "pump-10", "t0": t0, "samples": tone("slow", WINDOW).tobytes()},
                {"sensor": "pump-1", "t0": t0, "samples": tone("fast", WINDOW).tolist(), "unknown key": 1},
            )
            return bare.poll(100)

        wait_for(heard)
        topic, body = bare.recv_multipart()
    prediction = msgpack.unpackb(body)
    assert (topic, prediction["sensor"], prediction["label"]) == (b"pump-1\0", "pump-1", "fast")
    assert prediction["end"] - prediction["start"] == pytest.approx(WINDOW / RATE)
    assert prediction["confidence"] == prediction["probabilities"]["fast"]
    assert prediction["model_version"] == 1


def test_bad_messages_are_refused_named_and_counted_and_nothing_else_is_lost(pipeline):
    running = pipeline(trained=True)
    pids = [node["pid"] for node in running.status()["nodes"]]
    subscriber, samples = running.subscriber(), tone("slow", 4 * WINDOW)
    running.push(b"\xc1 no msgpack", {"samples": [[1, 2]]}, {"sensor": "bare", "samples": [[1, 2], [3]]})
    publisher = running.publisher()
    publisher.send(samples[:WINDOW], t0=0)
    publisher.send(np.zeros((10, 3)))
    samples[WINDOW + 5, 0] = np.nan
    publisher.send(samples[WINDOW:], t0=WINDOW / RATE)
    with pytest.raises(RefusedError, match="3 values, but 2 channels"):
        publisher.flush()
    predictions = take(subscriber, windows_in(4 * WINDOW))
    assert {p.label for p in predictions} == {"slow"}
    assert np.isfinite([p.confidence for p in predictions]).all()
    status = running.wait_for(messages_rejected=4)
    reasons = " ".join(refusal["reason"] for refusal in status["refusals"])
    assert status["messages_rejected"] == 4
    assert all(word in reasons for word in ("malformed", "`sensor`", "differ in length", "channel count"))
    assert [node["pid"] for node in status["nodes"]] == pids
    assert [row["x"] for row in running.export("samples")].count("nan") == 1


def test_a_subscriber_hears_only_its_sensors_and_resumes_from_a_position(pipeline):
    running = pipeline()
    subscriber = running.subscriber(["pump-1"])
    for sensor, t0 in (("pump-10", 600), ("pump-1", 0)):
        with running.publisher(sensor) as publisher:
            publisher.send(tone("slow", 320), t0=t0)
    heard = take(subscriber, windows_in(320))
    assert {p.sensor for p in heard} == {"pump-1"}
    assert take(running.subscriber(["pump-1"], after=heard[4].position), len(heard) - 5) == heard[5:]
    everything = running.subscriber(after="start", timeout=0.2)
    assert take(everything, 2 * len(heard))[len(heard) :] == heard
    assert list(everything) == []
