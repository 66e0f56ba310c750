"""Lessons: the difference between what windows were taught and what their labels now say."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np

from stream.arrays import Float32
from stream.state import storable

if TYPE_CHECKING:
    from stream.classifier import WindowClassifier


@storable
@dataclass
class Lesson:
    """Windows of one segment. They overlap, so their samples are kept once."""

    sensor: str
    segment: int
    first: int  # the index of `samples[0]` in the segment
    samples: Float32  # (n, channels)
    offsets: list[int]  # where each window starts in `samples`
    labels: list[str]


@storable
@dataclass
class Lessons:
    """All that separates one model version from the next."""

    taught: list[Lesson] = field(default_factory=list)
    withdrawn: list[tuple[str, int, list[int]]] = field(default_factory=list)  # sensor, segment, indices

    def __bool__(self) -> bool:
        return bool(self.taught or self.withdrawn)

    @property
    def windows_taught(self) -> int:
        return sum(len(lesson.labels) for lesson in self.taught)

    @property
    def windows_withdrawn(self) -> int:
        return sum(len(indices) for _, _, indices in self.withdrawn)

    def apply(self, model: "WindowClassifier", window: int) -> None:
        model.forget(
            [(sensor, segment, index) for sensor, segment, indices in self.withdrawn for index in indices]
        )
        if self.taught:
            windows = np.array([one.samples[at : at + window].T for one in self.taught for at in one.offsets])
            keys = [(one.sensor, one.segment, one.first + at) for one in self.taught for at in one.offsets]
            model.teach(windows, [label for one in self.taught for label in one.labels], keys)


def changes(taught: Sequence[str | None], wanted: Sequence[str | None]) -> tuple[list[int], list[int]]:
    """Which windows to withdraw, and which to teach. Saying the same thing twice changes nothing."""
    differing = [number for number, pair in enumerate(zip(taught, wanted, strict=True)) if pair[0] != pair[1]]
    return [n for n in differing if taught[n] is not None], [n for n in differing if wanted[n] is not None]
