"""A table of any format, as a recording."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from stream.arrays import Float64
from stream.errors import InputError
from stream.recordings import arrow, headers, units
from stream.recordings.arrow import Array
from stream.recordings.clock import Clock
from stream.recordings.dates import Calendar
from stream.recordings.recording import Block, Recording, Request
from stream.recordings.roles import Column, Roles, assign_roles

_LEAST_ROWS = 10_000  # in a block; the first must be long enough to show the rate
_MOST_VALUES = 2**22
_COARSEST = 2.0  # seconds between shared stamps; a longer pause is a gap, and not a burst


class Table(ABC):
    written: list[str]  # the column names in the file; blank where it has none
    names: list[str]  # the same, made distinct
    head: list[Array]  # the first cells of each column
    rate: float | None = None
    details: dict[str, object]

    @abstractmethod
    def batches(self, numbers: Sequence[int], texts: Sequence[int]) -> Iterator[dict[int, Array]]:
        """The columns at these places, a block of rows at a time."""


@dataclass
class _Stamps:
    """Where a table keeps its times."""

    column: Column
    date: Column | None  # where the date stands apart from the time of day
    unit: str = "s"


def read_table(table: Table, request: Request) -> Recording:
    columns = [Column(place, table.written[place], head) for place, head in enumerate(table.head)]
    roles = assign_roles(columns, headers.Header(table.names), request)
    named = any(table.written[place] for place in roles.signals)
    channels = headers.choose_channels(request, table.names, roles.signals, named)
    for column in (columns[place] for place in channels):
        name = table.names[column.place]
        if not column.numeric:
            example = next((cell for cell in column.head.to_pylist() if cell), "")
            raise InputError(f"{name!r} holds {str(example)[:40]!r}, not numbers. Mend it, or leave it out.")
        if not roles.times and request.channels is None and column.ticks:
            request.remarks.note(f"{name!r} rises steadily. If it is time, add --time-column {name!r}.")
    reader = _Reader(table, request, roles, channels, _choose_stamps(roles.times, request))
    measured = reader.settle_clock()
    stated = table.rate if table.rate and abs((measured or table.rate) / table.rate - 1) < 0.1 else None
    return Recording(
        request.path,
        tuple(table.names[place] for place in channels),
        reader.blocks,
        request.remarks,
        rate=stated or measured,
        declared=stated is not None,
        stamped=reader.stamps is not None,
        details=table.details | reader.describe(),
    )


def _choose_stamps(candidates: list[Column], request: Request) -> _Stamps | None:
    """Of several time columns, the finest that leaves no doubt about its unit."""
    date = next((column for column in candidates if column.stamp == "date"), None)

    def merit(column: Column) -> tuple[bool, int, bool, bool]:
        certain = column.stamp or units.named_unit(column.written) or column.since_1970
        dated = column.stamp == "date-time" or column.since_1970
        plain = column.key == "time" and column.numeric
        distinct = len(arrow.coded(column.head)[0]) if len(candidates) > 1 else 0
        return bool(certain or plain or not column.whole), distinct, column.key == "time", dated

    if not candidates:
        return None
    best = max(candidates, key=merit)
    if not best.numeric and not best.stamp:
        example = next((cell for cell in best.head.to_pylist() if cell), "")
        raise InputError(
            f"{best.written!r} holds {str(example)[:40]!r}, which is no time. Write seconds or date-times "
            "such as 2024-03-14 10:00:00.5, or add --time-column none."
        )
    if not best.written and not request.settings.time_column:
        request.remarks.note(f"Took column {best.place + 1} as time; --time-column changes that.")
    return _Stamps(best, date if best.stamp == "clock" else None)


def _gathered(batches: Iterator[dict[int, Array]], rows: int) -> Iterator[dict[int, Array]]:
    """The same rows, in batches of at least this many."""
    while True:
        held, count = [], 0
        for batch in batches:
            held.append(batch)
            if (count := count + len(next(iter(batch.values())))) >= rows:
                break
        if not count:
            return
        yield (
            held[0] if len(held) == 1 else {at: pa.concat_arrays([one[at] for one in held]) for at in held[0]}
        )


@dataclass
class _Reader:
    table: Table
    request: Request
    roles: Roles
    channels: list[int]
    stamps: _Stamps | None

    def settle_clock(self) -> float | None:
        """Decide the stamps' unit from the first rows, and return the rate that they show."""
        if self.stamps is None:
            return None
        times, column, settings = self._first_times(), self.stamps.column, self.request.settings
        if column.numeric:
            expected = settings.rate or self.table.rate or self.request.rate
            name = self.table.names[column.place]
            unit, note = (
                (settings.time_unit, None) if settings.time_unit else units.infer_unit(name, times, expected)
            )
            if note:
                self.request.remarks.note(note)
            self.stamps.unit, times = unit, units.in_seconds(times, unit)
        rate, steps = units.measure_rate(times), np.diff(times)
        if len(times) > 2 and np.mean(steps < 0) > 0.8:
            raise InputError("Its newest rows come first. Sort them from oldest to newest.")
        coarse = rate and np.mean(steps == 0) > 0.4 and steps[steps > 0].min() > _COARSEST
        if coarse or (rate is None and len(times) > 1000):
            raise InputError(
                f"{self.table.names[column.place]!r} seldom rises. If a spreadsheet has rounded the stamps, "
                "save them in full or add --time-column none. If the rows are of several sensors, add "
                "--sensor-column."
            )
        return rate and units.rounded_rate(rate, len(times))

    def _first_times(self) -> Float64:
        """The first stamps of the sensor that has most of them."""
        block = next(self.blocks(), None)
        if block is None or not len(block.times):
            return np.empty(0)
        codes = block.sensors.codes if block.sensors else np.zeros(len(block.times), np.int64)
        times: Float64 = block.times[codes == np.bincount(codes).argmax()]
        return times

    def blocks(self) -> Iterator[Block]:
        stamps, roles = self.stamps, self.roles
        clocks = [column for column in (stamps.column, stamps.date) if column] if stamps else []
        numbers = [*self.channels, *(column.place for column in clocks if column.numeric)]
        named = roles.label, roles.sensor, roles.marker
        texts = [place for place in (*named, *(column.place for column in clocks)) if place is not None]
        clock = Clock(stamps.unit if stamps else "s", Calendar(self.request.settings.date_order))
        count = 0
        batches = self.table.batches(numbers, [place for place in texts if place not in numbers])
        # Work is done a sensor at a time, so a file of many sensors needs long blocks.
        rows = min(_MOST_VALUES // len(numbers), _LEAST_ROWS if roles.sensor is None else _MOST_VALUES)
        for batch in _gathered(batches, rows):
            samples = arrow.matrix((batch[place] for place in self.channels), pa.float32())
            if stamps:
                times = clock.seconds(*(batch[column.place] for column in clocks))
            else:
                times = self.request.stamps(count, len(samples), self.table.rate)
            names = (None if place is None else arrow.names(batch[place]) for place in named)
            block = Block(samples, times, *names)
            yield self._with_times(block, batch[stamps.column.place], count) if stamps else block
            count += len(samples)

    def _with_times(self, block: Block, stamps: Array, count: int) -> Block:
        """Only the rows whose time could be read."""
        timeless = ~np.isfinite(block.times)
        if not timeless.any():
            return block
        if len(lost := np.flatnonzero(timeless & ~np.isnan(block.samples).all(axis=1))):
            example = f"data row {count + lost[0] + 1}: {str(stamps[int(lost[0])].as_py() or '')[:40]!r}"
            self.request.remarks.skip("with no readable time", example, len(lost))
        return block.take(~timeless)

    def describe(self) -> dict[str, object]:
        names, roles, stamps = self.table.names, self.roles, self.stamps
        places = {
            "time_column": stamps.column.place if stamps else None,
            "date_column": stamps.date.place if stamps and stamps.date else None,
            "label_column": roles.label,
            "sensor_column": roles.sensor,
            "marker_column": roles.marker,
        }
        details: dict[str, object] = {key: names[at] for key, at in places.items() if at is not None}
        if stamps:
            details["time_unit"] = stamps.unit if stamps.column.numeric else stamps.column.stamp
        unused = dict.fromkeys(roles.signals, "not asked for") | roles.ignored
        used = {*places.values(), *self.channels}
        ignored = {names[place]: why for place, why in sorted(unused.items()) if place not in used}
        return details | ({"ignored": ignored} if ignored else {})
