"""Feature dicts, whose keys may come and go, as rows in a fixed space."""

from collections import Counter
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from stream.arrays import Float32
from stream.errors import InputError
from stream.process.space import Space, fit_space

Row: TypeAlias = dict[Hashable, float]

MOST_FEATURES = 4096
LARGEST = 1e30


def check_row(x: Mapping[Any, Any]) -> Row:
    """A copy with float values. NaN stands for one that is missing."""
    if len(x) > MOST_FEATURES:
        raise InputError(f"A row has {len(x):,} features. Reduce them to {MOST_FEATURES:,} or fewer.")
    row = {}
    for name, value in x.items():
        try:
            number = np.nan if value is None else float(value)
        except (TypeError, ValueError, OverflowError):
            raise InputError(
                f"The feature {name!r} is {value!r}, which is not a number. Encode it first, "
                "as with river's OneHotEncoder."
            ) from None
        row[name] = number if -LARGEST < number < LARGEST else np.nan
    return row


@dataclass(frozen=True, eq=False)
class RowSpace:
    """An absent key counts as 0, as in river's sparse rows. A missing value counts as the usual one."""

    names: dict[Hashable, None]
    usual: Float32
    space: Space

    @classmethod
    def fit(cls, rows: Sequence[Row]) -> "RowSpace":
        counts = Counter(name for row in rows for name in row)
        # Sorted, so that the order of a dict's keys changes nothing.
        names = dict.fromkeys(
            sorted(counts, key=lambda name: (-counts[name], repr(name)))[:MOST_FEATURES] or [None]
        )
        values = _values(rows, names)
        known = ~np.isnan(values)
        usual = (np.nansum(values, axis=0, dtype=np.float64) / np.maximum(known.sum(axis=0), 1)).astype(
            np.float32
        )
        return cls(
            names, usual, fit_space(["raw"], np.where(known, values, usual)[:, None], ("x",), None, 0)[0]
        )

    def features(self, rows: Sequence[Row]) -> Float32:
        values = _values(rows, self.names)
        return self.space.standardise(np.where(np.isnan(values), self.usual, values))


def _values(rows: Sequence[Row], names: Mapping[Hashable, None]) -> Float32:
    return np.array([[row.get(name, 0.0) for name in names] for row in rows], np.float32)
