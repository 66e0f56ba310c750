"""What every kind of model promises."""

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.model_selection import cross_val_score

from stream import WindowClassifier
from stream.models.registry import build_head
from stream.models.settings import KINDS as ALL_KINDS
from stream.state import pack, unpack
from tests.models.helpers import KINDS, SMALL, blobs, tones

pytestmark = [pytest.mark.parametrize("kind", KINDS), pytest.mark.filterwarnings("error::RuntimeWarning")]
assert {*KINDS, "default"} == set(ALL_KINDS)


def small(kind, inputs=("bank",)):
    return WindowClassifier(kind, inputs, options=SMALL[kind])


def test_it_learns_a_new_class_online_and_keeps_the_old_ones(kind):
    model = small(kind).fit(*tones(80))
    for seed in range(3):
        model.partial_fit(tones(8, (2.2,), seed)[0], [2] * 8)
    assert model.score(*tones(90, (0.4, 1.2, 2.2), seed=9)) > 0.95


def test_a_reloaded_model_learns_exactly_as_the_original_does(kind, tmp_path):
    model, pitches = small(kind).fit(*tones(200, (0.8, 0.85))), (0.8, 0.85, 0.9)
    model.partial_fit(*tones(9, pitches, 1)).predict(tones(5)[0])
    model.save(tmp_path / "model")
    twin, fresh = WindowClassifier.load(tmp_path / "model"), tones(30, pitches, 99)[0]
    for seed in range(2, 8):
        model.partial_fit(*tones(21, pitches, seed)).predict(fresh)  # predicting must change nothing
        twin.partial_fit(*tones(21, pitches, seed))
    np.testing.assert_allclose(twin.predict_proba(fresh), model.predict_proba(fresh), atol=1e-5)


@pytest.mark.parametrize("width", [4, 300])
def test_replaying_lessons_on_an_unpacked_head_gives_the_same_bits(kind, width):
    head = build_head(kind, SMALL[kind], 0)
    head.fit(*blobs(60, 0.5, centres=np.eye(3, width)))
    twin = head
    for seed in range(5):
        twin = unpack(pack(twin), type(head))
        for learner in (head, twin):
            learner.learn(*blobs(7 + 20 * seed, 0.5, seed, np.eye(4, width)))
        head.network()
    assert pack(twin) == pack(head)


def test_learning_never_changes_a_network_that_was_handed_out(kind):
    head = build_head(kind, SMALL[kind], 0)
    head.fit(*blobs(200, 0.5, centres=np.eye(3, 8)))
    network = head.network()
    before = pack(network)
    for seed in range(10):
        head.learn(*blobs(64, 0.5, seed, centres=np.eye(4, 8)))
    assert pack(network) == before != pack(head.network())


def test_its_size_levels_off(kind):
    head, sizes = build_head(kind, SMALL[kind], 0), []
    head.fit(*blobs(100, 0.5, centres=np.eye(3, 8)))
    for seed in range(60):
        head.learn(*blobs(100, 0.5, seed, centres=np.eye(3, 8)))
        sizes.append(len(pack(head)))
    assert max(sizes[30:]) <= 1.05 * max(sizes[:30])


def with_constant_channel():
    windows, targets = tones(20)
    windows[:, 0] = 3
    return windows, targets


DEGENERATE = {
    "one class": lambda: tones(12, (0.4,)),
    "one window": lambda: tones(1),
    "one window a class": lambda: tones(3, (0.4, 1.2, 2.2)),
    "a constant channel": with_constant_channel,
    "200 channels": lambda: tones(10, channels=200, samples=16),
    "8 samples": lambda: tones(20, (0.4, 2.2), samples=8),
    "1 sample": lambda: tones(20, samples=1),
    "nothing but zeros": lambda: (np.zeros((10, 2, 16)), np.arange(10) % 2),
}


@pytest.mark.parametrize("case", DEGENERATE)
def test_degenerate_data_trains_and_stays_finite(kind, case):
    windows, targets = DEGENERATE[case]()
    model = small(kind).fit(windows, targets)
    if case not in ("1 sample", "nothing but zeros"):
        assert model.score(windows, targets) >= 0.9
    strange = np.concatenate([windows[:1], 0 * windows[:1], 1e6 * windows[:1] + 1])
    for _ in range(2):
        np.testing.assert_allclose(model.predict_proba(strange).sum(axis=1), 1, rtol=1e-5)
        assert np.isfinite(model.novelty(strange)).all()
        model.partial_fit(strange[1:], [targets[0], 7])


def test_scikit_learn_can_clone_and_cross_validate_it(kind):
    model = small(kind, ["time-frequency"])
    assert clone(model).get_params() == model.get_params()
    assert cross_val_score(model, *tones(60), cv=2).min() > 0.9
