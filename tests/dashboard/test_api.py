import re
from pathlib import Path

import numpy as np
import pytest
from prometheus_client.parser import text_string_to_metric_families

from nodes.dashboard.app import ACTIONS, READINGS
from tests.dashboard.web import fetch, get, post
from tests.pipeline import LONG, RATE, show, tone, wait_for, windows_in

MANUAL = Path(__file__).parents[2] / "docs" / "api.md"


def test_a_trace_keeps_samples_gaps_and_spikes(running):
    samples = tone("slow", LONG)
    samples[123, 1] = 9
    with running.publisher("a/../b?c") as publisher:
        publisher.send(samples, t0=0)
        publisher.send(samples, t0=10)
    wait_for(
        lambda: running.settle() and get(running, "trace", sensor="a/../b?c")["newest"] == pytest.approx(18)
    )

    whole = get(running, "trace", sensor="a/../b?c", end=7.99, seconds=8)
    assert whole["samples"]["times"] == pytest.approx(np.arange(LONG) / RATE)
    assert whole["samples"]["lows"] == whole["samples"]["highs"]
    assert np.transpose(whole["samples"]["lows"]) == pytest.approx(samples, abs=1e-3)
    assert len(whole["windows"]["start"]) == windows_in(LONG) and whole["windows"]["state"][0] == "slow"

    thinned = get(running, "trace", sensor="a/../b?c", seconds=18, points=40, channel=1)["samples"]
    (highs,) = thinned["highs"]
    assert thinned["channels"] == ["y"] and len(highs) <= 40
    assert highs.count(9) == 2 and 8 < thinned["times"][highs.index(None)] < 10
    assert get(running, "trace", sensor="a/../b?c", end=-5)["samples"]["times"] == []


def test_a_time_that_occurs_twice_means_the_newer(running):
    with running.publisher("restarted") as publisher:
        publisher.send(tone("slow", 3 * LONG), t0=0)
        show(publisher, "fast", 0)

    def states(**where):
        return set(get(running, "trace", sensor="restarted", seconds=3, **where)["windows"]["state"])

    wait_for(lambda: running.settle() and states() == {"fast"})
    assert [states(end=7), states(end=20)] == [{"fast"}, {"slow"}]


def test_a_timeline_is_the_newest_windows_and_a_trace_has_only_its_own_labels(running):
    with running.publisher("long-lived") as publisher:
        publisher.send(tone("slow", 6 * LONG), t0=0)
        running.settle()
        show(publisher, "fast", 100)
        for label, start in (("slow", 0), ("slow", 2), ("slow", 10), ("fast", 100)):
            publisher.label(label, start, start + 2)
    running.settle()

    def timeline():
        (sensor,) = get(running, "sensors", search="long-lived")["sensors"]
        return [run["state"] for run in sensor["timeline"] for _ in range(run["windows"])]

    wait_for(lambda: timeline() == ["slow"] * (120 - windows_in(LONG)) + ["fast"] * windows_in(LONG))
    for end, spans in ((3, [(0, 3)]), (10, [(0, 4)]), (14, [(10, 12)])):
        labels = get(running, "trace", sensor="long-lived", end=end, seconds=10)["labels"]
        assert [(label["start"], label["end"]) for label in labels] == spans


def test_a_correction_leaves_the_rest_of_an_endless_label(running):
    with running.publisher("corrected") as publisher:
        publisher.label("slow", 0)
        show(publisher, "slow", 0)
    running.settle()
    post(running, "labels", sensor="corrected", label=None, start=2, end=4)
    running.settle()
    trace = get(running, "trace", sensor="corrected", seconds=10)
    assert [(label["start"], label["end"]) for label in trace["labels"]] == [(0, 2), (4, pytest.approx(8))]
    assert trace["now"]["labelling"] == "slow"


def test_accuracy_by_sensor_class_and_time(running):
    with running.publisher("scored") as publisher:
        for t0 in (0, 100, 200):
            show(publisher, "slow", t0)
    running.settle()
    for label, start in (("slow", 0), ("slow", 100), ("mistaken", 200)):
        post(running, "labels", sensor="scored", label=label, start=start, end=start + 8)
    status, count = running.settle(), windows_in(LONG)
    scores = get(running, "accuracy", sensors=100)
    post(running, "labels", sensor="scored", label=None, start=200, end=208)
    assert scores["accuracy"] == pytest.approx(status["windows_correct"] / status["windows_scored"])
    assert sum(point["scored"] for point in scores["trend"]) == scores["scored"] == status["windows_scored"]
    assert {"sensor": "scored", "scored": 3 * count, "accuracy": pytest.approx(2 / 3)} in scores["sensors"]
    assert {"truth": "mistaken", "predicted": "slow", "windows": count} in scores["confusion"]
    assert {"label": "mistaken", "scored": count, "recall": 0, "precision": None} in scores["classes"]
    running.settle()


def test_metrics_and_health(running):
    with running.publisher("watched-by-prometheus") as publisher:
        show(publisher, "fast", 0)
    status = running.settle()
    families = list(text_string_to_metric_families(fetch(running, "/metrics")[1]))
    values = {(s.name, *s.labels.values()): s.value for family in families for s in family.samples}
    assert values["sigstream_windows_predicted_total",] == status["windows_predicted"]
    assert values["sigstream_up",] == values["sigstream_node_up", "worker-0"] == 1
    assert values["sigstream_alerts_raised", "runs fast"] == len(status["alerts"]) > 0
    assert values["sigstream_sensors_in_state", "fast"] >= 1
    assert fetch(running, "/healthz") == (200, {"ok": True})
    assert {name for name, *_ in values} == set(re.findall(r"sigstream_\w+", MANUAL.read_text()))


@pytest.mark.parametrize(
    ("path", "body", "status", "cause"),
    [
        ("trace?sensor=nobody", None, 404, "'nobody'"),
        ("trace?sensor=x&seconds=1e9", None, 400, "at most 6400 seconds"),
        ("trace?sensor=x&end=nan", None, 400, "end"),
        ("trace?sensor=x&channel=2", None, 400, "0 to 1"),
        ("sensors?limit=0", None, 400, "limit"),
        ("sensors?serach=x", None, 400, "serach"),
        ("nothing", None, 404, "api.md"),
        ("labels", None, 405, "Method"),
        ("labels", {"sensor": "x", "label": "a", "strat": 1}, 400, "strat"),
        ("labels", {"sensor": "x", "start": 1}, 400, "label"),
        ("labels", {"sensor": "x", "label": "a\n", "start": 1}, 400, "control character"),
        ("labels", {"sensor": "x", "label": "a", "start": 2, "end": 1}, 400, "after its start"),
        ("labels", {"sensor": "x", "label": "a", "start": 2, "last": 1}, 400, "either"),
        ("labels", b'{"sensor": "\xff"}', 400, "UTF-8"),
        ("labels", b"{", 400, "truncated"),
        pytest.param("labels", b" " * 20_000, 413, "16 KiB", id="too long"),
        ("model/rollback", {"version": 9999}, 400, "not kept"),
        ("model/rename", {"old": "fsat", "new": "quick"}, 400, "Did you mean 'fast'"),
    ],
)
def test_a_mistake_is_refused_with_its_cause(running, path, body, status, cause):
    answer = fetch(running, f"/api/{path}", body)
    assert answer[0] == status and cause in answer[1]["error"]


def test_the_manual_lists_every_route():
    listed = set(re.findall(r"`(GET|POST) /api/([\w/]+)`", MANUAL.read_text()))
    assert listed == {("GET", path) for path in (*READINGS, "access")} | {("POST", path) for path in ACTIONS}
