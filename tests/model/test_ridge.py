import numpy as np
import pytest

from stream.models.committee import MEMBERS, WIDE, Committee
from stream.models.ridge import Ridge


@pytest.mark.parametrize("penalty", [1e-4, 0.25])
@pytest.mark.parametrize("sizes", [[1] * 90, [200], [3, 30, 100, 1, 0, 20, 5], [2500, 7]])
def test_it_equals_batch_ridge_however_the_rows_arrive(rng, sizes, penalty):
    count, width = sum(sizes), 120
    design = (rng.normal(size=(count, width)) / width**0.5).astype(np.float32)
    targets, weights = np.arange(count) * 4 // count, rng.uniform(0.5, 4, count)  # classes come one by one
    ridge, stop = Ridge.empty(width, penalty), 0
    for size in sizes:
        start, stop = stop, stop + size
        ridge.add(design[start:stop], targets[start:stop], weights[start:stop], targets[stop - 1] + 1)
    weighted = design.T * weights
    exact = np.linalg.solve(weighted @ design + penalty * np.eye(width), weighted @ np.eye(4)[targets])
    np.testing.assert_allclose(ridge.solve(), exact, atol=1e-4)


@pytest.mark.parametrize(("width", "members"), [(WIDE, 1), (WIDE + 1, MEMBERS), (1441, MEMBERS)])
def test_a_committee_scores_as_the_mean_of_its_members(rng, width, members):
    features = (rng.normal(size=(90, width - 1)) / width**0.5).astype(np.float32)
    ones, targets = np.ones((90, 1), np.float32), np.arange(90) // 30
    design, committee = np.hstack([features, ones]), Committee.empty(width, 0.1)
    for rows in np.split(np.arange(90), [50, 80]):
        committee.add(design[rows], targets[rows], np.ones(len(rows)), targets[rows].max() + 1)
    shares = [np.hstack([features[:, first::members] * members**0.5, ones]) for first in range(members)]
    kernels = [share.astype(float) @ share.T for share in shares]
    scores = [kernel @ np.linalg.solve(kernel + 0.1 * np.eye(90), np.eye(3)[targets]) for kernel in kernels]
    np.testing.assert_allclose(design @ committee.solve(), np.mean(scores, axis=0), atol=1e-4)


def test_very_many_like_rows_do_not_break_the_factor(rng):
    design = np.tile(rng.normal(size=(2, 50)).astype(np.float32), (500, 1))
    ridge = Ridge.empty(50, 0.25)
    ridge.add(design, np.arange(1000) % 2, np.full(1000, 1e6), 2)
    np.testing.assert_allclose(design[:2] @ ridge.solve(), np.eye(2), atol=0.01)
