"""Predictions: stored and fetched in blocks of columns, and handed to users one by one."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import msgpack
import numpy as np

from stream.arrays import Float32

WELCOME = b"\0sigstream"  # no sensor's topic starts with a zero byte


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
    alerts: Sequence[dict[str, Any]]  # those that this window raised or cleared
    position: Position


class Block(NamedTuple):
    """The predictions for consecutive windows of one sensor."""

    last: int  # the last one's sequence number
    sensor: str
    starts: bytes  # float64
    version: int
    classes: bytes  # msgpack list
    verdicts: bytes  # float32 rows: the chosen class's number, novelty, then each class's probability
    alerts: bytes | None  # msgpack list of [window's number in this block, alert]

    def labels(self) -> list[str | None]:
        classes = msgpack.unpackb(self.classes) or [None]
        return [classes[int(choice)] for choice in self._rows()[:, 0].tolist()]

    def predictions(self, shard: int, epoch: int, duration: float) -> list[Prediction]:
        starts = np.frombuffer(self.starts, "<f8").tolist()
        classes = msgpack.unpackb(self.classes)
        predictions = [
            Prediction(
                self.sensor,
                start,
                start + duration,
                classes[int(choice)] if classes else None,
                shares[int(choice)] if classes else 0.0,
                dict(zip(classes, shares, strict=False)),
                self.version,
                novelty,
                novelty > 1,
                (),
                Position(shard, epoch, number),
            )
            for number, (start, (choice, novelty, *shares)) in enumerate(
                zip(starts, self._rows().tolist(), strict=True), self.last - len(starts) + 1
            )
        ]
        for window, alert in msgpack.unpackb(self.alerts) if self.alerts else ():
            predictions[window] = predictions[window]._replace(alerts=(*predictions[window].alerts, alert))
        return predictions

    def _rows(self) -> Float32:
        return np.frombuffer(self.verdicts, "<f4").reshape(len(self.starts) // 8, -1)


def topic(sensor: str) -> bytes:
    """The zero byte keeps a subscription to pump-1 from matching pump-10."""
    return sensor.encode() + b"\0"
