"""The taught windows that a model can be rebuilt from, bounded in count and in bytes.

When it is full, the largest classes give way first and, within a class, the sensors that have most.
So a long run of one label, or one talkative sensor, never pushes the others out.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np

from stream.arrays import Booleans, Float32, Integers
from stream.state import storable

Key = tuple[str, int, int]  # sensor, segment, index of the first sample

MAX_WINDOWS = 8192
MAX_BYTES = 2**27
KEPT_SHARE = 7 / 8  # thinning copies the store, so it makes room for many lessons at once
_GOLDEN = (5**0.5 - 1) / 2


@storable
@dataclass(eq=False)
class Store:
    """Oldest first."""

    blocks: list[Float32] = field(default_factory=list)  # each (windows, channels, samples)
    targets: list[int] = field(default_factory=list)
    sensors: list[str] = field(default_factory=list)
    segments: list[int] = field(default_factory=list)
    indices: list[int] = field(default_factory=list)
    serials: list[int] = field(default_factory=list)  # each window's place among all that were ever added
    added: int = 0

    def __len__(self) -> int:
        return len(self.targets)

    @property
    def windows(self) -> Float32:
        return self.blocks[0] if len(self.blocks) == 1 else np.concatenate(self.blocks)

    @property
    def keys(self) -> list[Key]:
        return list(zip(self.sensors, self.segments, self.indices, strict=True))

    def add(self, windows: Float32, targets: Integers, keys: Sequence[Key]) -> None:
        self.blocks.append(windows.copy())
        self.targets += targets.tolist()
        self.sensors += [key[0] for key in keys]
        self.segments += [int(key[1]) for key in keys]
        self.indices += [int(key[2]) for key in keys]
        self.serials += range(self.added, self.added + len(windows))
        self.added += len(windows)
        capacity = min(MAX_WINDOWS, MAX_BYTES // windows[0].nbytes)
        if len(self) > capacity:
            self._thin(max(int(capacity * KEPT_SHARE), len(set(self.targets))))

    def remove(self, keys: Iterable[Key]) -> None:
        unwanted = {tuple(key) for key in keys}
        self.keep(np.array([key not in unwanted for key in self.keys], dtype=bool))

    def keep(self, wanted: Booleans) -> None:
        if wanted.all():
            return
        parts = np.split(wanted, np.cumsum([len(block) for block in self.blocks[:-1]], dtype=int))
        self.blocks = [np.concatenate([block[part] for block, part in zip(self.blocks, parts, strict=True)])]
        kept = np.flatnonzero(wanted).tolist()
        for column in (self.targets, self.sensors, self.segments, self.indices, self.serials):
            column[:] = [column[row] for row in kept]  # type: ignore[assignment]

    def _thin(self, size: int) -> None:
        targets, serials = np.array(self.targets), np.array(self.serials)
        sensors = np.unique(self.sensors, return_inverse=True)[1]
        # Age times an evenly spread number: recent windows are kept densely, and old ones sparsely.
        staleness = (self.added - serials) * ((serials + 1) * _GOLDEN % 1)
        in_sensor = ranks_within(sensors * (targets.max() + 1) + targets, np.argsort(staleness))
        in_class = ranks_within(targets, np.lexsort((staleness, in_sensor)))
        wanted = np.zeros(len(self), bool)
        wanted[np.argsort(in_class, kind="stable")[:size]] = True
        self.keep(wanted)


def ranks_within(groups: Integers, order: Integers) -> Integers:
    """Each row's place among the rows of its group, when all are taken in `order`."""
    order = order[np.argsort(groups[order], kind="stable")]
    ranks = np.empty_like(order)
    ranks[order] = np.arange(len(order)) - np.searchsorted(groups[order], groups[order])
    return ranks
