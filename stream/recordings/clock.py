"""A table's time column, as seconds."""

from collections.abc import Callable

import numpy as np
import pyarrow as pa

from stream.arrays import Float64
from stream.recordings import arrow, dates, units
from stream.recordings.arrow import Array
from stream.recordings.dates import DAY, Calendar


class Clock:
    """Converts one block after another. NaN stands for a cell that is no time."""

    def __init__(self, unit: str, calendar: Calendar) -> None:
        self.unit = unit  # of stamps that are numbers
        self.calendar = calendar
        self._previous: float | None = None  # the last time of day, in a file that gives no dates

    def seconds(self, column: Array, date_column: Array | None = None) -> Float64:
        if date_column is not None:
            return self._read(date_column)[0] + self._read(column)[0]
        seconds, dated = self._read(column)
        if not dated and len(known := np.flatnonzero(np.isfinite(seconds))):
            steps = np.diff(seconds[known], prepend=self._previous or seconds[known[0]])
            # A step back of nearly a day is midnight. After a block that passed one, all times look so.
            seconds[known] += DAY * np.cumsum(np.floor(np.maximum(0.25 - steps / DAY, 0)))
            self._previous = float(seconds[known[-1]])
        return seconds

    def _read(self, column: Array) -> tuple[Float64, bool]:
        """The seconds, and whether they go on rising past midnight."""
        if arrow.is_text(column):
            return self._read_text(column.cast(pa.string()))
        if pa.types.is_date(column.type):
            column = column.cast(pa.timestamp("ms"))
        if not pa.types.is_temporal(column.type):
            return units.in_seconds(arrow.floats(column), self.unit), True
        ticks = column.view(pa.int64() if column.type.bit_width == 64 else pa.int32())
        return units.in_seconds(arrow.floats(ticks), column.type.unit), not pa.types.is_time(column.type)

    def _read_text(self, column: Array) -> tuple[Float64, bool]:
        import pyarrow.compute as pc

        for zone in (None, "UTC"):
            try:
                # A cast that fails is slow on every cell, so one cell goes first.
                column.slice(0, 1).cast(pa.timestamp("us", zone))
                return self._read(column.cast(pa.timestamp("us", zone)))
            except pa.ArrowInvalid:
                continue
        date, minute, second, half, zone = pc.extract_regex(column, dates.DATE_TIME).flatten()
        days = [day for day in arrow.coded(date)[0] if day]
        self.calendar.learn(days)
        # Most dates or none: a lone clock time among dates, or the reverse, is a damaged cell.
        dated = bool(np.mean(_each(date, bool) == 1) > 0.5)
        seconds = _each(date, lambda day: self.calendar.midnight(day) if day else np.nan if dated else 0.0)
        if not dated:
            seconds += _each(minute, lambda text: 0.0 if text else np.nan)
        halves, half_codes = arrow.coded(half)
        for code, name in enumerate(halves[:-1]):
            of_day = _each(minute, lambda text, name=name: dates.minute_seconds(text, name))  # type: ignore[misc]
            seconds += np.where(half_codes == code, of_day, 0.0)
        seconds -= _each(zone, dates.zone_seconds)
        second = pc.replace_substring(pc.replace_substring(second, ",", "."), ":", ".")
        return seconds + arrow.floats(pc.utf8_lpad(second, 1, "0")), dated


def _each(column: Array, convert: Callable[[str], float]) -> Float64:
    """Convert each distinct text once."""
    texts, codes = arrow.coded(column)
    return np.array([np.nan if text is None else convert(text) for text in texts], np.float64)[codes]
