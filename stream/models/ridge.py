"""Exact online ridge regression onto one-hot classes.

The solution equals batch ridge on all the rows so far, whatever their order. Old rows are summed
into HᵀH and HᵀY, and LLᵀ = HᵀH + penalty · I. The newest enter by a block step of recursive least
squares, so a small lesson costs two triangular solves and not a new factor. The inverse that the
step needs is L⁻ᵀ (I - UᵀU) L⁻¹, where U has a row for each recent row.

All the work is done in `add`, so a loaded model predicts at once and goes on exactly as it would have.
scipy is imported late, because workers import this module and never learn.
"""

from dataclasses import dataclass, field

import numpy as np

from stream.arrays import Float32, Float64, Integers
from stream.state import storable

RECENT_ROWS = 32  # or a third of the width if that is more; past it, a new factor is cheaper than steps
SUMMED_ROWS = 2048  # at a time, in float32; the total is float64
SINGLE_PRECISION_FROM = 0.05  # a smaller penalty would not cover the rounding of those sums


@storable
@dataclass(eq=False)
class Ridge:
    """Minimises Σ weight · ‖row · W - onehot(target)‖² + penalty · ‖W‖²."""

    penalty: float
    gram: Float64 | None  # HᵀH of the older rows, as a packed triangle; None while there are none
    cross: Float64  # HᵀY of all rows
    output: Float64  # W
    recent: list[Float32] = field(default_factory=list)  # in blocks, each row times the root of its weight
    steps: list[Float64] = field(default_factory=list)  # U, in blocks
    _factor: Float64 | None = field(default=None, init=False, repr=False)  # L

    @classmethod
    def empty(cls, width: int, penalty: float) -> "Ridge":
        return cls(penalty, None, np.zeros((width, 0)), np.zeros((width, 0)))

    def add(self, design: Float32, targets: Integers, weights: Float64, classes: int) -> None:
        """Take in (rows, width) of design. `classes` may grow from call to call."""
        if new := classes - self.cross.shape[1]:
            blank = np.zeros((len(self.cross), new))
            self.cross, self.output = np.hstack([self.cross, blank]), np.hstack([self.output, blank])
        roots = np.sqrt(weights, dtype=np.float32)[:, None]
        rows, goals = design * roots, (targets[:, None] == np.arange(classes)) * roots
        self.recent.append(rows)
        for start in range(0, len(rows), SUMMED_ROWS):
            block = slice(start, start + SUMMED_ROWS)
            self.cross += np.matmul(rows[block].T, goals[block], dtype=np.float64)
        if sum(map(len, self.recent)) > max(RECENT_ROWS, len(self.cross) // 3):
            self._fold()
        elif len(rows):
            self._step(rows.astype(np.float64), goals)

    def solve(self) -> Float32:
        """W, of shape (width, classes)."""
        return self.output.astype(np.float32, order="C")

    def _step(self, rows: Float64, goals: Float32) -> None:
        from scipy.linalg.blas import dtrsm

        spread = whitened = self._divide(rows.T).T
        for block in self.steps:
            spread = spread - (whitened @ block.T) @ block
        root = np.linalg.cholesky(spread @ whitened.T + np.eye(len(rows)))
        step = np.ascontiguousarray(dtrsm(1.0, root, spread.T, side=1, lower=1, trans_a=1).T)
        surprise = dtrsm(1.0, root, goals - rows @ self.output, lower=1)
        if len(rows) < goals.shape[1]:
            self.output += self._divide(step.T, transposed=True) @ surprise
        else:
            self.output += self._divide(step.T @ surprise, transposed=True)
        if self.steps and len(self.steps[-1]) < 32:  # few, large blocks keep the loop above short
            step = np.concatenate([self.steps.pop(), step])
        self.steps.append(step)

    def _fold(self) -> None:
        from scipy.linalg import blas, lapack

        rows = self.recent[0] if len(self.recent) == 1 else np.concatenate(self.recent)
        single = self.penalty >= SINGLE_PRECISION_FROM
        square, pack = (blas.ssyrk, lapack.strttp) if single else (blas.dsyrk, lapack.dtrttp)
        if self.gram is None:
            self.gram = np.zeros(len(self.cross) * (len(self.cross) + 1) // 2)
        for start in range(0, len(rows), SUMMED_ROWS):
            self.gram += pack(square(1.0, rows[start : start + SUMMED_ROWS].T, lower=1), uplo="L")[0]
        self.recent, self.steps, self._factor = [], [], None
        self.output = np.ascontiguousarray(self._divide(self._divide(self.cross), transposed=True))

    def _divide(self, columns: Float64, transposed: bool = False) -> Float64:
        """L⁻¹ · columns, or L⁻ᵀ · columns."""
        from scipy.linalg.blas import dtrsm

        if self.gram is None:
            return columns / float(np.sqrt(self.penalty))
        if self._factor is None:
            self._factor = _factorise(self.gram, len(self.cross), self.penalty)
        result: Float64 = dtrsm(1.0, self._factor, columns, lower=1, trans_a=transposed)
        return result


def _factorise(gram: Float64, width: int, penalty: float) -> Float64:
    from scipy.linalg import lapack

    while True:
        shifted: Float64 = lapack.dtpttr(width, gram, uplo="L")[0]
        shifted[np.diag_indices(width)] += penalty
        shifted, failed = lapack.dpotrf(shifted, lower=1, clean=0, overwrite_a=1)
        if not failed:
            return shifted
        penalty *= 10  # after very many like rows, rounding can outweigh the penalty
