from dataclasses import replace
from math import exp, pi, sqrt

import numpy as np
from pytest import approx

from stream.models.cloud import CloudHead
from stream.models.cloud_network import CloudRules
from stream.models.clouds import backward_cloud, cloud_transform, forward_cloud
from stream.models.concepts import OVERLAP, Concepts
from stream.models.metric import Projection
from stream.models.options import CloudSettings
from tests.models.helpers import accuracy, assert_slopes, blobs, squared_error


def fitted(data, **options):
    head = CloudHead(CloudSettings(**options), 0)
    head.fit(*data)
    return head


def two_rules():
    return CloudRules(
        Projection(np.eye(2), np.zeros(2)),
        ex=np.array([[0.0, 2.0], [1.0, 3.0]]),
        en=np.array([[1.0, 0.5], [2.0, 1.0]]),
        he=np.full((2, 2), 0.1),
        rules=np.array([[0, 1], [1, 0]]),
        enx=np.array([[0.5, 1.0], [2.0, 0.4]]),
        hex=np.full((2, 2), 0.05),
        output=np.array([[1.0, 0.0], [0.25, 2.0]]),
    )


def test_the_backward_generator_by_hand():
    ex, en, he = backward_cloud(np.array([1.0, 5.0, 5.0, 5.0, 9.0]))
    assert (ex, en) == approx((5, sqrt(pi / 2) * 8 / 5))
    assert he == approx(sqrt(32 / 5 - en**2))


def test_the_backward_generator_undoes_the_forward_one():
    drops, memberships = forward_cloud(3.0, 2.0, 0.5, 200_000, np.random.default_rng(0))
    assert backward_cloud(drops) == approx((3, 2, 0.5), abs=0.03)
    at_one_en = memberships[np.abs(drops - 5) < 0.02]
    assert np.median(at_one_en) == approx(exp(-0.5), abs=0.06)
    assert at_one_en.std() > 0.05


def test_a_sine_has_no_hyper_entropy():
    assert backward_cloud(np.sin(np.arange(1000.0)))[2] == 0


def test_the_cloud_transform_recovers_a_mixture():
    rng, mixture = np.random.default_rng(0), [(-4, 0.5, 8000), (0, 1.0, 12000), (5, 0.7, 5000)]
    values = np.concatenate([rng.normal(*part) for part in mixture])
    ex, en = cloud_transform(values, np.ones(len(values)), most=8, tolerance=0.15)
    assert ex == approx([-4, 0, 5], abs=0.15)
    assert en == approx([0.5, 1.0, 0.7], rel=0.15)


def test_the_five_layers_by_hand():
    first = exp(-((exp(-1 / 2) - 1) ** 2) / 0.5**2 - (exp(-1 / 2) - 1) ** 2 / 1**2)
    second = exp(-((exp(-1 / (2 * 0.5**2)) - 1) ** 2) / 2**2 - (exp(-1 / (2 * 2**2)) - 1) ** 2 / 0.4**2)
    expected = np.array([first + 0.25 * second, 2 * second]) / (first + second)
    assert two_rules().scores(np.array([[1.0, 2.0]]))[0] == approx(expected)


def test_gradients():
    rng, network = np.random.default_rng(0), two_rules()
    features, targets, weights = rng.uniform(0, 3, (6, 2)), rng.integers(0, 2, 6), rng.uniform(1, 2, 6)
    slopes = network.gradients(features, targets, weights)
    for name in ("output", "ex", "en", "enx"):

        def loss(values, name=name):
            return squared_error(replace(network, **{name: values}).scores(features), targets, weights)

        assert_slopes(getattr(slopes, name), loss, getattr(network, name))


def test_uncertainty_is_seeded_and_comes_from_the_hyper_entropy():
    network, row = two_rules(), np.array([[1.0, 2.0]])
    assert network.uncertainty(row).tolist() == network.uncertainty(row).tolist()
    assert network.uncertainty(row).min() > 0.01
    assert replace(network, he=0 * network.he, hex=0 * network.hex).uncertainty(row).max() < 1e-9


def test_he_settles_where_the_backward_generator_puts_it():
    one = np.ones((1, 1), np.float32)
    concepts = Concepts(0 * one, 3 * one, 9 * one, one > 0, one)
    for _ in range(100):
        concepts.observe(np.tile(np.float32([[-5], [5]]) / OVERLAP, (50, 1)), np.ones(100))
    assert concepts.he.item() == approx(sqrt(5**2 - 3**2))


def test_concepts_follow_the_spread_there_and_back_unless_they_are_frozen():
    def concepts(**options):
        head = fitted(blobs(600, 0.1), rules=12, **options)
        used = np.arange(2), head.network().rules
        for spread in (0.1, 0.3, 0.1):
            for lesson in range(40):
                head.learn(*blobs(96, spread, seed=lesson))
            yield head.network().ex[used], head.network().en[used]

    (ex, calm), (moved, wide), (_, calm_again) = concepts()
    assert np.median(wide / calm) > 1.7
    assert np.median(calm_again / wide) < 0.7
    assert np.abs(moved - ex).max() > 0.002
    first, *later = concepts(concept_rate=0)
    assert all(np.array_equal(first, other) for other in later)


def test_a_class_far_from_every_concept_gets_its_own_within_the_budget():
    head, centres = fitted(blobs(300), rules=16), ((-1, 0), (1, 0), (0, 1.5), (4, 4), (5, 4))
    for lesson in range(20):
        head.learn(*blobs(40, 0.1, lesson, centres))
        assert len(head.network().rules) <= 16
    assert accuracy(head, *blobs(100, 0.1, 99, centres)) > 0.97
