from math import exp

import numpy as np
import pytest
from pytest import approx

from stream.models.fa_rvfl import FALayers, FANetwork, FARVFLHead
from stream.models.fuzzy_units import FuzzyUnits, SparseMapping, choose_units, lasso
from stream.models.options import FARVFLSettings
from stream.models.registry import build_head
from stream.models.rvfl import RandomLayer
from tests.models.helpers import SMALL, blobs


def two_units():
    """ "z1 is low or medium", and "z1 is very high and z2 is very low"."""
    active = np.zeros((2, 2, 5), bool)
    active[0, 0, [1, 2]] = active[0, 1, 4] = active[1, 0, 4] = active[1, 1, 0] = True
    return FuzzyUnits(np.array([[False, True], [False, False]]), active, np.full((2, 2, 5), 0.25))


def member(value, centre):
    return exp(-((value - centre) ** 2) / (2 * 0.25**2))


FIRING = 1 - (1 - member(0.6, 0.25)) * (1 - member(0.6, 0.5)), member(0.6, 1) * member(0.2, 0)


def test_fuzzy_units_by_hand():
    mapped = np.array([[0.6, 0.2]])
    assert two_units().firing(mapped)[0] == approx(FIRING)
    assert two_units()(mapped)[0] == approx([firing * z for firing in FIRING for z in (1, 0.6, 0.2)])


def test_the_whole_network_by_hand():
    node = RandomLayer("sigmoid", np.array([[1.0], [-2.0]]), np.array([0.5]))
    layers = FALayers(node, SparseMapping(np.diag([2.0, 1.0]), np.array([0.0, 0.1])), two_units())
    enhancement, scale = 2**0.5 / (1 + exp(-(0.3 - 0.6 + 0.5))), 0.5 / 2**0.5
    fuzzy = [0.6, 0.2, *(firing * z for firing in FIRING for z in (1, 0.6, 0.2))]
    row, output = [enhancement, 0.3, 0.3, *(scale * value for value in fuzzy), 1], np.arange(12.0)[:, None]
    assert FANetwork(layers, output).scores(np.array([[0.3, 0.3]])).item() == approx(np.dot(row, range(12)))


def test_lasso_meets_its_optimality_conditions():
    rng = np.random.default_rng(0)
    design, goals = rng.standard_normal((50, 6)), rng.standard_normal((50, 4))
    beta = lasso(design, goals, np.full(6, 5.0), sweeps=30)
    pull = design.T @ (goals - design @ beta)
    assert 0 < np.count_nonzero(beta) < beta.size
    assert pull[beta != 0] == approx(5 * np.sign(beta[beta != 0]))
    assert np.abs(pull[beta == 0]).max() <= 5


def test_the_mapping_is_as_sparse_as_asked_and_fills_zero_to_one():
    features = np.random.default_rng(0).normal(0, 0.2, (500, 25)).astype(np.float32)
    loose, tight = (SparseMapping.train(features, 6, share, np.random.default_rng(0)) for share in (0.1, 0.8))
    assert np.count_nonzero(tight.weights) < np.count_nonzero(loose.weights) / 3
    assert np.quantile(tight(features), [0, 1], axis=0).tolist() == [[0] * 6, [1] * 6]


def test_the_first_unit_chosen_is_about_the_feature_that_matters():
    rng = np.random.default_rng(0)
    mapped = rng.random((500, 4)).astype(np.float32)
    units = choose_units(mapped, (mapped[:, 2] > 0.6).astype(int), np.ones(500), 8, rng)
    assert not units.ignored[0, 2]
    assert abs(np.corrcoef(units.firing(mapped)[:, 0], mapped[:, 2] > 0.6)[0, 1]) > 0.7
    assert units.active.any(axis=2).all()


@pytest.mark.parametrize(("spread", "nodes", "units"), [(0.02, 16, 2), (0.8, 64, 8)])
def test_it_grows_only_as_far_as_the_error_demands(spread, nodes, units):
    head = FARVFLHead(FARVFLSettings(nodes=64, units=8, tolerance=0.01), 0)
    head.fit(*blobs(300, spread))
    assert (len(head.layers.enhancement.biases), len(head.layers.units.ignored)) == (nodes, units)


@pytest.mark.parametrize("kind", ["fa-rvfl", "process-net"])
@pytest.mark.parametrize("seed", range(3))
def test_the_online_read_out_equals_batch_ridge_in_any_order(kind, seed):
    rng = np.random.default_rng(seed)
    features, targets, _, classes = blobs(600, 0.5, centres=np.eye(4, 8))
    weights, head = rng.uniform(0.5, 4, 600), build_head(kind, SMALL[kind], 0)
    first = np.flatnonzero(targets[:60] < 3)  # the last class comes later
    head.fit(features[first], targets[first], weights[first], 3)
    rest = rng.permutation(np.delete(np.arange(600), first))
    for rows in np.split(rest, np.sort(rng.choice(range(1, len(rest)), 12, replace=False))):
        head.learn(features[rows], targets[rows], weights[rows], classes)
        network = head.network()
    design = head.layers(features).astype(np.float64)
    gram = design.T * weights @ design + head.settings.penalty * np.eye(design.shape[1])
    batch = np.linalg.solve(gram, design.T * weights @ np.eye(classes)[targets])
    np.testing.assert_allclose(network.output, batch, atol=1e-4)
