"""Live lines of text as samples: what a program prints, a serial port delivers or a broker passes on.

A line is one sample, in any of these forms:

    0.1,0.2,0.3            bare values, parted by commas, semicolons, tabs or spaces
    12.5,0.1,0.2,0.3,walk  the same below a header such as time,ax,ay,az,label
    ax:0.1 ay:0.2 az:0.3   names and values, with ":" or "="
    {"time": 12.5, "ax": 0.1, "ay": 0.2, "az": 0.3}    or a JSON list

A stream cannot be read ahead or again, so each line is judged as it comes, and a bad one costs only itself.
"""

import codecs
import io
import json
import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import groupby

import numpy as np
import pyarrow as pa

from stream.arrays import Float32, Float64
from stream.errors import InputError
from stream.recordings import arrow, headers, units
from stream.recordings.cells import Numbers, is_missing, listed, read_name
from stream.recordings.clock import Clock
from stream.recordings.dates import Calendar, kind_of_stamp
from stream.recordings.layout import DELIMITERS, is_comment, is_value, split
from stream.recordings.recording import Names, as_float32
from stream.recordings.roles import LABELS, TIMES
from stream.recordings.settings import RecordingSettings
from stream.recordings.text import read_clean

LONGEST_LINE = 2**20
_MANY_LINES = 64  # from here on, Arrow is faster than Python
_NAMED_COMPLAINTS = 10  # after these, only the 100th bad line is named, the 1,000th, and so on
_PAIR = re.compile(r"([^\W\d][^,;:=\t]{0,200}?) *[:=] *([^\s,;]+)")
_TIME_KEYS = (*TIMES, *(f"{name}{unit}" for name in ("time", "timestamp", "t") for unit in units.UNIT_WORDS))
_TIME_KEYS += ("ts", "millis", "micros", "seconds", "t")


@dataclass(slots=True)
class Lines:
    """Consecutive samples, either all with stamps or all without."""

    samples: Float32  # (n, channels), n >= 1
    times: Float64 | None
    labels: Names | None
    sensors: Names | None


@dataclass(frozen=True)
class _Places:
    """Where a line keeps each thing."""

    width: int
    channels: tuple[int, ...]
    time: int | None = None
    unit: str | None = None
    label: int | None = None
    sensor: int | None = None


@dataclass(slots=True)
class _Row:
    values: list[float]
    time: float | None
    names: dict[str, str | None] = field(default_factory=dict)  # its label and sensor, where it has them


class LineParser:
    """Takes bytes split anywhere. Bad lines are counted in `bad`, and named by `complaints()`."""

    def __init__(self, channels: Sequence[str], settings: RecordingSettings | None = None) -> None:
        self._settings = settings = settings or RecordingSettings()
        self._channels = tuple(settings.columns or channels)
        self._decoder = io.IncrementalNewlineDecoder(
            codecs.getincrementaldecoder(settings.encoding)(errors="replace"), translate=True
        )
        self._numbers, self._calendar = Numbers(settings.decimal_mark), Calendar(settings.date_order)
        self._find_places = lru_cache(maxsize=16)(self._places_of)
        self._header: tuple[str, _Places] | None = None  # with its delimiter
        self._unfit = ""  # why the last header was of no use
        self._partial, self._line = "", 0
        self._complaints: list[str] = []
        self.good = self.bad = 0

    def feed(self, data: bytes) -> list[Lines]:
        """The samples of every line that these bytes complete."""
        return self._take(self._decoder.decode(data))

    def finish(self) -> list[Lines]:
        """The last line, if nothing ended it. The parser can go on, as it does for each MQTT message."""
        text = self._decoder.decode(b"", final=True)
        return self._take(text or "\n") if text or self._partial else []

    def _take(self, text: str) -> list[Lines]:
        whole, ended, rest = (self._partial + text).rpartition("\n")
        self._partial = rest[: LONGEST_LINE + 1]
        parts = self._read(whole.split("\n")) if ended else []
        self.good += sum(len(part.samples) for part in parts)
        return parts

    def complaints(self) -> list[str]:
        """What was wrong with the lines since the last call."""
        complaints, self._complaints = self._complaints, []
        return complaints

    def _read(self, lines: list[str]) -> list[Lines]:
        if len(lines) >= _MANY_LINES:
            if part := self._read_clean(lines):
                self._line += len(lines)
                return [part]
            step = len(lines) // 8
            return [part for at in range(0, len(lines), step) for part in self._read(lines[at : at + step])]
        rows = []
        for line in lines:
            self._line += 1
            try:
                rows.append(self._row(line.strip(" \0")))
            except InputError as error:
                self.bad += 1
                if self.bad <= _NAMED_COMPLAINTS or math.log10(self.bad).is_integer():
                    total = f" That makes {self.bad:,} bad lines." if self.bad >= _NAMED_COMPLAINTS else ""
                    self._complaints.append(f"Skipped line {self._line}, {line[:60]!r}: {error}{total}")
        alike = groupby(filter(None, rows), lambda row: (row.time is None, *row.names))
        return [_join(list(group)) for _, group in alike]

    def _read_clean(self, lines: list[str]) -> Lines | None:
        """Many lines of one shape, at Arrow's speed."""
        try:
            delimiter, cells, places = self._cells(lines[0])
            stamp = None if places.time is None else kind_of_stamp(cells[places.time])
            numbers = [*places.channels, *([] if stamp or places.time is None else [places.time])]
            texts = {places.time, places.label, places.sensor}.difference(numbers)
            data, chosen = "\n".join(lines).encode(), [place for place in texts if place is not None]
            columns = read_clean(data, delimiter, self._numbers.decimal, len(cells), numbers, chosen)
            if not columns or stamp == "clock":
                return None
            times = None
            if places.time is not None:
                unit = "s" if stamp else self._unit(places, arrow.floats(columns[places.time])[0])
                times = Clock(unit, self._calendar).seconds(columns[places.time])
                if not np.isfinite(times).all():
                    return None
            named = [None if at is None else arrow.names(columns[at]) for at in (places.label, places.sensor)]
        except InputError:
            return None
        return Lines(arrow.matrix((columns[place] for place in places.channels), pa.float32()), times, *named)

    def _row(self, line: str) -> _Row | None:
        if len(line) > LONGEST_LINE:
            raise InputError(f"It has over {LONGEST_LINE:,} characters. Send one sample a line.")
        if not line.strip(DELIMITERS) or self._is_header(line) or is_comment(line):
            return None
        if line.startswith(("{", "[")):
            names, cells = _json_cells(line)
            places = self._named_places(names) if names else self._bare_places(cells)
            numbers = Numbers(".")
        elif not line[0].isdigit() and self._are_pairs(pairs := _PAIR.findall(line)):
            names, cells = tuple(name for name, _ in pairs), [value for _, value in pairs]
            places, numbers = self._named_places(names), self._numbers
        else:
            (_, cells, places), numbers = self._cells(line), self._numbers
        numbers.learn(cells[place] for place in places.channels)
        values = [numbers.read(cells[place]) for place in places.channels]
        if None in values:
            raise InputError(f"{cells[places.channels[values.index(None)]][:40]!r} is not a number.")
        row = _Row([value for value in values if value is not None], None)
        if places.time is not None:
            row.time = self._seconds(cells[places.time], places, numbers)
        for role, place in (("label", places.label), ("sensor", places.sensor)):
            if place is not None:
                row.names[role] = read_name(cells[place])
        return row

    def _are_pairs(self, pairs: list[tuple[str, str]]) -> bool:
        """Too few for a sample still count if they name a channel, so that the complaint is apt."""
        return len(pairs) >= len(self._channels) or any(name.strip() in self._channels for name, _ in pairs)

    def _named_places(self, names: tuple[str, ...]) -> _Places:
        if len(names) < len(self._channels):
            raise InputError(
                f"It names only {listed(names)}, of the channels {listed(self._channels)}. "
                "Send them all in each line, or list this source's own with --channels."
            )
        return self._find_places(names)

    def _is_header(self, line: str) -> bool:
        if not re.search(r"[^\W\d]", line) or line.startswith(("{", "[")):
            return False
        for delimiter in self._settings.separator or DELIMITERS:
            names = split(line.lstrip("#% "), delimiter)
            if len(names) < len(self._channels) or any(map(is_value, names)) or re.search("[:=]", line):
                continue
            try:
                self._header = delimiter, self._find_places(tuple(names))
            except InputError as error:
                # Words above the first sample, parted as cells are, can only be meant as its header.
                meant = delimiter != " " and sum(not is_missing(name) for name in names) > 1
                if meant and not (is_comment(line) or self.good or self._header):
                    self._unfit = f"The header above does not fit. {error}"
                continue
            self._unfit = ""
            return True
        return False

    def _cells(self, line: str) -> tuple[str, list[str], _Places]:
        """The delimiter, cells and places of a line of values."""
        if self._unfit:
            raise InputError(self._unfit)
        if self._header is None:
            marks = (mark for mark in DELIMITERS if mark in line.strip())
            delimiter = self._settings.separator or next(marks, ",")
            cells = split(line.strip(" ").removesuffix(delimiter), delimiter)
            return delimiter, cells, self._bare_places(cells)
        delimiter, places = self._header
        cells = split(line, delimiter)
        if len(cells) <= max(places.channels) or "".join(cells[places.width :]).strip():
            raise InputError(f"It has {len(cells)} cells, but the header has {places.width}.")
        return delimiter, cells + [""] * (places.width - len(cells)), places

    def _bare_places(self, cells: list[str]) -> _Places:
        """With no names, only a cell that cannot be a channel's value is taken for a time or a label."""
        settings, spare = self._settings, len(cells) - len(self._channels)
        if settings.columns and all(name.isdecimal() for name in settings.columns):
            return self._find_places(tuple(headers.unnamed(len(cells))))
        time, label = (
            int(name) - 1 if name and name.isdecimal() and 0 < int(name) <= len(cells) else None
            for name in (settings.time_column, settings.label_column)
        )
        if spare > 0 and not settings.time_column:
            time = (
                0 if kind_of_stamp(cells[0]) or units.epoch_unit(self._numbers.read(cells[0]) or 0) else None
            )
        if spare > (time is not None) and not settings.label_column and cells[-1].strip()[:1].isalpha():
            label = None if is_missing(cells[-1]) else len(cells) - 1
        channels = tuple(place for place in range(len(cells)) if place not in (time, label))
        if len(channels) != len(self._channels):
            raise InputError(
                f"It has {len(channels)} values for the {len(self._channels)} channels "
                f"{listed(self._channels)}. If one is a time, send a header line or add --time-column 1."
            )
        return _Places(len(cells), channels, time, label=label)

    def _places_of(self, written: tuple[str, ...]) -> _Places:
        settings, header = self._settings, headers.Header(headers.distinct(written))
        channels = tuple(header.require(name, "--columns") for name in self._channels)

        def find(role: str, given: str | None, keys: Sequence[str]) -> int | None:
            if given:
                return header.given(role, given, settings)
            return next((at for key in keys if (at := header.first(key)) not in (None, *channels)), None)

        time = find("time", settings.time_column, _TIME_KEYS)
        unit = None if time is None else units.named_unit(written[time])
        label = find("label", settings.label_column, LABELS)
        sensor = find("sensor", settings.sensor_column, ["sensor"])
        return _Places(len(written), channels, time, unit, label, sensor)

    def _unit(self, places: _Places, stamp: float) -> str:
        return self._settings.time_unit or places.unit or units.epoch_unit(stamp) or "s"

    def _seconds(self, cell: str, places: _Places, numbers: Numbers) -> float:
        stamp = None if kind_of_stamp(cell) else numbers.read(cell)
        seconds = (
            self._calendar.seconds(cell)
            if stamp is None
            else units.in_seconds(stamp, self._unit(places, stamp))
        )
        if not math.isfinite(seconds):
            raise InputError(f"{cell[:40]!r} is no time. Send seconds or a date-time.")
        return seconds


def _json_cells(line: str) -> tuple[tuple[str, ...], list[str]]:
    try:
        value = json.loads(line, parse_float=str, parse_int=str, parse_constant=str)
    except (ValueError, RecursionError):
        raise InputError("It is not valid JSON.") from None
    fields = {} if isinstance(value, list) else value
    # Devices often wrap their readings in one more object.
    fields = {
        name: item for inner in fields.values() if isinstance(inner, dict) for name, item in inner.items()
    } | fields
    items = fields.values() if fields else value
    return tuple(fields), [str(int(item)) if isinstance(item, bool) else str(item or "") for item in items]


def _join(rows: list[_Row]) -> Lines:
    times = None if rows[0].time is None else np.array([row.time for row in rows], np.float64)
    named = (
        Names.of([row.names[role] for row in rows]) if role in rows[0].names else None
        for role in ("label", "sensor")
    )
    return Lines(as_float32(np.array([row.values for row in rows])), times, *named)
