"""Promise 6: `backup` copies a live pipeline consistently. test_damage.py restores one with no shards."""

from collections import Counter
from concurrent.futures import ThreadPoolExecutor

from benchmarks.traffic import HOP, RATE, WINDOW, Traffic, windows_in
from nodes.storage.backup import back_up
from nodes.storage.folder import StateFolder
from nodes.storage.prepare import prepare_state
from tests.pipeline import LONG, show, take, wait_for
from tests.promises.helpers import frozen, sql


def test_a_backup_taken_under_load_restores_to_one_whole_moment(pipeline):
    running = pipeline(top="shards = 2")
    traffic, reader = Traffic(running.path, sensors=6, labelled=0.5, seed=0), running.subscriber()

    def carry_on_until(done):
        while not done():
            traffic.send()
            traffic.listen(0.02)

    carry_on_until(lambda: running.status()["windows_learnt"])
    before = running.status()
    with ThreadPoolExecutor() as pool:
        carry_on_until((backup := pool.submit(running.command, "backup", running.folder / "copy")).done)
    backup.result()
    traffic.send()
    traffic.finish()
    traffic.hear_out(running.settle()["windows_predicted"])
    assert "already exists" in running.command("backup", running.folder / "copy", expect=2).stderr
    running.stop()

    running.edit("[signal]", 'state_dir = "copy"\n[signal]')
    status = running.start().settle()
    samples = Counter(row["sensor"] for row in running.export("samples"))
    windows = [(sensor, n * HOP) for sensor, count in samples.items() for n in range(windows_in(count))]
    labels = [
        (row["sensor"], *(round(float(row[end]) * RATE) for end in ("start", "end")))
        for row in running.export("labels")
    ]
    taught = [
        (sensor, first)
        for sensor, first in windows
        for name, start, end in labels
        if name == sensor and start <= first <= end - WINDOW
    ]
    assert before["windows_predicted"] <= status["windows_predicted"] == len(windows) < traffic.windows
    assert before["windows_learnt"] <= status["windows_learnt"] == len(taught)
    # A reader that was behind when the original stopped goes on in the copy.
    assert sorted((p.sensor, round(p.start * RATE)) for p in take(reader, len(windows))) == sorted(windows)


def test_parts_that_are_copied_apart_teach_no_lesson_twice(pipeline):
    running = pipeline(top="shards = 1")
    state, copy = running.folder / "state", running.folder / "copy"

    def teach(t0):
        with running.publisher() as publisher:
            show(publisher, "slow", t0)
            publisher.label("slow", t0, t0 + 8)

    with frozen(running, "shard-0/envoy"):
        teach(0)
        (lesson,) = wait_for(lambda: sql(state / "shard-0/learning.db", "SELECT * FROM lessons"))
    assert running.settle()["windows_learnt"] == windows_in(LONG)
    running.stop()
    # As if the shard had stopped before it heard that the front has this one.
    sql(state / "shard-0/learning.db", "INSERT INTO lessons VALUES (?, ?, ?)", *lesson)
    back_up([StateFolder(state)], state, copy)
    back_up([StateFolder(state / "shard-0")], state, running.folder / "other")
    (running.folder / "other/shard-0").rename(copy / "shard-0")

    running.edit("[signal]", 'state_dir = "copy"\n[signal]')
    assert running.start().settle()["windows_learnt"] == windows_in(LONG)
    running.command("backup", running.folder / "again")
    teach(100)
    assert running.settle()["windows_learnt"] == 2 * windows_in(LONG)


def test_a_pipeline_with_shards_elsewhere_is_copied_only_once_stopped(pipeline, tmp_path):
    stopped = pipeline(start=False, top="shards = 2")
    assert "Nothing is stored" in stopped.command("backup", tmp_path / "copy", expect=2).stderr
    with prepare_state(stopped.config).lock("learner"):
        assert "Stop all of it" in stopped.command("backup", tmp_path / "copy", expect=2).stderr
    assert "other machines" in stopped.command("backup", tmp_path / "copy").stderr
    assert StateFolder(tmp_path / "copy").manifest.exists()
