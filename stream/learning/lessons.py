"""Lessons: the difference between what windows were taught and what their labels now say."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np

from stream.arrays import Float32
from stream.state import storable

if TYPE_CHECKING:
    from stream.classifier import WindowClassifier

_CLASSES_NAMED = 3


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
    drifted: list[str] = field(default_factory=list)  # sensors that the model should follow faster
    renamed: list[tuple[str, str]] = field(default_factory=list)

    def __bool__(self) -> bool:
        return bool(self.taught or self.withdrawn or self.renamed)

    @property
    def windows_taught(self) -> int:
        return sum(len(lesson.labels) for lesson in self.taught)

    @property
    def windows_withdrawn(self) -> int:
        return sum(len(indices) for _, _, indices in self.withdrawn)

    @property
    def classes(self) -> list[str]:
        return list(dict.fromkeys(label for lesson in self.taught for label in lesson.labels))

    def extend(self, later: "Lessons") -> None:
        self.taught += later.taught
        self.withdrawn += later.withdrawn
        self.drifted += later.drifted

    def relabel(self, names: Mapping[str, str | None]) -> None:
        """Teach these classes under other names, or for None not at all."""
        for lesson in self.taught:
            labels = [names.get(label, label) for label in lesson.labels]
            lesson.offsets = [at for at, label in zip(lesson.offsets, labels, strict=True) if label]
            lesson.labels = [label for label in labels if label]
        self.taught = [lesson for lesson in self.taught if lesson.labels]

    def describe(self) -> str:
        deeds = [f"renamed {old} to {new}" for old, new in self.renamed]
        if self.withdrawn:
            deeds.append(f"unlearnt {self.windows_withdrawn:,} windows")
        if classes := self.classes:
            named = ", ".join(classes) if len(classes) <= _CLASSES_NAMED else f"{len(classes)} classes"
            deeds.append(f"learnt {self.windows_taught:,} windows of {named}")
        return "; ".join(deeds)

    def apply(self, model: "WindowClassifier", window: int) -> None:
        for old, new in self.renamed:
            model.rename(old, new)
        for sensor in self.drifted:
            model.adapt_faster(sensor)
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
