import tomllib
from dataclasses import replace

import numpy as np
import pytest

from stream.alerts.settings import AlertRule, Premise, check_alerts
from stream.alerts.watcher import SLOTS, AlertWatcher
from stream.errors import InputError
from stream.settings import parse_settings
from stream.signal.pieces import Run
from stream.signal.settings import SignalSettings
from stream.state import pack, unpack

SIGNAL = SignalSettings(("shake", "heat"), rate=4.0, window=4, hop=4)  # one window a second
CLASSES = ("healthy", "bearing")
BEARING = AlertRule("bearing", (Premise(label="bearing"),), over=10, threshold=0.8, hold_off=5)


def watch(watcher, rules, bearing, heat=0.0, start=0, sensor="pump", classes=CLASSES):
    bearing = np.asarray(bearing, np.float32)
    samples = np.zeros((4 * len(bearing), 2), np.float32)
    samples[:, 1] = np.repeat(np.broadcast_to(heat, len(bearing)), 4)
    run = Run(sensor, 0, 0, 4 * start, samples, start + np.arange(len(bearing), dtype=float))
    probabilities = np.column_stack([1 - bearing, bearing])[:, : len(classes)]
    return watcher.watch(rules, SIGNAL, run, classes, probabilities)


def story(alerts):
    return [(alert.raised, alert.time) for alert in alerts]


def test_truth_is_the_weighted_sum_of_the_premises():
    premises = (Premise(label="bearing", weight=3), Premise(channel="heat", above=70, margin=10))
    rule = AlertRule("hot bearing", premises, over=0, threshold=0.8, certainty=0.5)
    [alert] = watch(AlertWatcher(), [rule], [1.0, 0.9], heat=[60, 75])
    assert alert.time == 2
    assert alert.truth == pytest.approx(0.75 * 0.9 + 0.25 * 0.75)
    assert alert.certainty == pytest.approx(alert.truth / 2)


def test_an_alert_rises_when_mostly_true_and_clears_after_the_hold_off():
    alerts = watch(AlertWatcher(), [BEARING], [0] * 20 + [1] * 20 + [0] * 20)
    assert story(alerts) == [(True, 28), (False, 47)]


def test_a_rule_waits_for_enough_evidence_at_the_start_and_after_a_hole():
    watcher = AlertWatcher()
    assert not watch(watcher, [BEARING], [1] * 9)
    assert story(watch(watcher, [BEARING], [1] * 12, start=1000)) == [(True, 1010)]


def test_hold_off_stops_flapping():
    wavering = [1, 0, 0] * 30
    assert len(watch(AlertWatcher(), [replace(BEARING, over=0, hold_off=0)], wavering)) == 60
    assert story(watch(AlertWatcher(), [replace(BEARING, over=0)], wavering)) == [(True, 1)]


def test_an_alert_clears_although_the_clock_stepped_back():
    watcher = AlertWatcher()
    watch(watcher, [BEARING], [1] * 20, start=5000)
    assert watcher.raised == ["bearing"]
    assert story(watch(watcher, [BEARING], [0] * 20)) == [(False, 7)]


@pytest.mark.parametrize("size", [1, 7, 100])
def test_chunking_and_checkpoints_change_nothing(size):
    rng = np.random.default_rng(0)
    bearing = np.repeat(rng.random(60), 10) ** 0.3
    heat = rng.normal(72, 3, 600)
    hot = AlertRule(
        "hot", (Premise(label="bearing"), Premise(channel="heat", above=70, margin=3)), 3, 0.7, 1, 2
    )
    whole = watch(AlertWatcher(), [BEARING, hot], bearing, heat)
    watcher, pieces = AlertWatcher(), []
    for at in range(0, 600, size):
        pieces += watch(watcher, [BEARING, hot], bearing[at : at + size], heat[at : at + size], start=at)
        watcher = unpack(pack(watcher), AlertWatcher)
    assert len(whole) > 20
    assert pieces == whole


@pytest.mark.parametrize(("measure", "level"), [("mean", -1), ("rms", 5**0.5), ("spread", 2), ("peak", 3)])
def test_measures(measure, level):
    samples = np.array([[1, 0], [-3, 0], [1, 0], [-3, 0]], np.float32)
    premise = Premise(channel="shake", measure=measure, above=level - 0.01, below=level + 0.01)
    rules = [
        AlertRule("in", (premise,), over=0),
        AlertRule("out", (replace(premise, channel="heat"),), over=0),
    ]
    alerts = AlertWatcher().watch(
        rules, SIGNAL, Run("pump", 0, 0, 0, samples, np.zeros(1)), (), np.zeros((1, 0))
    )
    assert [alert.rule for alert in alerts] == ["in"]


def test_a_rule_applies_to_its_sensors_and_to_classes_that_exist():
    rule = replace(BEARING, sensors=("pump-*",))
    assert watch(AlertWatcher(), [rule], [1] * 20, sensor="pump-1")
    assert not watch(AlertWatcher(), [rule], [1] * 20, sensor="fan-1")
    assert not watch(AlertWatcher(), [rule], [1] * 20, sensor="pump-1", classes=())


def test_removing_a_rule_clears_its_alert():
    watcher = AlertWatcher()
    watch(watcher, [BEARING], [1] * 20)
    assert story(watch(watcher, [], [1] * 2, start=20)) == [(False, 21)]


def test_state_stays_small_for_a_long_rule():
    watcher = AlertWatcher()
    watch(watcher, [replace(BEARING, over=3600)], [1] * 10_000)
    assert watcher.raised == ["bearing"]
    assert len(watcher.states["bearing"].slots) <= SLOTS + 1


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("when = []", "could never fire"),
        ("when = [{weight = 1}]", "a label or a channel"),
        ('when = [{channel = "heat"}]', "above, below or both"),
        ('when = [{channel = "heat", above = 2, below = 1}]', "two alerts"),
        ('when = [{channel = "haet", above = 2}]', "Did you mean 'heat'"),
        ('when = [{channel = "heat", above = 2, measure = "rsm"}]', "Did you mean 'rms'"),
        ('when = [{label = "a", above = 0.5}]', "threshold instead"),
        ('when = [{label = "a", weight = 0}]', "weight must be above 0"),
        ('when = [{label = "a"}]\nthreshold = 80', "at most 1"),
        ('when = [{label = "a"}]\nwebhook = "hooks/pump"', "http://"),
        ('when = [{label = "a"}]\nholdoff = "1m"', "Did you mean 'hold_off'"),
    ],
)
def test_a_faulty_rule_is_refused_with_its_cause(text, message):
    with pytest.raises(InputError, match=message):
        check_alerts([parse_settings(AlertRule, tomllib.loads(f'name = "x"\n{text}'))], SIGNAL.channels)
