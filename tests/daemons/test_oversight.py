import numpy as np

from nodes.clients import command
from stream.wire.orders import Dismiss
from tests.pipeline import LONG, RATE, show, take, tone, wait_for, windows_in


def test_the_state_ignores_a_glitch_and_outlasts_its_worker(pipeline):
    running = pipeline(trained=True)
    subscriber, publisher = running.subscriber(), running.publisher()
    samples = np.vstack([tone("slow", 320), tone("fast", 32), tone("slow", 320)])
    publisher.send(samples, t0=0)
    early = take(subscriber, windows_in(len(samples)))
    assert "fast" in {p.label for p in early}
    assert [(p.state, p.changed) for p in early] == [("slow", p is early[0]) for p in early]
    running.kill("worker-0")
    publisher.send(tone("fast", 320), t0=len(samples) / RATE)
    late = take(subscriber, 20)
    assert late[0].state == "slow"
    assert [p.state for p in late if p.changed] == ["fast"]


def test_accuracy_counts_only_predictions_that_came_before_their_labels(pipeline):
    running = pipeline(trained=True)
    publisher, count = running.publisher(), windows_in(LONG)

    def scores():
        publisher.flush()
        status = running.settle()
        return status["windows_scored"], status["windows_correct"]

    publisher.label("slow", 0, 8)
    show(publisher, "slow", 0)
    assert scores() == (0, 0)
    show(publisher, "fast", 100)
    publisher.label("slow", 100, 108)
    assert scores() == (count, 0)
    publisher.label("fast", 100, 108)
    assert scores() == (count, count)
    publisher.label(None, 100, 108)
    assert scores() == (0, 0)


def test_drift_is_seen_without_labels_and_in_errors_but_not_in_a_change_of_class(pipeline):
    running = pipeline(trained=True)
    noise = 5 * np.random.default_rng(0).standard_normal((1200, 2))
    for sensor, later in (("switches", tone("fast", 1200)), ("breaks", noise), ("errs", tone("slow", 1200))):
        with running.publisher(sensor) as publisher:
            publisher.send(np.vstack([tone("slow", 1200), later]), t0=0)
    status = running.settle()
    assert [(drift["sensor"], drift["cause"]) for drift in status["drifts"]] == [("breaks", "signal")]
    assert 24 < status["drifts"][0]["time"] < 48 and status["model_version"] == 1
    with running.publisher("errs") as publisher:
        publisher.label("slow", 0, 24)
        publisher.label("fast", 24, 48)
    newest = running.settle()["drifts"][0]
    assert (newest["sensor"], newest["cause"]) == ("errs", "errors")


def test_requests_name_doubtful_stretches_within_the_budget(pipeline):
    running = pipeline(trained=True, extra="[labelling]\nrequests_per_hour = 2")
    for sensor, kind in (("known", "slow"), ("odd-1", "shrill"), ("odd-2", "shrill"), ("odd-3", "shrill")):
        with running.publisher(sensor) as publisher:
            show(publisher, kind, 0)
    running.settle()
    first, second = running.export("requests")
    assert "known" not in (first["sensor"], second["sensor"])
    command(running.config, Dismiss(first["sensor"], float(first["start"])))
    running.settle()
    assert running.export("requests") == [second]
    running.command("label", second["sensor"], "shrill", "--start", second["start"], "--end", second["end"])
    wait_for(lambda: running.settle()["windows_learnt"] and not running.export("requests"))
