"""Exact online ridge regression onto one-hot classes.

The solution equals batch ridge on all the rows so far, whatever their order. Old rows are summed
into HᵀH and HᵀY. The newest are kept as they came and enter by the Woodbury identity, so a small
lesson costs two triangular solves, not a new Cholesky factor.
"""

from dataclasses import dataclass, field

import numpy as np

from stream.arrays import Float32, Float64, Integers
from stream.state import storable

RECENT_ROWS = 192  # past this, a new factor is cheaper than the Woodbury correction


@storable
@dataclass(eq=False)
class Ridge:
    """Minimises Σ weight · ‖row · W - onehot(target)‖² + penalty · ‖W‖²."""

    penalty: float
    gram: Float64 | None  # HᵀH of the older rows, lower triangle; None while there are none
    cross: Float64  # HᵀY of the older rows
    rows: Float64  # the recent rows, each times the root of its weight
    goals: Float64  # their one-hot targets, likewise
    _factor: Float64 | None = field(default=None, init=False, repr=False)  # L, with LLᵀ = gram + penalty · I
    _whitened: Float64 | None = field(default=None, init=False, repr=False)  # L⁻¹ [cross | rowsᵀ]

    @classmethod
    def empty(cls, width: int, penalty: float) -> "Ridge":
        return cls(penalty, None, np.zeros((width, 0)), np.zeros((0, width)), np.zeros((0, 0)))

    def add(self, design: Float32, targets: Integers, weights: Float64, classes: int) -> None:
        """Take in (rows, width) of design. `classes` may grow from call to call."""
        if new := classes - self.cross.shape[1]:
            self.cross, self.goals = (np.pad(part, ((0, 0), (0, new))) for part in (self.cross, self.goals))
            self._whitened = None
        roots = np.sqrt(weights)[:, None]
        self.rows = np.concatenate([self.rows, design * roots])
        self.goals = np.concatenate([self.goals, (targets[:, None] == np.arange(classes)) * roots])
        if len(self.rows) > RECENT_ROWS:
            self._fold()

    def solve(self) -> Float32:
        """W, of shape (width, classes)."""
        classes = self.cross.shape[1]
        if self._whitened is None:
            self._whitened = self._divide(self.cross)
        if len(fresh := self.rows[self._whitened.shape[1] - classes :]):
            self._whitened = np.hstack([self._whitened, self._divide(fresh.T)])
        older, recent = self._whitened[:, :classes], self._whitened[:, classes:]
        kernel = recent.T @ recent + np.eye(len(self.rows))
        correction = recent @ np.linalg.solve(kernel, self.goals - recent.T @ older)
        return np.ascontiguousarray(self._divide(older + correction, transposed=True), dtype=np.float32)

    def _fold(self) -> None:
        from scipy.linalg.blas import dsyrk  # here, because workers import this module and never learn

        self.gram = dsyrk(1.0, self.rows.T, beta=1.0, c=self.gram, lower=True, overwrite_c=True)
        self.cross = self.cross + self.rows.T @ self.goals
        self.rows, self.goals = self.rows[:0].copy(), self.goals[:0].copy()
        self._factor = self._whitened = None

    def _divide(self, columns: Float64, transposed: bool = False) -> Float64:
        """L⁻¹ · columns, or L⁻ᵀ · columns."""
        from scipy.linalg import cholesky, solve_triangular

        if self.gram is None:
            return columns / float(np.sqrt(self.penalty))
        if self._factor is None:
            shifted = self.gram.copy(order="F")
            shifted[np.diag_indices_from(shifted)] += self.penalty
            self._factor = cholesky(shifted, lower=True, overwrite_a=True, check_finite=False)
        result: Float64 = solve_triangular(
            self._factor, columns, trans=int(transposed), lower=True, check_finite=False
        )
        return result
