"""The feature layer and the fuzzy layer of FA-RVFL. Numbers in comments are the paper's equations."""

from dataclasses import dataclass

import numpy as np

from stream.arrays import Booleans, Float32, Float64, Integers
from stream.process.neurons import sigmoid
from stream.state import storable

SETS = ("very low", "low", "medium", "high", "very high")
SET_CENTRES = np.linspace(0, 1, len(SETS), dtype=np.float32)
SWEEPS = 8  # of the lasso; random nodes are nearly uncorrelated, so it settles quickly
LONGEST_RULE = 3  # a product of many memberships never fires
CANDIDATES = 16  # drawn for each unit that is kept


def lasso(design: Float64, goals: Float64, penalties: Float64, sweeps: int) -> Float64:
    """The β that minimises ½‖design · β - goals‖² + Σ penalty_j · ‖β_j‖₁, by coordinate descent."""
    gram, cross = design.T @ design, design.T @ goals
    beta = np.zeros_like(cross)
    for _ in range(sweeps):
        for node in np.flatnonzero(np.diag(gram) > 1e-12):
            pull = cross[node] - gram[node] @ beta + gram[node, node] * beta[node]
            beta[node] = np.sign(pull) * np.maximum(np.abs(pull) - penalties[node], 0) / gram[node, node]
    return beta


@storable
@dataclass(frozen=True, eq=False)
class SparseMapping:
    """Z = Xβᵀ, scaled to [0, 1], where β is the output layer of a sparse ELM auto-encoder."""

    weights: Float32  # (features, mapped)
    offsets: Float32

    @classmethod
    def train(
        cls, features: Float32, count: int, sparsity: float, rng: np.random.Generator
    ) -> "SparseMapping":
        """At a `sparsity` of 1 every weight would be zero. A node that is left with none is dropped."""
        goals = features - features.mean(axis=0, dtype=np.float64)
        nodes = sigmoid(goals @ rng.standard_normal((goals.shape[1], count)))
        nodes -= nodes.mean(axis=0)
        beta = lasso(nodes, goals, sparsity * np.abs(nodes.T @ goals).max(axis=1), SWEEPS)
        beta = beta[beta.any(axis=1)] if beta.any() else beta[:1]
        low, high = np.quantile(features @ beta.T, [0.01, 0.99], axis=0)
        spans = np.where(high - low > 1e-12, high - low, 1)
        return cls(np.ascontiguousarray(beta.T / spans, np.float32), (low / spans).astype(np.float32))

    def __call__(self, features: Float32) -> Float32:
        mapped: Float32 = np.clip(features @ self.weights - self.offsets, 0, 1)
        return mapped


@storable
@dataclass(frozen=True, eq=False)
class FuzzyUnits:
    ignored: Booleans  # D (21), (units, mapped)
    active: Booleans  # C (23), (units, mapped, sets)
    widths: Float32  # of the Gaussian sets, like `active`

    @classmethod
    def draw(cls, count: int, mapped: int, rng: np.random.Generator) -> "FuzzyUnits":
        lengths = rng.integers(1, LONGEST_RULE + 1, (count, 1))
        ignored = rng.random((count, mapped)).argsort(axis=1) >= lengths
        chances = rng.random((count, mapped, len(SETS)))
        # A used feature with no active set would silence its rule for good.
        active = (chances < 0.3) | (chances == chances.min(axis=2, keepdims=True))
        return cls(ignored, active, rng.uniform(0.08, 0.18, chances.shape).astype(np.float32))

    def take(self, units: Integers) -> "FuzzyUnits":
        return FuzzyUnits(self.ignored[units], self.active[units], self.widths[units])

    def firing(self, mapped: Float32) -> Float32:
        """H, (rows, units). An ignored feature contributes a factor of 1, so it is never computed."""
        units, used = np.nonzero(~self.ignored)
        distances = (mapped.T[used, None] - SET_CENTRES[:, None]) / self.widths[units, used, :, None]
        memberships = np.exp(-0.5 * np.minimum(np.square(distances), 30))
        either = 1 - np.prod(1 - self.active[units, used, :, None] * memberships, axis=1)  # 25
        firsts = np.searchsorted(units, range(len(self.ignored)))
        firing: Float32 = np.multiply.reduceat(either, firsts).T  # 26
        return firing

    def __call__(self, mapped: Float32) -> Float32:
        """F (28, 29): each unit's firing times [1 | Z]."""
        extended = np.hstack([np.ones((len(mapped), 1), mapped.dtype), mapped])
        outputs: Float32 = self.firing(mapped)[:, :, None] * extended[:, None]
        return outputs.reshape(len(mapped), len(self.ignored) * extended.shape[1])


def choose_units(
    mapped: Float32, targets: Integers, weights: Float64, count: int, rng: np.random.Generator
) -> FuzzyUnits:
    """Random units, each the one of many whose firing best explains what the earlier ones leave open."""
    candidates = FuzzyUnits.draw(CANDIDATES * count, mapped.shape[1], rng)
    roots = np.sqrt(weights)[:, None]
    firing = candidates.firing(mapped).astype(np.float64)
    firing = roots * (firing - np.average(firing, axis=0, weights=weights))
    goals = roots * (targets[:, None] == np.unique(targets))
    chosen: list[int] = []
    for _ in range(count):
        sizes = np.square(firing).sum(axis=0) + 1e-3 * weights.sum()  # a unit that barely fires scores low
        gains = np.square(goals.T @ firing).sum(axis=0) / sizes
        gains[chosen] = -1
        chosen.append(int(gains.argmax()))
        best = firing[:, chosen[-1]]
        firing = firing - np.outer(best, best @ firing / (best @ best + 1e-12))
    return candidates.take(np.array(chosen, np.int64))
