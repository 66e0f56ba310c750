"""One source's clock: gathers its chunks for `place`, and keeps what that holds back."""

import math
import zlib
from dataclasses import dataclass, field
from typing import Any, Self, TypeAlias

import numpy as np

from stream.arrays import Float32, Float64
from stream.signal import placing
from stream.signal.pieces import Chunk
from stream.signal.placing import ARRIVAL, CLOCK, EACH, NONE, REMEMBERED, ROW, place
from stream.state import storable

LONG_CHUNK = REMEMBERED // 4  # repeats of longer chunks are recognised whole
_LONG_CHUNKS_REMEMBERED = 16
_NO_STAMPS = np.empty(0)

# The placed samples, a table whose first columns describe them, their count, and whether they are plain.
Placed: TypeAlias = tuple[Float32, Float64, int, bool]


@storable
@dataclass(slots=True)
class SourceClock:
    state: Float64  # one CLOCK record
    prints: Any  # int32
    held: Float32
    held_table: Float64
    long_prints: list[int] = field(default_factory=list)
    steps: int = 0
    record: placing.Record = field(init=False)

    def __post_init__(self) -> None:
        self.record = self.state.view(CLOCK)[0]

    @classmethod
    def start(cls, width: int, rate: float, longest_hole: int, reorder: float, duration: float) -> Self:
        reach = max(placing.PATIENCE, duration)
        state = np.zeros(CLOCK.itemsize // 8)
        state[:5] = rate, longest_hole, reorder, reach, min(24 * reach * rate + 16, 2**22 // width)
        return cls(state, np.zeros(REMEMBERED, np.int32), np.empty((0, width), np.float32), np.empty((3, 0)))

    @property
    def deadline(self) -> float:
        return float(self.record["deadline"]) if len(self.held) else math.inf

    @property
    def newest(self) -> float:
        """When the newest sample ends."""
        clock = self.record
        if len(self.held):
            return float(clock["newest"] + 1 / clock["rate"])
        return float(clock["origin"] + (clock["index"] + clock["offset"]) / clock["rate"])

    @property
    def counts(self) -> dict[str, int]:
        return {name: int(self.record[name]) for name in placing.COUNTS}

    def place(self, chunks: list[Chunk], now: float) -> Placed:
        """A long chunk must come alone."""
        if not chunks or len(chunks[0].samples) <= LONG_CHUNK:
            return self._place(chunks, now)
        (chunk,) = chunks
        if (stamp := chunk.t0 if chunk.times is None else chunk.times[0]) is None:
            return self._place(chunks, now)
        mark = zlib.crc32(np.ascontiguousarray(chunk.samples).data, zlib.crc32(np.float64(stamp).tobytes()))
        if mark in self.long_prints:
            self.record["duplicates"] += len(chunk.samples)
            return self._place([], now)
        placed = self._place(chunks, now)
        self.long_prints = [*self.long_prints[1 - _LONG_CHUNKS_REMEMBERED :], mark]
        return placed

    def _place(self, chunks: list[Chunk], now: float) -> Placed:
        facts: list[float] = []
        parts, stamps, held = [], [], len(self.held)
        for chunk in chunks:
            parts.append(chunk.samples)
            if chunk.times is None:
                facts += len(chunk.samples), chunk.arrival, NONE if chunk.t0 is None else chunk.t0
            else:
                facts += len(chunk.samples), chunk.arrival, EACH
                stamps.append(chunk.times)
        # Always a copy of our own, in the one layout that is compiled for.
        if held or len(parts) != 1:
            samples = np.ascontiguousarray(np.concatenate([self.held, *parts], dtype=np.float32))
        else:
            samples = parts[0].astype(np.float32, "C")
        table = np.empty((5, len(samples)))
        if held:
            table[: ARRIVAL + 1, :held] = self.held_table
        done, waiting, plain = place(
            self.state,
            self.prints,
            samples,
            np.array(facts, np.float64),
            np.concatenate(stamps, dtype=np.float64) if stamps else _NO_STAMPS,
            table,
            held,
            float(now),
        )
        if held or not plain:
            samples = samples.take(table[ROW, : done + waiting].astype(np.intp), axis=0)
            self.held = samples[done:].copy()
            self.held_table = table[: ARRIVAL + 1, done : done + waiting].copy()
            samples = samples[:done]
            if self.record["clock_steps"] != self.steps:  # the same stamps are new again
                self.steps, self.long_prints = int(self.record["clock_steps"]), []
        return samples, table, done, plain
