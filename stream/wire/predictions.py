"""Predictions: stored and fetched in blocks of columns, and handed to users one by one."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import msgpack
import numpy as np

from stream.arrays import Float32

WELCOME = b"\0sigstream"  # no sensor's topic starts with a zero byte

# The columns of a block's verdicts. Classes go by number, and each one's probability follows these.
CHOICE, NOVELTY, STATE, CHANGED, UNREST, PROBABILITIES = range(6)

_new = tuple.__new__  # a NamedTuple's own constructor takes twice as long


class Position(NamedTuple):
    """A prediction's place in the history. `sequence` counts from 1 and skips nothing."""

    shard: int
    epoch: int  # changes when the history is replaced, as by a new state folder or a restored backup
    sequence: int


class Prediction(NamedTuple):
    sensor: str
    start: float
    end: float
    label: str | None
    confidence: float
    probabilities: dict[str, float]
    model_version: int
    novelty: float
    unknown: bool
    state: str | None  # follows `label` once that persists
    changed: bool  # this window changed the state
    alerts: Sequence[dict[str, Any]]  # those that this window raised or cleared
    position: Position


class Block(NamedTuple):
    """The predictions for consecutive windows of one sensor."""

    last: int  # the last one's sequence number
    sensor: str
    starts: bytes  # float64
    version: int
    classes: bytes  # msgpack list
    verdicts: bytes  # float32, a row for each window
    alerts: bytes | None  # msgpack list of [window's number in this block, alert]

    @property
    def rows(self) -> Float32:
        return np.frombuffer(self.verdicts, "<f4").reshape(len(self.starts) // 8, -1)

    def predictions(self, shard: int, epoch: int, duration: float) -> list[Prediction]:
        starts = memoryview(self.starts).cast("d").tolist()
        sensor, version, classes = self.sensor, self.version, class_names(self.classes)
        predictions, number = [], self.last - len(starts)
        for start, (choice, novelty, state, changed, _, *shares) in zip(
            starts, self.rows.tolist(), strict=True
        ):
            number += 1
            fields = (
                sensor,
                start,
                start + duration,
                classes[int(choice)] if classes else None,
                shares[int(choice)] if classes else 0.0,
                dict(zip(classes, shares, strict=False)),
                version,
                novelty,
                novelty > 1,
                classes[int(state)] if classes else None,
                changed > 0,
                (),
                _new(Position, (shard, epoch, number)),
            )
            predictions.append(_new(Prediction, fields))
        for window, alert in msgpack.unpackb(self.alerts) if self.alerts else ():
            predictions[window] = predictions[window]._replace(alerts=(*predictions[window].alerts, alert))
        return predictions


@lru_cache(maxsize=16)
def class_names(packed: bytes) -> tuple[str, ...]:
    return tuple(msgpack.unpackb(packed))


def topic(sensor: str) -> bytes:
    """The zero byte keeps a subscription to pump-1 from matching pump-10."""
    return sensor.encode() + b"\0"
