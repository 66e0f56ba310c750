"""Noticing that a sensor has moved away from what the model knows."""

from collections.abc import Iterable

from river.drift import PageHinkley

from stream.signal.settings import SignalSettings

_LEAST_GROUP = 4
_TOLERATED_RISE = 0.15
_ALARM_AT = 3.0  # the summed excess: about four groups in a row that are all bad, after a good record
_BASELINE_GROUPS = 4


def group_size(signal: SignalSettings) -> int:
    """Overlapping windows repeat each other's evidence, so they are weighed two window lengths at a time."""
    return 1 if signal.events else max(_LEAST_GROUP, 2 * signal.window // signal.hop)


def strangeness(novelty: float) -> float:
    """From 0 to 1 around the threshold for unknown, so that a change of known class counts for nothing."""
    return min(max(2 * novelty - 1.5, 0.0), 1.0)


class RiseDetector:
    """Page-Hinkley's test for a lasting rise in a share, such as that of errors."""

    def __init__(self, group: int) -> None:
        self._group = group
        self._sum, self._count = 0.0, 0
        self._test = PageHinkley(_BASELINE_GROUPS, _TOLERATED_RISE, _ALARM_AT, mode="up")

    def rose(self, values: Iterable[float]) -> bool:
        alarmed = False
        for value in values:
            self._sum += value
            self._count += 1
            if self._count == self._group:
                self._test.update(self._sum / self._group)
                self._sum, self._count = 0.0, 0
                alarmed |= self._test.drift_detected
        return alarmed
