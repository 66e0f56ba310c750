"""Clients that know only what docs/wire.md says."""

import os
import subprocess
from pathlib import Path

import msgpack
import numpy as np
import pytest
import zmq

from tests.bridges.rigs import labels_of, stored
from tests.pipeline import HOP, RATE, WINDOW, take, tone, windows_in

DOCS = Path(__file__).parents[2] / "docs"


@pytest.fixture
def connect():
    context, sockets = zmq.Context(), []

    def make(kind, address):
        sockets.append(context.socket(kind))
        sockets[-1].rcvtimeo = 60_000
        sockets[-1].connect(address)
        return sockets[-1]

    yield make
    context.destroy(linger=0)


def ask(socket, **request):
    socket.send(msgpack.packb(request))
    return msgpack.unpackb(socket.recv())


def test_the_c_publisher_is_heard_and_teaches(running, tmp_path):
    program, source = tmp_path / "publisher", DOCS / "examples" / "publisher.c"
    subprocess.run(["cc", "-Wall", "-Wextra", "-Werror", source, "-o", program, "-lzmq", "-lm"], check=True)
    predictions, before = running.subscriber(["in-c"]), running.settle()
    subprocess.run([program, running.config.endpoints.push, "in-c"], check=True)
    starts = [prediction.start for prediction in take(predictions, windows_in(500))]
    assert np.diff(starts) == pytest.approx(HOP / RATE, abs=1e-5)
    running.wait_for(windows_learnt=before["windows_learnt"] + windows_in(500))
    assert labels_of(running, "in-c") == ["healthy"]
    expected = np.sin(0.4 * np.arange(500)[:, None] + [0, 1])
    assert stored(running, "in-c")[:, 1:] == pytest.approx(expected, abs=1e-4)


def test_delivery_predictions_and_history_are_as_the_page_says(running, connect):
    endpoints, stream = running.config.endpoints, os.urandom(16)
    subscription, ingest = connect(zmq.SUB, endpoints.predictions), connect(zmq.DEALER, endpoints.ingest)
    subscription.subscribe(b"paged\0")
    subscription.subscribe(b"\0sigstream")
    (history,) = msgpack.unpackb(subscription.recv()[10:])["history"]
    assert ask(ingest, op="hello") == {"op": "hello", "shards": []}
    assert ask(ingest, op="status")["status"]["nodes"]
    assert ask(ingest, op="dance")["op"] == "error"

    good = msgpack.packb({"sensor": "paged", "t0": 7.0, "samples": tone("slow", WINDOW).tobytes(), "new": 1})
    bad = msgpack.packb({"sensor": "paged", "samples": [[1, 2, 3]]})
    (probed,) = ask(ingest, op="data", parts=[[stream, 0, 0, 3, []]])["acks"]  # as if both were lost
    assert probed[:4] == [stream, 0, 2, 0]
    for _ in range(2):
        (ack,) = ask(ingest, op="data", parts=[[stream, 1, 0, 1, [bad, good]]])["acks"]
        _, generation, highest, kept, credit, refused, reason, hold = ack
        assert (generation, highest, kept, refused, hold) == (1, 2, 2, 1, "")
        assert credit > 0 and "channel count" in reason

    topic, body = subscription.recv_multipart()
    prediction, page_text = msgpack.unpackb(body), (DOCS / "wire.md").read_text()
    assert topic == b"paged\0" and (prediction["start"], prediction["end"]) == (7.0, 7.0 + WINDOW / RATE)
    assert [key for key in prediction if f"`{key}`" not in page_text] == []

    reader = connect(zmq.DEALER, history.replace("*", "127.0.0.1"))
    page = ask(reader, op="follow", id=5, after=[0, 0, 0], sensors=["paged"])
    ((last, sensor, starts, version, classes, verdicts, alerts),) = page["blocks"]
    assert (page["id"], page["duration"], sensor, alerts) == (5, WINDOW / RATE, "paged", None)
    assert [*page["through"][:2], last] == prediction["position"] and version == prediction["model_version"]
    assert np.frombuffer(starts, "<f8").tolist() == [7.0]
    shares = np.frombuffer(verdicts, "<f4")[5:].tolist()
    assert dict(zip(msgpack.unpackb(classes), shares, strict=True)) == prediction["probabilities"]
