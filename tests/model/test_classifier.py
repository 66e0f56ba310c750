"""`WindowClassifier` as a scikit-learn user meets it."""

import doctest
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from sklearn.base import clone, is_classifier
from sklearn.model_selection import GridSearchCV, cross_val_score
from threadpoolctl import threadpool_info, threadpool_limits

import stream.classifier
from stream import WindowClassifier
from stream.errors import InputError
from stream.models.settings import KINDS
from stream.state import pack
from tests.model.signals import KNOWN, accuracy, assert_same, labelled, trained, windows


def test_the_docstring_example_runs():
    results = doctest.testmod(stream.classifier)
    assert results.attempted and not results.failed


@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_learns_and_doubts(rng, kind):
    model = trained(rng, kind)
    X, y = labelled(rng, 50)
    probabilities = model.predict_proba(X)
    assert model.score(X, y) > 0.95
    assert model.classes_[probabilities.argmax(axis=1)].tolist() == model.predict(X).tolist()
    np.testing.assert_allclose(probabilities.sum(axis=1), 1, atol=1e-5)
    assert np.mean(model.novelty(X) > 1) <= 0.05
    for strange in (windows(rng, "shriek", 50), rng.normal(size=X.shape)):
        assert np.mean(model.novelty(strange) > 1) > 0.9
        assert model.predict_proba(strange).max(axis=1).mean() < 0.8


def test_it_works_in_scikit_learn(rng):
    X, y = labelled(rng, 20)
    model = WindowClassifier(seed=3, options={"penalty": 0.5})
    copy = clone(model.fit(X, y))
    assert is_classifier(copy) and copy.get_params() == model.get_params() and not hasattr(copy, "classes_")
    assert cross_val_score(copy, X, y, cv=3).min() > 0.9
    assert GridSearchCV(copy, {"seed": [0, 1]}, cv=2, scoring="roc_auc_ovr").fit(X, y).best_score_ > 0.95
    assert_same(pickle.loads(pickle.dumps(model)), model, X)  # as n_jobs does


def test_labels_keep_their_type_and_columns_are_sorted(rng):
    X, _ = labelled(rng, 10)
    model = WindowClassifier().fit(X, np.repeat([30, 4, 100], 10))
    assert model.classes_.tolist() == [4, 30, 100]
    assert model.predict(X[::10]).tolist() == [30, 4, 100]
    assert model.predict_proba(X[::10]).argmax(axis=1).tolist() == [1, 0, 2]


def test_predicting_changes_nothing_and_judges_each_window_alone(rng):
    model, (X, _) = trained(rng), labelled(rng, 50, noise=1.0)
    before, together = pack(model.model_), model.predict_proba(X, "a")
    alone = np.concatenate([model.predict_proba(X[[row]], "a") for row in range(len(X))])
    np.testing.assert_allclose(together, alone, atol=1e-3)
    assert pack(model.model_) == before
    assert model.predict(X[:0]).shape == (0,)


def test_units_do_not_matter(rng):
    (X, y), (tests, _) = labelled(rng, 30), labelled(rng, 30)
    plain = WindowClassifier().fit(X, y).predict(tests)
    for gain, offset in ((1e-9, 0), (1e12, 0), (1, 1000)):
        model = WindowClassifier().fit(X * gain + offset, y)
        assert model.predict(tests * gain + offset).tolist() == plain.tolist()


def test_wild_values_and_flat_channels_give_finite_answers(rng):
    X, y = labelled(rng, 30)
    X[:, 1], X[0, 0, 5] = 7, 1e30
    model = WindowClassifier().fit(X, y)
    wild = np.stack([X[0], X[0] * 0, np.full_like(X[0], -3e38)])
    model.partial_fit(wild, ["hum"] * 3)
    assert np.isfinite(model.predict_proba(wild)).all() and np.isfinite(model.novelty(wild)).all()
    assert model.score(X, y) > 0.95


@pytest.mark.parametrize("shape", [(1, 1), (1, 2), (2, 8), (200, 12), (1, 3000)])
def test_odd_shapes(rng, shape):
    y = np.arange(40) % 2
    X = rng.normal(size=(40, *shape)) + 8 * y[:, None, None]
    assert WindowClassifier().fit(X[:20], y[:20]).score(X[20:], y[20:]) > 0.9


def test_priors_and_losses_move_the_decision(rng):
    (X, y), (unclear, _) = labelled(rng, 40, noise=1.5), labelled(rng, 50, noise=1.5)
    options = [{}, {"priors": {"hum": 100}}, {"losses": {"hum": dict.fromkeys(KNOWN[1:], 100)}}]
    hums = [np.sum(WindowClassifier("ppnn", options=o).fit(X, y).predict(unclear) == "hum") for o in options]
    assert hums[0] < min(hums[1:])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda model, X: model.predict(X.transpose(0, 2, 1)), "Swap its last two axes"),
        (lambda model, X: model.predict(X[:, :1]), "takes 2 channels of 48 samples"),
        (lambda model, X: model.partial_fit(X * np.nan, ["hum"] * 3), "NaN.*window 0"),
        (lambda model, X: model.partial_fit(X, ["hum"]), "3 windows"),
        (lambda model, X: model.partial_fit(X, [1, 2, 3]), "mix text and numbers"),
        (lambda model, X: model.partial_fit(X, ["hum", None, "hum"]), "None is not a label"),
        (lambda model, X: model.partial_fit(X, KNOWN, sensor=["a"]), "1 sensors"),
        (lambda model, X: model.fit(X[:0], []), "no windows"),
        (lambda model, X: model.rename("hun", "purr"), "Did you mean 'hum'"),
        (lambda model, X: model.set_params(kinds="ppnn"), "Did you mean 'kind'"),
        (lambda model, X: WindowClassifier("pnn").fit(X, KNOWN), "Did you mean 'ppnn'"),
        (lambda model, X: WindowClassifier().predict(X), "learnt nothing"),
    ],
)
def test_a_mistake_is_named_and_harms_nothing(rng, call, message):
    model = trained(rng, count=8)
    before = pack(model.model_)
    with pytest.raises(InputError, match=message):
        call(model, windows(rng, "hum", 3))
    assert pack(model.model_) == before and accuracy(model, rng) > 0.8


def test_the_callers_blas_threads_change_no_result_and_are_left_as_they_were(rng):
    (X, y), fitted = labelled(rng, 200), []
    for threads in (1, 2):
        with threadpool_limits(threads, "blas"):
            fitted.append(WindowClassifier().fit(X, y))
            with ThreadPoolExecutor(3) as callers:
                list(callers.map(fitted[-1].predict, [X] * 12))
            pools = threadpool_info()
    assert {pool["num_threads"] for pool in pools if pool["user_api"] == "blas"} == {2}
    assert_same(*fitted, X)
