"""Promises 4 and 8: overload becomes back-pressure, limits are refusals, and names stay text."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import zmq

from benchmarks.processes import resident_bytes
from nodes.supervisor import HUNG_AFTER
from stream import InputError, RefusedError, limits
from tests.pipeline import LONG, RATE, WINDOW, show, take, tone, wait_for, windows_in
from tests.promises.helpers import frozen, processes, window_numbers

AWKWARD = [
    "../../escape",
    "x'); DROP TABLE blocks; --",
    "=HYPERLINK(1)",
    'a,"b"',
    "%s {0} $HOME",
    "泵\u202e1",
]


@pytest.fixture(scope="module")
def running(shared_pipeline):
    running = shared_pipeline().start()
    before = processes(running)
    yield running
    assert processes(running) == before, "a node died"


def test_a_flood_is_held_back_while_a_modest_sensor_goes_ahead(running):
    before, count = running.settle(), 2**20  # 8 MiB
    subscriber = running.subscriber(["flood", "modest"])
    flood, modest = running.publisher("flood", buffer=2**18), running.publisher("modest")
    with ThreadPoolExecutor() as pool, frozen(running, "worker-0"):
        flooding = pool.submit(flood.send, tone("slow", count), t0=0)
        running.wait_for(stored_bytes=before["stored_bytes"] + 2**19)
        for t0 in range(0, 80, 8):
            show(modest, "fast", t0)
        with pytest.raises(TimeoutError):
            flooding.result(timeout=1)
        assert running.status()["stored_bytes"] < before["stored_bytes"] + 2**21
    flood.flush()
    heard = [p.sensor for p in take(subscriber, windows_in(count) + windows_in(10 * LONG))]
    assert heard.count("flood") == windows_in(count) and "modest" not in heard[len(heard) // 4 :]


def test_a_pause_of_the_whole_pipeline_makes_publishers_wait_and_loses_nothing(running):
    subscriber, publisher = running.subscriber(["paused"]), running.publisher("paused", buffer=2**12)
    samples = tone("slow", 20_000)

    def send_all():
        for first in range(0, len(samples), 100):
            publisher.send(samples[first : first + 100], t0=first / RATE)
        publisher.flush()

    with ThreadPoolExecutor() as pool, frozen(running), pytest.raises(TimeoutError):
        (sending := pool.submit(send_all)).result(timeout=HUNG_AFTER + 1)
    sending.result()
    assert window_numbers(subscriber, windows_in(20_000)) == list(range(windows_in(20_000)))


def test_bare_messages_of_any_size_are_taken_or_refused_by_name_and_the_stream_goes_on(running):
    before, subscriber = running.settle()["messages_rejected"], running.subscriber(["sized"])
    samples = tone("slow", 2**17 + 256)
    running.push(
        {"sensor": "sized", "t0": 0, "samples": samples[:128].tobytes()},  # 1 KiB
        {"sensor": "sized", "t0": 128 / RATE, "samples": samples[128:-128].tobytes()},  # 1 MiB
        {"sensor": "sized", "samples": bytes(2**26)},
        {"sensor": "sized", "samples": [[0.5, 0.5]] * (limits.LIST_BYTES // 18)},
        {"sensor": "sized", "samples": bytes(limits.MESSAGE_BYTES // 2), "rate": RATE / 100},
        {"sensor": "sized", "t0": (len(samples) - 128) / RATE, "samples": samples[-128:].tobytes()},
    )
    assert window_numbers(subscriber, windows_in(len(samples))) == list(range(windows_in(len(samples))))
    status = running.settle()
    reasons = " ".join(refusal["reason"] for refusal in status["refusals"])
    assert status["messages_rejected"] == before + 3
    assert "over the limit of 16 MiB" in reasons and "lists are limited" in reasons


def test_nonsense_at_the_acknowledged_endpoint_is_answered_and_counted(running):
    before = running.settle()["messages_rejected"]
    with zmq.Context() as context, context.socket(zmq.DEALER) as client:
        client.rcvtimeo = 60_000
        client.connect(running.config.endpoints.ingest)
        for frames in ([b""], [b"GET / HTTP/1.1"], [b"\x80"], [b"many"] * 1000):
            client.send_multipart(frames)
            assert b"A request is" in client.recv()
    assert running.wait_for(messages_rejected=before + 4)["messages_rejected"] == before + 4


def test_a_publisher_hears_of_each_limit_that_it_passes(running):
    with pytest.raises(InputError, match="over 200 characters"):
        running.publisher("x" * (limits.NAME_LENGTH + 1))
    with running.publisher("x" * limits.NAME_LENGTH) as publisher:
        publisher.send(np.zeros((2, limits.CHANNELS + 1)))
        with pytest.raises(RefusedError, match="1025 values"):
            publisher.flush()
        with pytest.raises(InputError, match="control character"):
            publisher.label("\x1b[2J", 0, 1)


def test_names_are_only_ever_text(running):
    outside = set(running.folder.parent.iterdir())
    for name in AWKWARD:
        with running.subscriber([name]) as subscriber, running.publisher(name) as publisher:
            publisher.send(tone("slow", WINDOW), t0=0)
            publisher.label(name, 1000, 1000.1)
            assert take(subscriber, 1)[0].sensor == name
    running.push({"sensor": "\x1b]0;title\x07\nforged line", "samples": [[1, 2]]})
    wait_for(lambda: "forged" in str(running.status()["refusals"]))
    wait_for(lambda: {sensor["sensor"] for sensor in running.settle()["sensors"]} >= set(AWKWARD))
    for shown in (running.command("status").stdout, running.log):
        assert shown.replace("\n", "").isprintable() and "\nforged" not in shown
    exported = [(row["sensor"], row["label"]) for row in running.export("labels")]
    assert exported == [(f"'{name}",) * 2 if name[0] == "=" else (name, name) for name in AWKWARD]
    assert set(running.folder.parent.iterdir()) == outside and not list(running.folder.rglob("*escape*"))


def test_readers_that_come_and_go_leave_nothing_behind(running):
    def after_reconnecting(times):
        for _ in range(times):
            running.subscriber().close()
        return resident_bytes(running.pid("outlet"))

    assert -after_reconnecting(50) + after_reconnecting(300) < 2**22
