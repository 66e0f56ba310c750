import json

import pytest

from stream import WindowClassifier
from tests.pipeline import LONG, WINDOW, show, take, teach, tone, verdict, windows_in

ALONE_AND_SHARDED = pytest.mark.parametrize("top", ["", "shards = 2"])


@ALONE_AND_SHARDED
def test_rollback_sets_labels_aside_and_loses_no_window(pipeline, top):
    running = pipeline(trained=True, top=top)
    assert [teach(running, "shrill", "shrill", 0), teach(running, "shrill", "oops", 100)] == [2, 3]
    assert "version 4 is live" in running.model("rollback").stderr
    assert verdict(running, "shrill") == {"shrill"}
    running.model("rollback")  # further back, not to and fro
    assert "shrill" not in verdict(running, "shrill")
    listed = json.loads(running.model("list", "--json").stdout)["versions"]
    assert [(entry["version"], entry["live"]) for entry in listed] == [(n, n == 5) for n in (5, 4, 3, 2, 1)]
    assert listed[2]["note"] == f"learnt {windows_in(LONG)} windows of oops"
    assert "not kept" in running.model("rollback", 99, expect=2).stderr
    running.command("label", "pump", "shrill", "--start", 0, "--end", 8)  # it can be given again
    assert verdict(running, "shrill") == {"shrill"}
    assert running.settle()["windows_predicted"] == 5 * windows_in(LONG)


def test_a_frozen_model_stays_live_through_labels_and_a_crash(pipeline):
    running = pipeline(trained=True)
    running.model("freeze")
    assert teach(running, "shrill", "shrill", 0) == 1
    running.kill("learner")
    assert "shrill" not in verdict(running, "shrill")
    assert "The model is frozen" in running.command("status").stdout
    running.model("unfreeze")
    assert verdict(running, "shrill") == {"shrill"}


def test_export_and_load(pipeline, tmp_path):
    running = pipeline(trained=True)
    teach(running, "shrill", "shrill", 0)
    for version in (1, 2):
        running.model("export", tmp_path / f"{version}.model", "--version", version)
    assert "already exists" in running.model("export", tmp_path / "1.model", expect=2).stderr
    assert WindowClassifier.load(tmp_path / "2.model").predict([tone("shrill", WINDOW).T]) == ["shrill"]
    WindowClassifier().fit([tone("slow", 20).T, tone("fast", 20).T], ["a", "b"]).save(
        tmp_path / "other.model"
    )
    assert "window 20" in running.model("load", tmp_path / "other.model", expect=2).stderr
    running.model("load", tmp_path / "1.model")
    running.stop()
    assert "shrill" not in verdict(running.start(), "shrill")


@ALONE_AND_SHARDED
def test_renaming_and_merging_reach_the_model_and_the_labels(pipeline, top):
    running = pipeline(trained=True, top=top)
    with running.publisher() as publisher:
        publisher.label("shril", 0)
        show(publisher, "shrill", 0)
    running.settle()
    assert "Did you mean 'shril'" in running.model("rename", "shirl", "x", expect=2).stderr
    assert "already a class" in running.model("rename", "shril", "fast", expect=2).stderr
    running.model("rename", "shril", "shrill")
    running.model("merge", "fast", "slow")
    running.settle()
    subscriber = running.subscriber()
    with running.publisher() as publisher:
        show(publisher, "shrill", 8)  # the open label carries on, under its new name
        assert running.settle()["windows_unlearnt"] == 0
        show(publisher, "shrill", 16)
    assert set(take(subscriber, 2 * windows_in(LONG))[-1].probabilities) == {"slow", "shrill"}
    assert verdict(running, "fast") == {"slow"}
