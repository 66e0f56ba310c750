from dataclasses import replace
from math import exp

import numpy as np
from pytest import approx

from benchmarks import crossing_lines
from stream import WindowClassifier
from stream.models.centres import Centres
from stream.models.decision import build_decision
from stream.models.metric import Metric, Projection
from stream.models.options import PPNNSettings
from stream.models.ppnn import LIFT, PPNNHead, PPNNNetwork, on_sphere
from tests.models.helpers import accuracy, assert_slopes, blobs, squared_error, tones


def fitted(data, **options):
    head = PPNNHead(PPNNSettings(**{"axes": 0} | options), 0)
    head.fit(*data)
    return head


def test_the_forward_pass_by_hand():
    centres = np.array([[1.0, 0.0], [0.0, 1.0], [-0.6, 0.8]])
    sigmas, output = np.array([0.5, 1.0, 2.0]), np.array([[1.0, 0.2], [-0.5, 2.0]])
    network = PPNNNetwork(Projection(np.eye(1), np.zeros(1)), centres, sigmas, np.array([0, 1, 1]), output)
    # With the constant appended, the input is (0.8, 0.6), so z is 0.8, 0.6 and 0.
    hidden = exp((0.8 - 1) / 0.25), exp((0.6 - 1) / 1), exp((0 - 1) / 4)
    first, second = hidden[0], (hidden[1] + hidden[2]) / 2
    expected = np.array([first - 0.5 * second, 0.2 * first + 2 * second]) / (first + second)
    assert network.scores(np.array([[LIFT * 4 / 3]]))[0] == approx(expected)


def test_gradients():
    rng = np.random.default_rng(0)
    features, targets, weights = rng.standard_normal((7, 3)), rng.integers(0, 3, 7), rng.uniform(1, 2, 7)
    network = PPNNNetwork(
        Projection(np.eye(3), np.zeros(3)),
        on_sphere(rng.standard_normal((5, 3))),
        rng.uniform(0.5, 1, 5),
        np.array([0, 1, 1, 2, 0]),
        rng.standard_normal((3, 3)),
    )

    def loss(**changes):
        return squared_error(replace(network, **changes).scores(features), targets, weights)

    by_output, by_sigma, _ = network.gradients(on_sphere(features), targets, weights)
    assert_slopes(by_output, lambda output: loss(output=output), network.output)
    assert_slopes(by_sigma, lambda sigmas: loss(sigmas=sigmas), network.sigmas)


def test_the_crossing_lines_table():
    scores = np.mean([crossing_lines.accuracies(crossing_lines.TRAINED, seed) for seed in range(3)], axis=0)
    assert (scores[:2] >= (0.9802, 0.9505)).all()


def test_centres_are_cluster_means_and_sigma_starts_from_their_spacing():
    network = fitted(blobs(300), centres=3, epochs=0).network()
    expected = on_sphere(np.array([[-1, 0], [1, 0], [0, 1.5]]))
    np.testing.assert_allclose(network.centres, expected[network.owners], atol=0.03)
    assert network.sigmas == approx(np.linalg.norm(expected[0] - expected[1]) / np.sqrt(2 * 3), rel=0.02)


def test_training_lowers_the_error_and_gives_each_neuron_its_own_sigma():
    data = features, targets, weights, _ = blobs(300, spread=0.6)
    before, after = (fitted(data, centres=9, epochs=epochs).network() for epochs in (0, 50))
    errors = [squared_error(network.scores(features), targets, weights) for network in (before, after)]
    assert errors[1] < 0.95 * errors[0]
    assert len(np.unique(after.sigmas)) == 9
    assert np.abs(after.output - np.eye(3)).max() > 0.01


def test_sigma_follows_the_spread_there_and_back_unless_it_is_frozen():
    def sigmas(**options):
        head = fitted(blobs(600, 0.1), centres=48, **options)
        for spread in (0.1, 0.3, 0.1):
            for lesson in range(40):
                head.learn(*blobs(96, spread, seed=lesson))
            yield np.median(head.network().sigmas)

    calm, wide, calm_again = sigmas()
    assert wide > 1.7 * calm
    assert calm_again < 0.8 * wide
    assert len(set(sigmas(sigma_rate=0))) == 1


def test_a_long_run_of_one_class_keeps_to_the_budget_and_spares_the_others():
    head = fitted(blobs(300), centres=24)
    for lesson in range(100):
        head.learn(*blobs(32, 0.2, lesson, centres=[(-1, 0)])[:3], 3)
        assert len(head.network().centres) <= 24
    assert np.bincount(head.network().owners).min() >= 3
    assert accuracy(head, *blobs(90, seed=1)) == 1


def test_merging_joins_the_nearest_centres_of_one_class_by_their_mass():
    centres = Centres(
        np.array([[0.0], [10.0], [0.9]], np.float32), np.array([0, 0, 1]), np.array([3.0, 1, 1])
    )
    lesson = Centres(np.array([[1.0], [20.0]], np.float32), np.array([0, 0]), np.ones(2))
    origins = centres.add(lesson, 1, 4, lambda rows: rows)
    assert centres.rows.ravel().tolist() == approx([0.25, 15, 0.9])
    assert origins.tolist() == [0, 1, 2]


def test_the_metric_is_the_same_in_pieces_and_favours_what_separates_the_classes():
    features, targets, weights, classes = blobs(600, centres=((-0.2, 0), (0.2, 0)))
    features[:, 1] *= 5
    whole, pieces = (Metric.draw(features, 1, np.random.default_rng(0)) for _ in range(2))
    whole.add(features, targets, weights, classes)
    for rows in np.split(np.arange(600), [2, 9, 300]):
        pieces.add(features[rows], targets[rows], weights[rows], classes)
    np.testing.assert_allclose(pieces.within, whole.within, atol=1e-7)
    np.testing.assert_allclose(np.diag(whole.within), [0.01, 0.25], rtol=0.15)
    assert abs(whole.axes.matrix[0, 0]) > 5 * abs(whole.axes.matrix[1, 0])


def test_bayes_rule_by_hand():
    probabilities, classes = np.array([[0.8, 0.2]], np.float32), ["well", "ill"]
    posterior, choice = build_decision({"priors": {"ill": 6}}, classes)(probabilities)
    assert (posterior[0].tolist(), choice[0]) == (approx([0.4, 0.6]), 1)
    for loss, expected in ((3.9, 0), (4.1, 1)):  # missing `ill` costs 0.2 · loss, and a false alarm 0.8
        assert build_decision({"losses": {"ill": {"well": loss}}}, classes)(probabilities)[1] == [expected]
    assert build_decision({}, classes) is None


def test_priors_and_losses_reach_the_classifier():
    (windows, targets), fresh = tones(200, (0.8, 0.81)), tones(200, (0.8, 0.81), seed=1)[0]

    def alarms(**options):
        model = WindowClassifier("ppnn", ["time-frequency"], options=options)
        return np.mean(model.fit(windows, np.array(["well", "ill"])[targets]).predict(fresh) == "ill")

    assert alarms(priors={"ill": 0.001}) + 0.2 < alarms() < alarms(losses={"ill": {"well": 1000}}) - 0.2
