"""What every model kind provides: a head that learns, and the frozen network that it has learnt so far.

Both are `@storable` dataclasses. They see standardised feature rows and class numbers, never
windows or names.
"""

from typing import Protocol

from stream.arrays import Float32, Float64, Integers


class Network(Protocol):
    """All that predicting needs, and no more, because each version is shipped to the workers."""

    def scores(self, features: Float32) -> Float32:
        """(rows, classes), higher for a likelier class. A row's scores depend on that row alone."""


class Head(Protocol):
    def fit(self, features: Float32, targets: Integers, weights: Float64, classes: int) -> None:
        """Forget everything, then train in batch."""

    def learn(self, features: Float32, targets: Integers, weights: Float64, classes: int) -> None:
        """Refine online. `classes` grows when a new class appears."""

    def network(self) -> Network:
        """The current network. Later learning never changes one that has been handed out."""
