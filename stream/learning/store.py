"""The taught windows that a model can be rebuilt from, bounded in count and in bytes.

When it is full, the largest classes give way first and, within a class, the sensors that have most.
So a long run of one label, or one talkative sensor, never pushes the others out.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from stream.arrays import Booleans, Float32, Integers
from stream.state import storable

Key = tuple[str, int, int]  # sensor, segment, index of the first sample
UNPLACED = -1  # the segment of windows that came with no place in a stream

MAX_WINDOWS = 8192
MAX_BYTES = 2**27
KEPT_SHARE = 7 / 8  # thinning copies the store, so it makes room for many lessons at once
BLOCK_BYTES = 2**22  # saving and loading copy a block at a time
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
    lessons: list[int] = field(default_factory=list)  # the serial of the first window that came with it
    added: int = 0

    def __post_init__(self) -> None:
        if {len(column) for column in self._columns} != {sum(map(len, self.blocks))}:
            raise ValueError("the store's columns do not match its windows")

    @property
    def _columns(self) -> tuple[list[Any], ...]:
        return self.targets, self.sensors, self.segments, self.indices, self.serials, self.lessons

    def __len__(self) -> int:
        return len(self.targets)

    @property
    def windows(self) -> Float32:
        return self.blocks[0] if len(self.blocks) == 1 else np.concatenate(self.blocks)

    @property
    def keys(self) -> list[Key]:
        return list(zip(self.sensors, self.segments, self.indices, strict=True))

    def take(self, rows: Integers) -> Float32:
        """Those windows, without joining every block."""
        starts = np.cumsum([0] + [len(block) for block in self.blocks])
        homes = starts.searchsorted(rows, "right") - 1
        return np.array([self.blocks[home][at] for home, at in zip(homes, rows - starts[homes], strict=True)])

    def add(self, windows: Float32, targets: Integers, keys: Sequence[Key]) -> None:
        size = _block_size(windows)
        self.blocks += [windows[start : start + size].copy() for start in range(0, len(windows), size)]
        self.targets += targets.tolist()
        self.sensors += [key[0] for key in keys]
        self.segments += [int(key[1]) for key in keys]
        self.indices += [int(key[2]) for key in keys]
        self.serials += range(self.added, self.added + len(windows))
        self.lessons += [self.added] * len(windows)
        self.added += len(windows)
        capacity = min(MAX_WINDOWS, MAX_BYTES // windows[0].nbytes)
        if len(self) > capacity:
            numbers = {sensor: number for number, sensor in enumerate(dict.fromkeys(self.sensors))}
            sensors = np.array([numbers[sensor] for sensor in self.sensors])
            self.keep(fair_share(np.array(self.targets), sensors, np.array(self.serials), capacity))

    def remove(self, keys: Iterable[Key]) -> None:
        unwanted = {tuple(key) for key in keys}
        self.keep(np.array([key not in unwanted for key in self.keys], dtype=bool))

    def keep(self, wanted: Booleans) -> None:
        if wanted.all():
            return
        rows, size = np.flatnonzero(wanted), _block_size(self.blocks[0])
        self.blocks = [self.take(rows[start : start + size]) for start in range(0, len(rows), size)]
        kept = rows.tolist()
        for column in self._columns:
            column[:] = [column[row] for row in kept]


def _block_size(windows: Float32) -> int:
    return max(1, BLOCK_BYTES // int(windows[0].nbytes))


def fair_share(targets: Integers, sensors: Integers, serials: Integers, capacity: int) -> Booleans:
    """The rows to keep, of more than `capacity`. Every class keeps at least one."""
    # Age times an evenly spread number: recent rows are kept densely, and old ones sparsely.
    staleness = (serials.max() + 1 - serials) * ((serials + 1) * _GOLDEN % 1)
    pairs = np.unique(sensors, return_inverse=True)[1] * (targets.max() + 1) + targets
    in_sensor = ranks_within(pairs, np.argsort(staleness))
    in_class = ranks_within(targets, np.lexsort((staleness, in_sensor)))
    wanted: Booleans = in_class == 0
    wanted[np.argsort(in_class, kind="stable")[: int(capacity * KEPT_SHARE)]] = True
    return wanted


def ranks_within(groups: Integers, order: Integers) -> Integers:
    """Each row's place among the rows of its group, when all are taken in `order`."""
    order = order[np.argsort(groups[order], kind="stable")]
    ranks = np.empty_like(order)
    ranks[order] = np.arange(len(order)) - np.searchsorted(groups[order], groups[order])
    return ranks
