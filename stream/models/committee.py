"""The read-out of a wide design: the mean of a few exact ridge solutions, each on a share of the columns.

A bank's features say the same things many times over, so little is lost by solving them apart, and
seven small solutions take a seventh of the memory of one large one. Their mean is still one matrix, so
predicting costs the same.
"""

from dataclasses import dataclass

import numpy as np

from stream.arrays import Float32, Float64, Integers
from stream.models.ridge import Ridge
from stream.state import storable

MEMBERS = 7  # shares no factor with a bank's layout, so that each member hears every group and pool
SHARE = 384  # columns for each member of a very wide design, so that memory grows only as the width does
WIDE = 1024  # a narrower design has a committee of one, which is plain ridge


@storable
@dataclass(eq=False)
class Committee:
    members: list[Ridge]

    @classmethod
    def empty(cls, width: int, penalty: float) -> "Committee":
        size = max(MEMBERS, (width // SHARE) | 1) if width > WIDE else 1
        return cls([Ridge.empty(len(range(first, width - 1, size)) + 1, penalty) for first in range(size)])

    def add(self, design: Float32, targets: Integers, weights: Float64, classes: int) -> None:
        """Take in (rows, width) of design. Its last column is all ones, and every member gets that."""
        size = len(self.members)
        for first, member in enumerate(self.members):
            share = np.ones((len(design), len(member.cross)), np.float32)
            np.multiply(design[:, first:-1:size], size**0.5, out=share[:, :-1])  # as long as a whole row
            member.add(share, targets, weights, classes)

    def solve(self) -> Float32:
        """W, of shape (width, classes)."""
        size, solutions = len(self.members), [member.output for member in self.members]
        output = np.empty((sum(map(len, solutions)) - size + 1, solutions[0].shape[1]), np.float32)
        for first, solution in enumerate(solutions):
            output[first:-1:size] = solution[:-1] / size**0.5
        output[-1] = sum(solution[-1] for solution in solutions) / size
        return output
