"""What the monitor knows of each sensor, from the predictions that it has seen."""

import time
from collections import OrderedDict, deque
from dataclasses import dataclass, field

from stream import Prediction

_SENSORS_KEPT = 20_000
_TRAIL = 120
_RATE_OVER = 3.0  # seconds


@dataclass(slots=True)
class Row:
    latest: Prediction
    heard: float
    since: float  # when its state began, on the sensor's clock
    truth: str | None = None
    trail: deque[tuple[str | None, float, bool]] = field(default_factory=lambda: deque(maxlen=_TRAIL))


class Board:
    def __init__(self) -> None:
        self.rows: OrderedDict[str, Row] = OrderedDict()
        self.classes: dict[str, int] = {}  # numbered as they appear, for their colours
        self._seen = 0
        self._counts = deque([(time.monotonic(), 0)])

    def see(self, prediction: Prediction, truth: str | None = None) -> None:
        sensor, now = prediction.sensor, time.monotonic()
        row = self.rows.get(sensor) or self.rows.setdefault(sensor, Row(prediction, now, prediction.start))
        self.rows.move_to_end(sensor)
        if len(self.rows) > _SENSORS_KEPT:
            self.rows.popitem(last=False)
        if prediction.changed or prediction.start < row.since:
            row.since = prediction.start
        row.latest, row.heard, row.truth = prediction, now, truth or row.truth
        row.trail.append((prediction.label, prediction.confidence, prediction.unknown))
        if prediction.label is not None and prediction.label not in self.classes:
            self.classes[prediction.label] = len(self.classes)
        self._seen += 1

    def rate(self) -> float:
        """Windows a second, lately."""
        now = time.monotonic()
        self._counts.append((now, self._seen))
        while now - self._counts[1][0] > _RATE_OVER:
            self._counts.popleft()
        then, seen = self._counts[0]
        return (self._seen - seen) / max(now - then, 1e-3)
