"""What can be scored from the labels alone, without looking at the signal."""

from collections import Counter, deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from stream.recordings.windows import Windows


@dataclass(frozen=True)
class Baseline:
    name: str
    balanced_accuracy: float
    accuracy: float


class LabelTally:
    """Sees every labelled window on its way to the sample, so that thinning does not bend the baselines."""

    def __init__(self) -> None:
        self.found: Counter[str] = Counter()
        self._repeated: Counter[str] = Counter()
        self._recent: dict[str, deque[tuple[int, int, str]]] = {}  # segment, end and label, oldest first
        self._last: dict[str, str] = {}

    def watch(self, batches: Iterable[Windows]) -> Iterator[Windows]:
        for batch in batches:
            self.found.update(batch.labels)
            for (sensor, segment, index), label in zip(batch.keys, batch.labels, strict=True):
                recent = self._recent.setdefault(sensor, deque())
                # The last label is that of the newest window to have ended before this one began.
                while recent and recent[0][:2] <= (segment, index):
                    self._last[sensor] = recent.popleft()[2]
                self._repeated[label] += self._last.get(sensor) == label
                recent.append((segment, index + batch.windows.shape[2], label))
            yield batch

    def baselines(self) -> list[Baseline]:
        total, classes = self.found.total(), len(self.found)
        recalls = [self._repeated[label] / count for label, count in self.found.items()]
        return [
            Baseline("always the commonest class", 1 / classes, max(self.found.values()) / total),
            Baseline("repeat the last label", sum(recalls) / classes, self._repeated.total() / total),
        ]
