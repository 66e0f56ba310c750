import signal

import numpy as np

from tests.pipeline import LONG, RATE, WINDOW, show, take, tone, verdict, wait_for, windows_in


def test_it_learns_from_nothing_gains_classes_and_keeps_them_over_a_restart(pipeline):
    running = pipeline()
    publisher = running.publisher()
    for number, kind in enumerate(("slow", "fast", "shrill")):
        show(publisher, kind, 100 * number)
        running.command("label", "pump", kind, "--start", 100 * number, "--end", 100 * number + 8)
        assert running.settle()["windows_learnt"] == (number + 1) * windows_in(LONG)
    assert [verdict(running, kind) for kind in ("slow", "fast", "shrill")] == [{"slow"}, {"fast"}, {"shrill"}]
    before = running.settle()
    running.launched.process.send_signal(signal.SIGINT)
    assert running.launched.process.wait(60) == 0
    after = running.start().settle()
    for total in ("windows_predicted", "windows_learnt", "model_version"):
        assert after[total] == before[total]
    assert verdict(running, "shrill") == {"shrill"}
    assert "Traceback" not in running.log


def test_a_window_is_learnt_once_whether_its_label_is_early_late_or_repeated(pipeline):
    running = pipeline()
    publisher = running.publisher()
    publisher.label("slow", 0, 8)
    show(publisher, "slow", 0)
    show(publisher, "fast", 100)
    show(publisher, "slow", 3700)
    publisher.label("fast", 100, 108)
    publisher.flush()
    before = running.settle()
    assert before["windows_learnt"] == 2 * windows_in(LONG)
    publisher.label("fast", 100, 108)
    publisher.label("slow", 2, 5)
    publisher.flush()
    after = running.settle()
    assert (after["windows_learnt"], after["model_version"]) == (
        before["windows_learnt"],
        before["model_version"],
    )


def test_labels_count_from_the_newest_sample(pipeline):
    running = pipeline()
    publisher = running.publisher()
    show(publisher, "slow", 0)
    running.command("label", "pump", "slow", "--last", "3.2s")
    assert running.settle()["windows_learnt"] == windows_in(160)
    running.command("label", "pump", "fast", "--from-now")
    show(publisher, "fast", 8)
    assert running.settle()["windows_learnt"] == windows_in(160) + windows_in(LONG)
    refused = running.command("label", "pmup", "slow", "--last", "3s", expect=2)
    assert "'pmup' has sent no samples" in refused.stderr


def test_a_correction_or_an_erasure_undoes_a_label(pipeline):
    running = pipeline(trained=True)
    publisher = running.publisher()
    show(publisher, "shrill", 0)
    for label in ("typo", "shrill"):
        publisher.label(label, 0, 8)
        publisher.flush()
        assert verdict(running, "shrill") == {label}
    running.command("label", "pump", "--erase", "--start", 0, "--end", 8)
    assert running.settle()["windows_unlearnt"] == 2 * windows_in(LONG)
    subscriber = running.subscriber()
    show(publisher, "shrill", 100)
    assert set(take(subscriber, 1)[0].probabilities) == {"slow", "fast"}


def test_a_time_that_occurs_twice_means_the_newer_one(pipeline):
    running = pipeline(trained=True)
    publisher = running.publisher()
    show(publisher, "slow", 50)
    publisher.send(tone("shrill", LONG), t0=50)  # the sensor has rebooted
    publisher.flush()
    running.wait_for(windows_predicted=2 * windows_in(LONG))
    publisher.label("shrill", 50, 58)
    publisher.flush()
    assert running.settle()["windows_learnt"] == windows_in(LONG)
    assert (verdict(running, "slow"), verdict(running, "shrill")) == ({"slow"}, {"shrill"})


def test_status_names_labels_that_can_teach_nothing(pipeline):
    running = pipeline()
    with running.publisher() as publisher, running.publisher("pmup") as stranger:
        show(publisher, "slow", 1000)
        publisher.label("slow", 1001, 1001 + WINDOW / RATE / 2)
        publisher.label("slow", 0, 10)
        stranger.label("slow", 1000, 1008)
    wait_for(lambda: len(running.status()["notices"]) == 3)
    shown = running.command("status").stdout
    assert all(words in shown for words in ("too short", "older than any", "before any of its samples"))
    assert running.settle()["windows_learnt"] == 0


def test_a_hundred_senders_that_each_leave_one_label_are_all_heard(pipeline):
    running = pipeline()
    with running.publisher() as publisher:
        publisher.send(np.tile(tone("slow", 2 * WINDOW), (100, 1)), t0=0)
    for number in range(100):
        with running.publisher() as publisher:
            start = 2 * WINDOW * number / RATE
            publisher.label("slow", start, start + WINDOW / RATE)
    assert running.settle()["windows_learnt"] == 100
