"""The axes along which the PPNN and the cloud network measure distance.

Most of a bank's variance has nothing to do with the class, so plain distances are poor. These axes
whiten the scatter within classes, and then favour the directions in which the classes differ.
"""

from dataclasses import dataclass

import numpy as np

from stream.arrays import Float32, Float64, Integers
from stream.models.components import principal_basis
from stream.state import storable

COMPONENTS = 160  # wider features are first compressed to this many principal components
SAMPLE_ROWS = 1024
SHRINKAGE = 0.3  # of a feature's mean variance within classes
CLASS_EMPHASIS = 16.0
NEWS, MOST_NEWS = 1 / 8, 1024  # the share or count of new rows at which the axes are computed again
MEMORY = 8000.0  # weight of rows; beyond it, the statistics slide


@storable
@dataclass(frozen=True, eq=False)
class Projection:
    matrix: Float32
    offset: Float32

    def __call__(self, rows: Float32) -> Float32:
        return rows @ self.matrix - self.offset


@storable
@dataclass(eq=False)
class Metric:
    basis: Float32  # (features, components)
    count: int  # of axes; 0 leaves the components as they are
    within: Float64  # the pooled covariance within classes
    means: Float64  # (classes, components)
    masses: Float64  # (classes,)
    axes: Projection  # from components
    projection: Projection  # from features
    mass: float = 0.0
    rows: int = 0
    unused: int = 0  # the rows added since the axes were computed
    aligned: bool = False  # whether there are earlier axes to keep to

    @classmethod
    def draw(cls, features: Float32, count: int, rng: np.random.Generator) -> "Metric":
        basis = principal_basis(features[rng.permutation(len(features))[:SAMPLE_ROWS]], COMPONENTS, rng)
        size = basis.shape[1]
        origin = np.zeros(size, np.float32)
        axes, projection = Projection(np.eye(size, dtype=np.float32), origin), Projection(basis, origin)
        empty = np.zeros((size, size)), np.zeros((0, size)), np.zeros(0)
        return cls(basis, min(count, size), *empty, axes, projection)

    def compress(self, features: Float32) -> Float32:
        return features @ self.basis

    def add(self, rows: Float32, targets: Integers, weights: Float64, classes: int) -> None:
        """Take in compressed rows. The axes follow once there is enough news."""
        if new := classes - len(self.masses):
            self.means, self.masses = np.pad(self.means, ((0, new), (0, 0))), np.pad(self.masses, (0, new))
        present, targets = np.unique(targets, return_inverse=True)
        shares = (targets == np.arange(len(present))[:, None]) * weights
        before = rows - self.means[present][targets]
        masses = self.masses[present] + shares.sum(axis=1)
        self.means[present] += shares @ before / masses[:, None]
        self.masses[present] = np.minimum(masses, MEMORY / classes)
        scatter = (before.T * weights) @ (rows - self.means[present][targets])  # Welford's update, in bulk
        added = float(weights.sum())
        self.within += ((scatter + scatter.T) / 2 - added * self.within) / (self.mass + added)
        self.mass = min(self.mass + added, MEMORY)
        self.rows, self.unused = self.rows + len(rows), self.unused + len(rows)
        if self.count and (new or self.unused >= min(NEWS * self.rows, MOST_NEWS)):
            self._refresh()

    def covariance(self) -> Float64:
        """Of the components, with the classes taken as equally common."""
        means = self.means[self.masses > 0]
        spread = means - means.mean(axis=0)
        result: Float64 = self.within + spread.T @ spread / len(means)
        return result

    def _refresh(self) -> None:
        total = self.covariance()
        # With one window a class there is no scatter yet, and the total has to set the scale.
        noise = np.trace(self.within) + 1e-3 * np.trace(total) + 1e-20
        shrunk = self.within + SHRINKAGE * noise / len(self.basis) * np.eye(len(total))
        whiten = np.linalg.inv(np.linalg.cholesky(shrunk))
        variances, directions = np.linalg.eigh(whiten @ total @ whiten.T)
        variances, axes = variances[::-1][: self.count], whiten.T @ directions[:, ::-1][:, : self.count]
        between = ((total - self.within) @ axes * axes).sum(axis=0) / np.maximum(variances, 1e-9)
        axes *= np.sqrt(1 + CLASS_EMPHASIS * between.clip(0, 1))
        axes /= np.sqrt((total @ axes * axes).sum()) + 1e-9 * np.abs(axes).max()
        if self.aligned:
            # Distances ignore a rotation, but what was learnt about each axis does not. Turn them back.
            left, _, right = np.linalg.svd(axes.T @ total @ self.axes.matrix)
            axes = axes @ left @ right
        matrix = axes.astype(np.float32)
        offset = (self.means[self.masses > 0].mean(axis=0) @ axes).astype(np.float32)
        self.axes, self.projection = Projection(matrix, offset), Projection(self.basis @ matrix, offset)
        self.unused, self.aligned = 0, True
