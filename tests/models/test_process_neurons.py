from dataclasses import replace
from itertools import product
from math import exp

import numpy as np
import pytest
from pytest import approx

from stream.models.options import ProcessNetSettings
from stream.models.process_net import ProcessLayers, ProcessNetHead
from stream.process.bases import BASES, basis
from stream.process.gradients import Pass
from stream.process.neurons import ProcessLayer, rule_truth
from tests.models.helpers import accuracy, assert_slopes, tones

# Two inputs of two samples. Their products are [[2, 1], [-1, 6]].
X = np.array([[[2.0, 1.0], [1.0, 3.0]]])
W = np.array([[[1.0, 1.0], [-1.0, 2.0]]])


def neuron(x=X, w=W, threshold=0.0, activation="linear", **operators):
    return ProcessLayer(w, np.array([threshold]), activation=activation, **operators)(x).item()


@pytest.mark.parametrize("model", ["I", "II"])
def test_the_narrow_neuron_is_the_same_in_both_models(model):
    assert neuron(model=model, threshold=1.0) == (2 + 1) / 2 + (-1 + 6) / 2 - 1


@pytest.mark.parametrize(
    ("space", "time", "first", "second"),
    [
        ("max", "integral", max(1.5, 2.5), (2 + 6) / 2),
        ("min", "integral", min(1.5, 2.5), (-1 + 1) / 2),
        ("sum", "max", 2 + 6, max(2 - 1, 1 + 6)),
        ("sum", "min", 1 - 1, min(2 - 1, 1 + 6)),
        ("max", "min", max(1, -1), min(2, 6)),
    ],
)
def test_the_models_differ_once_the_operators_do_not_commute(space, time, first, second):
    assert neuron(model="I", space=space, time=time) == first
    assert neuron(model="II", space=space, time=time) == second


def test_norms_and_convolution():
    x, ones = np.array([[[0.5, 1.0], [0.2, 0.4]]]), np.ones((1, 2, 2))
    assert neuron(x, ones, space="t-norm") == approx((0.5 * 0.2 + 1 * 0.4) / 2)
    assert neuron(x, ones, space="s-norm") == approx((0.5 + 0.2 - 0.5 * 0.2 + 1) / 2)
    assert neuron(time="convolution") == (1 * 2 + 1 * 1) / 2 + (2 * 1 - 1 * 3) / 2


@pytest.mark.parametrize(
    ("name", "value"), [("sigmoid", 1 / (1 + exp(1))), ("gaussian", exp(-1)), ("sign", -1)]
)
def test_activations(name, value):
    assert neuron(threshold=5.0, activation=name) == approx(value)


def test_a_fuzzy_neuron_and_its_dual():
    x, w = np.array([[[0.9, 0.4, 0.7]]]), np.array([[[0.2, 1.0, 0.6]]])
    assert neuron(x, w, 0.1, kernel="min", time="max") == approx(max(0.2, 0.4, 0.6) - 0.1)
    assert neuron(x, w, kernel="max", time="min") == approx(min(0.9, 1.0, 0.7))


def test_a_rule_weighs_its_premises():
    assert rule_truth(np.array([3.0, 1.0]), np.array([0.8, 0.4])) == approx(0.75 * 0.8 + 0.25 * 0.4)


def test_multi_aggregation_integrates_over_every_variable():
    x, w = np.array([[[[1.0, 2.0], [3.0, 4.0]]]]), np.array([[[[1.0, 0.0], [2.0, -1.0]]]])
    assert neuron(x, w) == (1 + 0 + 6 - 4) / 4


def test_process_outputs_stack():
    rises = ProcessLayer(np.array([[[-2.0, 2.0]]]), np.zeros(1), activation="linear")
    x = np.array([[[0.0, 1.0, 4.0, 9.0, 16.0]]])
    assert rises.slide(x).tolist() == [[[1, 3, 5, 7]]]
    assert rises.slide(x, stride=2).tolist() == [[[1, 5]]]
    assert rises.slide(rises.slide(x)).tolist() == [[[2, 2, 2]]]


@pytest.mark.parametrize("name", BASES)
@pytest.mark.parametrize("samples", [1, 8, 9, 100])
def test_an_integral_is_a_dot_product_of_coefficients(name, samples):
    functions, rng = basis(name, samples, 12), np.random.default_rng(0)
    coefficients, x = rng.standard_normal(functions.shape[1]), rng.standard_normal(samples)
    np.testing.assert_allclose(functions.T @ functions, np.eye(min(samples, 12)), atol=1e-5)
    assert neuron(x[None, None], (functions @ coefficients)[None, None]) == approx(
        coefficients @ (x @ functions) / samples
    )


@pytest.mark.parametrize(
    ("name", "third"),
    [
        ("cosine", lambda t: np.cos(2 * np.pi * t)),
        ("fourier", lambda t: np.cos(2 * np.pi * t)),
        ("legendre", lambda t: 6 * t**2 - 6 * t + 1),
    ],
)
def test_the_bases_are_the_named_functions(name, third):
    expected = third((np.arange(200) + 0.5) / 200)
    np.testing.assert_allclose(basis(name, 200, 3)[:, 2], expected / np.linalg.norm(expected), atol=1e-4)


OPERATORS = list(
    product(["I", "II"], ["sum", "max", "min"], ["integral", "max", "min"], ["sigmoid", "gaussian"])
)


@pytest.mark.parametrize(("model", "space", "time", "activation"), OPERATORS)
def test_a_layers_gradients(model, space, time, activation):
    rng = np.random.default_rng(0)
    x, blame = rng.standard_normal((3, 2, 4)), rng.standard_normal((3, 2))
    layer = ProcessLayer(
        rng.normal(0, 0.5, (2, 2, 4)), rng.normal(0, 0.5, 2), model, "product", space, time, activation
    )
    (by_weights, by_thresholds), by_x = (
        Pass(layer, x).by_parameters(blame),
        Pass(layer, x).by_processes(blame),
    )
    assert_slopes(by_weights, lambda w: (replace(layer, weights=w)(x) * blame).sum(), layer.weights)
    assert_slopes(by_thresholds, lambda t: (replace(layer, thresholds=t)(x) * blame).sum(), layer.thresholds)
    assert_slopes(by_x, lambda x: (layer(x) * blame).sum(), x)


def test_gradients_through_both_layers():
    rng = np.random.default_rng(0)
    filters = ProcessLayer(rng.standard_normal((2, 2, 3)), rng.standard_normal(2), activation="gaussian")
    neurons = ProcessLayer(rng.standard_normal((3, 2, 3)), rng.standard_normal(3))
    net = ProcessLayers((2, 7), 2, filters, neurons)
    x, blame = rng.standard_normal((4, 2, 7)), rng.standard_normal((4, 3))
    parameters = product(["filters", "neurons"], ["weights", "thresholds"])
    for (layer, name), slopes in zip(parameters, net.trace(x)[1](blame), strict=True):

        def loss(values, layer=layer, name=name):
            changed = replace(getattr(net, layer), **{name: values})
            return (replace(net, **{layer: changed}).hidden(x) * blame).sum()

        assert_slopes(slopes, loss, getattr(getattr(net, layer), name))


@pytest.mark.parametrize(
    "options", [{}, {"basis": "fourier", "model": "I", "time": "max"}, {"basis": "legendre", "space": "max"}]
)
def test_training_a_process_net_beats_its_random_start(options):
    def score(epochs):
        head = ProcessNetHead(ProcessNetSettings(8, 8, epochs=epochs, **options), 0, (2, 48))
        (windows, targets), (fresh, truths) = (tones(240, (0.6, 0.7, 0.8), seed) for seed in (0, 1))
        head.fit(windows.reshape(240, -1), targets, np.ones(240), 3)
        return accuracy(head, fresh.reshape(240, -1), truths)

    assert score(20) > max(0.8, score(0) + 0.05)
