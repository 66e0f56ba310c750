"""What numeric stamps count, and the rate that they show."""

from typing import TypeVar

import numpy as np

from stream.arrays import Float64
from stream.errors import InputError
from stream.recordings import headers
from stream.recordings.dates import DAY

PER_SECOND = {"s": 1.0, "ms": 1e3, "us": 1e6, "ns": 1e9, "min": 1 / 60, "h": 1 / 3600, "days": 1 / DAY}
_SPELLINGS = {
    "s": "s sec secs second seconds",
    "ms": "ms msec millis millisecond milliseconds",
    "us": "us μs usec micros microsecond microseconds",
    "ns": "ns nsec nanos nanosecond nanoseconds",
    "min": "min minutes",
    "h": "h hr hours",
}
UNIT_WORDS = {word: unit for unit, spellings in _SPELLINGS.items() for word in spellings.split()}
_EPOCH = 6e8, 4.2e9  # seconds: the years 1989 to 2103
_SPREADSHEET_DAYS = 36526, 55000  # the years 2000 to 2050
_SPREADSHEET_1970 = 25569
_Stamps = TypeVar("_Stamps", float, Float64)


def in_seconds(stamps: _Stamps, unit: str) -> _Stamps:
    return (stamps - _SPREADSHEET_1970) * DAY if unit == "days" else stamps / PER_SECOND[unit]


def named_unit(name: str) -> str | None:
    words = [*headers.words(name), *headers.words(headers.unit(name))]
    return next((UNIT_WORDS[word] for word in reversed(words) if word in UNIT_WORDS), None)


def epoch_unit(stamp: float) -> str | None:
    """The unit in which this would be a present-day time since 1970."""
    units = ("s", "ms", "us", "ns")
    return next((unit for unit in units if _EPOCH[0] < stamp / PER_SECOND[unit] < _EPOCH[1]), None)


def infer_unit(name: str, stamps: Float64, rate: float | None) -> tuple[str, str | None]:
    """The unit of a column's finite stamps, and a note if that was a guess. `rate` is the one expected."""
    if unit := named_unit(name):
        return unit, None
    per_unit, epoch = measure_rate(stamps), epoch_unit(float(np.median(stamps))) if len(stamps) else None
    if per_unit is None:
        return epoch or "s", None
    if rate:
        for unit in (epoch or "s", "s", "ms", "us", "ns", "days"):
            if 0.7 < per_unit * PER_SECOND[unit] / rate < 1.4:
                said = "milliseconds" if unit == "ms" else unit
                note = f"Read {name!r} as {said}, since only that gives {rate:g} samples a second."
                return unit, None if unit in (epoch, "s") else note
    if epoch and per_unit * PER_SECOND[epoch] > 1 / 3601:
        return epoch, None
    if _SPREADSHEET_DAYS[0] < stamps[0] < _SPREADSHEET_DAYS[1]:
        if "date" in headers.key(name):
            return "days", None
        if per_unit > 1001:
            raise InputError(
                f"{name!r} starts at {stamps[0]:.12g}, which may be seconds or a spreadsheet's date. "
                "Add --time-unit s or --time-unit days."
            )
    if per_unit > 0.9:
        return "s", None
    if headers.key(name) == "time":
        return "s", (
            f"Read {name!r} as seconds, so samples are {1 / per_unit:.6g} s apart. "
            "If it counts milliseconds, add --time-unit ms."
        )
    raise InputError(
        f"{name!r} rises by {1 / per_unit:.6g} a row, which may be seconds, milliseconds or less. "
        "Add --time-unit s, ms, us or ns."
    )


def measure_rate(stamps: Float64) -> float | None:
    """Samples for each unit of time, unmoved by gaps, lost samples, jitter, bursts and coarse stamps."""
    steps = np.diff(stamps)
    if not (steps > 0).any():
        return None
    usual = np.median(steps)
    if usual > 0 and np.mean(np.abs(steps - usual) < 0.4 * usual) >= 0.8 and not _in_bursts(steps, usual):
        steps = steps[(steps > -usual) & (steps < 3.5 * usual)]
        periods = np.round(steps / steps[np.abs(steps - usual) < 0.5 * usual].mean())
        if (total := steps.sum()) > 0:
            return float(periods.sum() / total)
    # Samples come in bursts that share a stamp, or nearly: count from one pause to another.
    pauses = np.flatnonzero(steps > max(usual, 0))
    if len(pauses) < 2:
        pauses = np.flatnonzero(steps > 0)
    # Most of the time passes in pauses, though not always most of the longer steps.
    longest = 5 * np.quantile(steps[pauses], 0.9, method="lower")
    between = steps[pauses[0] : pauses[-1]] if len(pauses) > 1 else steps
    between = between[np.abs(between) <= longest]
    return float(len(between) / between.sum()) if between.sum() > 0 else None


def _in_bursts(steps: Float64, usual: float) -> bool:
    """Whether even steps are only the pace at which a receiver stamps the samples of one packet."""
    pauses = steps[steps > 3.5 * usual]
    if len(pauses) < 3:
        return False
    busy = usual * len(steps) / (np.median(pauses) * len(pauses))
    return bool(busy < (0.5 if len(pauses) > 0.03 * len(steps) else 0.02))


def rounded_rate(rate: float, count: int) -> float:
    """The roundest number that `count` stamps cannot tell from the measured rate."""
    tolerance = min(max(0.5 / count, 2e-4), 2e-3)
    candidates = (float(f"{rate:.{digits}g}") for digits in range(1, 6))
    return next(near for near in candidates if abs(near / rate - 1) <= tolerance)
