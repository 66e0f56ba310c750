"""What labels do to a model, and what they must not do."""

from copy import deepcopy
from unittest.mock import Mock

import numpy as np
import pytest

from stream import WindowClassifier
from stream.learning import exemplars, store
from stream.state import pack
from tests.model.signals import KNOWN, accuracy, assert_same, labelled, lesson, trained, windows


def test_classes_taught_one_after_another_keep_their_names(rng):
    model = WindowClassifier()
    for count, name in enumerate(("whine", "hum", "roar"), 1):
        for _ in range(30):
            model.partial_fit(windows(rng, name, 1), [name], "a")
        assert accuracy(model, rng, "a", names=("whine", "hum", "roar")[:count]) > 0.95


def test_a_model_of_one_class_flags_another(rng):
    model = WindowClassifier()
    for _ in range(25):
        model.partial_fit(windows(rng, "hum", 4), ["hum"] * 4, "a")
    assert np.mean(model.novelty(windows(rng, "hum", 200), "a") > 1) <= 0.05
    assert np.mean(model.novelty(windows(rng, "shriek", 200), "a") > 1) > 0.9


def test_one_lesson_teaches_a_new_class_to_every_sensor(rng):
    model = trained(rng)
    model.teach(*lesson(rng, "shriek", "a", 0))
    for sensor in "ab":
        assert accuracy(model, rng, sensor, names=(*KNOWN, "shriek")) > 0.95


def test_a_long_run_of_one_label_leaves_the_others(rng, monkeypatch):
    monkeypatch.setattr(store, "MAX_WINDOWS", 400)
    model = trained(rng)
    for first in range(0, 2000, 50):
        model.teach(*lesson(rng, "hum", "a", first, 50))
    assert min(accuracy(model, rng, sensor) for sensor in "ab") > 0.95
    assert len(model.model_.store) <= 400
    assert np.bincount(model.model_.store.targets)[1:].tolist() == [40, 40]


def test_a_relabelled_sensor_recovers_and_the_others_get_no_worse(rng):
    model = trained(rng, count=100)
    assert accuracy(model, rng, "loud", gain=2) < 0.7  # its hum is the others' roar
    for _ in range(4):
        model.partial_fit(*labelled(rng, 8, gain=2), "loud")
        X, y = labelled(rng, 50)
        assert model.score(X, y, "other") > 0.97
        assert model.predict_proba(X, "other").max(axis=1).mean() > 0.75
    assert accuracy(model, rng, "loud", gain=2) > 0.95


def test_one_sensors_record_does_not_set_the_weights_for_strangers(rng):
    model = trained(rng, count=200).partial_fit(*labelled(rng, 3), "a")
    before = model.predictor().weights
    for _ in range(10):
        model.partial_fit(*labelled(rng, 3, noise=3.0), "a")
    strangers, taught = np.abs(model.predictor().weights - before).max(axis=1)
    assert strangers == 0 < taught


def test_after_a_drift_new_labels_count_for_more(rng):
    steady = trained(rng, count=200)
    for name in KNOWN * 3:
        steady.partial_fit(windows(rng, name, 40), [name] * 40, "a")
    alerted, relabelled = deepcopy(steady), labelled(rng, 3, gain=2)
    alerted.adapt_faster("a")
    before, after = (
        accuracy(one.partial_fit(*relabelled, "a"), rng, "a", gain=2) for one in (steady, alerted)
    )
    assert after > max(before + 0.05, 0.9)


@pytest.mark.parametrize(("kind", "count"), [("default", 20), ("default", 0), ("ppnn", 20), ("cloud", 0)])
def test_forgetting_leaves_the_model_as_if_never_taught(rng, kind, count):
    clean = trained(rng, kind, count) if count else WindowClassifier(kind)
    misled = deepcopy(clean)
    wrong = [lesson(rng, "hum", "a", 1000, label="roar"), lesson(rng, "hum", "b", 1000, label="typo")]
    for number, name in enumerate(KNOWN * 3):
        right = lesson(rng, name, "ab"[number % 2], 10 * number)
        for model in (clean, misled):
            model.teach(*right)
            if number == 6:
                model.adapt_faster("a")
        if number in (1, 4):
            misled.teach(*wrong[number // 4])
    misled.forget(wrong[0][2] + wrong[1][2])
    assert_same(misled, clean, labelled(rng, 10, noise=1.0)[0])


def test_forgetting_everything_leaves_an_empty_model(rng):
    model, taught = WindowClassifier(), lesson(rng, "hum", "a", 0)
    model.teach(*taught)
    model.forget(taught[2])
    assert model.predictor() is None
    model.teach(*lesson(rng, "roar", "a", 0))
    assert model.classes_.tolist() == ["roar"]


def test_renaming_and_merging(rng):
    X, y = labelled(rng, 20)
    model = WindowClassifier().fit(X, y)
    model.rename("hum", "purr")
    assert model.predict(X[:1]).tolist() == ["purr"]
    model.rename("purr", "roar")
    assert_same(model, WindowClassifier().fit(X, np.where(y == "hum", "roar", y)), X)


def test_confidence_matches_accuracy_on_a_hard_task(rng):
    model = WindowClassifier().fit(*labelled(rng, 100, noise=2.5))
    for name in KNOWN * 25:
        model.partial_fit(windows(rng, name, 3, noise=2.5), [name] * 3, "a")
    X, y = labelled(rng, 500, noise=2.5)
    right = model.score(X, y, "a")
    assert 0.5 < right < 0.95
    assert abs(model.predict_proba(X, "a").max(axis=1).mean() - right) < 0.05


def test_a_flood_is_sampled_but_a_new_class_in_it_is_not(rng):
    model = WindowClassifier().fit(*labelled(rng, 520, names=KNOWN[:2]))
    head = model.model_.head = Mock(wraps=model.model_.head)
    flood, new = lesson(rng, "hum", "a", 0, 512), lesson(rng, "whine", "a", 512, 64)
    model.teach(np.concatenate([flood[0], new[0]]), flood[1] + new[1], flood[2] + new[2])
    assert np.bincount(head.learn.call_args.args[1]).tolist() == [512 // 8, 0, 64]
    assert len(model.model_.store) == 1040 + 576
    assert accuracy(model, rng, "a") > 0.97


def test_a_version_ships_little_and_is_never_changed(rng, monkeypatch):
    monkeypatch.setattr(exemplars, "MOST", 700)
    model = trained(rng)
    X, y = labelled(rng, 334)
    model.partial_fit(X, y, [f"sensor-{number}" for number in range(len(X))])
    old, old_parts, new_parts = model.predictor(), {}, {}
    body = pack(old, old_parts)
    assert len(old.exemplars.index.owners) <= 700
    model.teach(*lesson(rng, "hum", "sensor-7", 0))
    fresh = len(pack(model.predictor(), new_parts))
    assert fresh + sum(len(new_parts[digest]) for digest in new_parts.keys() - old_parts.keys()) < 50_000
    assert pack(old, {}) == body
