"""Promise 5: retention bounds the disk but spares unfinished work, and a full disk is only a pause."""

import resource
from contextlib import suppress

import pytest

from nodes.storage.journal import Journal
from stream import WindowClassifier
from tests.pipeline import LONG, RATE, show, tone, verdict, wait_for, windows_in
from tests.promises.helpers import frozen, processes, window_numbers


@pytest.fixture(scope="module")
def small(shared_pipeline):
    return shared_pipeline(extra='[retention]\nsize = "2MB"').start()


def limit_files(running, size):
    """The supervisor comes first, because the nodes that it starts take after it."""
    for _ in range(2):
        for pid in processes(running).values():
            with suppress(ProcessLookupError):
                resource.prlimit(pid, resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))


def test_size_bounds_the_history_and_a_reader_is_told_what_it_missed(small):
    count, publisher, reader = 2**19, small.publisher("large"), small.subscriber()
    publisher.send(tone("slow", count), t0=0)  # 4 MiB, which both the journal and the history would hold
    publisher.flush()
    wait_for(lambda: small.settle()["stored_bytes"] < 2 * 10**6)
    show(publisher, "slow", count / RATE)
    late = small.subscriber(after=reader.position)
    assert window_numbers(late, 1) == [late.missed] and late.missed > windows_in(count) / 2


def test_publishers_that_come_and_go_wait_too_before_the_journal_overruns(small):
    with frozen(small, "worker-0"), pytest.raises(TimeoutError):
        for number in range(100):  # 6 MB, and each within the credit that a newcomer has
            visitor = small.publisher(f"visit-{number}")
            visitor.send(tone("slow", 7500), t0=0)
            visitor.flush(timeout=1)
    visitor.flush(timeout=60)
    small.settle()


def test_a_full_disk_stops_acknowledgements_and_space_brings_all_back(small):
    subscriber, publisher = small.subscriber(["patient"]), small.publisher("patient")
    with frozen(small, "worker-0"):  # so that the outlet meets the full disk too
        show(publisher, "slow", 0)
        limit_files(small, 1)
    publisher.send(tone("slow", LONG, seed=1), t0=LONG / RATE)
    wait_for(lambda: any(node["fault"] for node in small.status()["nodes"] if node["role"] == "ingest"))
    with pytest.raises(TimeoutError, match=r"not stored yet\. The disk that holds .* is full"):
        publisher.flush(timeout=1.5)
    assert "Free some space" in small.command("status", expect=1).stdout
    limit_files(small, resource.RLIM_INFINITY)
    publisher.flush(timeout=60)
    assert window_numbers(subscriber, windows_in(2 * LONG)) == list(range(windows_in(2 * LONG)))
    assert small.settle()["ok"] and "Traceback" not in small.log


def test_age_spares_what_is_not_yet_predicted_or_learnt_and_taught_windows_outlive_it(pipeline, tmp_path):
    running = pipeline(extra='[retention]\nage = "0.5s"')
    publisher, journal = running.publisher(), Journal(running.folder / "state")

    def outwait_retention():
        start = journal.newest()[1]
        wait_for(lambda: journal.newest()[1] > start + 1.5)

    with frozen(running, "learner"):
        with frozen(running, "worker-0"):
            for kind, t0 in (("slow", 0), ("fast", 100)):
                show(publisher, kind, t0)
                publisher.label(kind, t0, t0 + 8)
            publisher.flush()
            outwait_retention()
        running.wait_for(windows_predicted=2 * windows_in(LONG))
        outwait_retention()
    assert running.settle()["windows_learnt"] == 2 * windows_in(LONG)
    wait_for(lambda: not running.subscriber(after="start").receive(0.5))
    assert running.export("samples") == []

    publisher.label("shrill", 0, 8)
    publisher.flush()
    assert "older than any stored sample" in running.settle()["notices"][0]["text"]
    assert verdict(running, "slow") == {"slow"}
    running.model("export", tmp_path / "learnt.model")
    assert len(WindowClassifier.load(tmp_path / "learnt.model").model_.store) == 2 * windows_in(LONG)
