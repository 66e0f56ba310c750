import doctest
import random
import subprocess
import sys

import pytest
from river import checks, datasets, evaluate, metrics, preprocessing

from stream import InputError
from stream.models import FARVFL, PPNN, RVFL, CloudNetwork, river_base, river_classifiers

EACH = pytest.mark.parametrize("kind", [PPNN, CloudNetwork, RVFL, FARVFL])


def teach(model, count, row):
    """`row` makes features from a class that is 0 or 1."""
    rng = random.Random(0)
    for _ in range(count):
        model.learn_one(row(y := rng.randrange(2), rng), y)
    return model


def overlapping(y, rng):
    return {"x": rng.gauss(y, 1), "noise": rng.random()}


@pytest.mark.parametrize(
    "model",  # small, because the checks fit each one hundreds of times
    [PPNN(32, epochs=1), CloudNetwork(32, 3, 4, epochs=1), RVFL(16), FARVFL(16, 2, 2)],
    ids=str,
)
def test_check_estimator(model):
    checks.check_estimator(model)


@EACH
def test_in_a_pipeline_with_delayed_labels(kind):
    model = preprocessing.StandardScaler() | kind()
    score = evaluate.progressive_val_score(
        datasets.ImageSegments().take(800), model, metrics.Accuracy(), delay=20
    )
    assert score.get() > 0.78


@EACH
def test_a_feature_that_appears_late_is_learnt(kind):
    model = teach(kind(), 150, lambda y, rng: {"noise": rng.random()})
    teach(model, 100, lambda y, rng: {"noise": rng.random(), "on" if y else "off": True})
    assert [model.predict_one({"noise": 0.5, name: 1}) for name in ("off", "on")] == [0, 1]


def test_a_missing_value_counts_as_the_usual_one():
    model = teach(RVFL(), 200, lambda y, rng: {"x": y, "level": rng.choice([999, 1000, 1001, None])})
    usual = model.predict_proba_one({"x": 0.5, "level": 1000})
    for missing in (None, float("nan"), float("inf")):
        assert model.predict_proba_one({"x": 0.5, "level": missing}) == pytest.approx(usual, abs=0.05)


def test_dropped_rows_still_count_towards_how_common_a_class_is(monkeypatch):
    monkeypatch.setattr(river_base, "KEPT_ROWS", 16)
    model = RVFL()
    for step in range(400):
        model.learn_one({"new": 1} if step > 380 else {}, step % 10 == 0)
    assert model.predict_proba_one({"new": 1})[False] > 0.7


def test_bad_input_is_named_and_changes_nothing():
    model = teach(RVFL(), 20, overlapping)
    with pytest.raises(InputError, match=r"'colour' is 'red'.*OneHotEncoder"):
        model.learn_one({"colour": "red"}, "new")
    with pytest.raises(InputError, match="weight"):
        model.learn_one({"x": 1}, "new", w=-1)
    with pytest.raises(InputError, match="grace_period"):
        RVFL(grace_period=0)
    assert set(model.predict_proba_one({"x": 1})) == {0, 1}


def test_the_ppnn_takes_priors_and_losses():
    def ones(**options):
        model = teach(PPNN(**options), 300, overlapping)
        return sum(model.predict_one({"x": x / 10, "noise": 0.5}) for x in range(-10, 20))

    assert ones(priors={0: 20, 1: 1}) + 5 < ones() < ones(losses={1: {0: 20}}) - 5


def test_the_cloud_network_is_least_sure_between_the_classes():
    model = teach(CloudNetwork(), 200, lambda y, rng: {"x": rng.gauss(y, 0.2)})
    assert model.uncertainty_one({"x": 0.5})[0] > 3 * model.uncertainty_one({"x": -0.1})[0]


def test_the_example_runs():
    assert doctest.testmod(river_classifiers) == (0, 2)


def test_the_settings_load_without_river():
    code = "import sys, stream.models.settings; assert not {'river', 'numba', 'scipy'} & sys.modules.keys()"
    subprocess.run([sys.executable, "-c", code], check=True)
