"""Promise 3: clients ride out restarts, and pick up where they left off."""

import resource
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing

import numpy as np
import pytest

from stream import InputError
from stream.client.spool import SpoolQueue
from tests.pipeline import RATE, take, tone, windows_in
from tests.promises.helpers import frozen

SENSORS = [f"pump-{number}" for number in range(8)]
SPOOL_AND_DIE = """
import os, sys, numpy, stream

publisher = stream.Publisher(sys.argv[1], "remote", spool=sys.argv[2])
for second in range(10):
    publisher.send(numpy.random.rand(50, 2), t0=second)
publisher.label("idle", 0, 10)
os.kill(os.getpid(), 9)
"""


def test_clients_miss_and_repeat_nothing_across_restarts_with_other_numbers_of_workers(pipeline, tmp_path):
    running = pipeline(top="workers = 2")
    publishers, slow_reader = [running.publisher(sensor) for sensor in SENSORS], running.subscriber()
    samples, firsts = tone("slow", 500), iter(range(0, 500, 100))

    def send(flush):
        first = next(firsts)
        for publisher in publishers:
            publisher.send(samples[first : first + 100], t0=first / RATE)
        for publisher in publishers if flush else ():
            publisher.flush()

    send(flush=True)
    with running.subscriber(after="start") as early_reader:
        heard_early, position = take(early_reader, 7), early_reader.position
    # The two workers' sensors are left at different places in the journal, for one worker to take over.
    with frozen(running, "worker-1"):
        send(flush=True)
        running.wait_for(windows_predicted=len(SENSORS) * windows_in(100) + 1)
        running.launched.process.kill()
    running.stop()
    send(flush=False)
    with pytest.raises(TimeoutError, match="not stored yet"):
        publishers[0].flush(timeout=0.1)
    remote = [sys.executable, "-c", SPOOL_AND_DIE, running.config.endpoints.ingest, tmp_path / "spool"]
    assert subprocess.run(remote).returncode == -signal.SIGKILL

    running.edit("workers = 2", "workers = 1")
    running.start()
    send(flush=True)
    running.stop()
    running.edit("workers = 1", "workers = 2")
    running.start()
    send(flush=True)
    running.publisher("remote", spool=tmp_path / "spool").flush()

    total = (len(SENSORS) + 1) * windows_in(500)
    status, heard = running.settle(), take(slow_reader, total)
    assert (status["windows_predicted"], status["windows_learnt"]) == (total, windows_in(500))
    for sensor in (*SENSORS, "remote"):
        assert [p.start for p in heard if p.sensor == sensor] == pytest.approx(
            0.32 * np.arange(windows_in(500))
        )
    assert heard_early + take(running.subscriber(after=position), total - 7) == heard


def test_a_spool_keeps_its_place_and_gives_its_room_back(tmp_path):
    path, messages = tmp_path / "spool", [bytes([number]) * 2**16 for number in range(20)]
    with closing(SpoolQueue(path)) as first:
        for message in messages:
            first.append(message)
        first.drop(5)
        with pytest.raises(InputError, match="another Publisher has it open"):
            SpoolQueue(path)
    with closing(SpoolQueue(path)) as second:
        assert (second.stream, second.acknowledged, second.last, second.size) == (
            first.stream,
            5,
            20,
            15 * 2**16,
        )
        assert second.read(6, 2**16 + 1) == messages[5:7]
        second.drop(20)
    assert path.stat().st_size < 2**16


def test_a_file_that_is_no_spool_is_left_alone(tmp_path):
    (tmp_path / "notes.txt").write_text("precious " * 200)
    with closing(sqlite3.connect(tmp_path / "other.db")) as other:
        other.execute("CREATE TABLE messages (text)")
    for path in sorted(tmp_path.iterdir()):
        before = path.read_bytes()
        with pytest.raises(InputError, match="Choose another file"):
            SpoolQueue(path)
        assert path.read_bytes() == before


def test_a_spool_on_a_full_disk_says_so_and_still_drains(tmp_path):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    with closing(SpoolQueue(tmp_path / "spool")) as spool:
        spool.append(b"one")
        spool.append(b"two")
        resource.setrlimit(resource.RLIMIT_FSIZE, (1, limits[1]))
        try:
            with pytest.raises(OSError, match="is full"):
                spool.append(b"refused")
            spool.drop(1)
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        spool.append(b"three")
        assert (spool.read(spool.acknowledged + 1, 100), spool.size) == ([b"two", b"three"], 8)
