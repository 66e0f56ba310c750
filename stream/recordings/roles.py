"""What each column of a table is for: time, label, sensor, marker, bookkeeping or signal.

A name alone decides only where it cannot mean a signal. "T" may be a temperature and "count" a
measurement, so those must also behave like a clock or a counter.
"""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pyarrow as pa

from stream.arrays import Float64
from stream.recordings import arrow, headers, units
from stream.recordings.arrow import Array
from stream.recordings.dates import kind_of_stamp
from stream.recordings.recording import Request


def _set(words: str) -> tuple[str, ...]:
    return tuple(words.split())


TIMES = _set("time timestamp datetime timestamps date zeit zeitstempel tiempo 时间 時間 время")
_TIME_WORDS = (*TIMES, *units.UNIT_WORDS, *_set("t ts times stamp epoch unix utc elapsed clock uptime temps"))
_INDEX = _set("index idx sampleindex samplenumber sampleno rownumber rowid unnamed0 indexlevel0")
_INDEX_WORDS = _set("index idx i n no nr num number id row sample samples seq sequence count counter cnt")
_INDEX_WORDS += _set("packet frame record tick ticks step")
LABELS = _set("label labels class classname classlabel activity activityid activitylabel gesture annotation")
_MAYBE_LABELS = _set("target category anomaly fault condition state status")
_SENSORS = _set("sensor sensorid sensorname device deviceid devicename node nodeid machine machineid mac id")
_MARKERS = _set("marker markers markerchannel event events trigger stim stimulus")
_IDENTIFIERS = _set("subject subjectid user userid participant session trial changepoint notused unused")


@dataclass
class Column:
    place: int
    written: str  # its name in the file, which may be blank
    head: Array

    @cached_property
    def key(self) -> str:
        return headers.key(self.written)

    @cached_property
    def numeric(self) -> bool:
        kind = self.head.type
        tests = pa.types.is_floating, pa.types.is_integer, pa.types.is_decimal, pa.types.is_boolean
        return any(test(kind) for test in tests)

    @cached_property
    def values(self) -> Float64:
        values = arrow.floats(self.head) if self.numeric else np.empty(0)
        return values[np.isfinite(values)]

    @cached_property
    def stamp(self) -> str | None:
        """Whether it holds a "date", a "clock" time or a "date-time"."""
        kind = self.head.type
        if pa.types.is_temporal(kind):
            return "date" if pa.types.is_date(kind) else "clock" if pa.types.is_time(kind) else "date-time"
        cells = [cell for cell in self.head.to_pylist() if cell] if arrow.is_text(self.head) else []
        kinds = [kind_of_stamp(cell) for cell in cells[:: len(cells) // 20 + 1]]
        return max(set(kinds), key=kinds.count, default=None)

    @cached_property
    def since_1970(self) -> bool:
        return bool(len(self.values) and units.epoch_unit(float(np.median(self.values))))

    @property
    def whole(self) -> bool:
        return bool((self.values == np.round(self.values)).all())

    @property
    def categorical(self) -> bool:
        if not self.numeric:
            return arrow.is_text(self.head) and not self.stamp
        return self.whole and len(np.unique(self.values)) <= max(len(self.values) // 8, 4)

    def share_of_steps(self, least: float, most: float) -> float:
        steps = np.diff(self.values)
        return float(np.mean((steps >= least) & (steps <= most))) if len(steps) else 0.0

    @property
    def rises(self) -> bool:
        return self.share_of_steps(0, np.inf) > 0.9 and self.values[-1] > self.values[0]

    @property
    def counts(self) -> bool:
        return self.share_of_steps(1, 1) > 0.9 and self.whole

    @property
    def ticks(self) -> bool:
        """Whether it rises as steadily as only a clock or a counter does."""
        if len(self.values) < 8 or self.share_of_steps(0, np.inf) < 0.98:
            return False
        step = float(np.median(np.diff(self.values)))
        return step > 0 and self.share_of_steps(0.5 * step, 1.6 * step) > 0.9

    @property
    def tells_time(self) -> bool:
        if self.stamp or self.key in TIMES:
            return bool(self.stamp or len(self.values) or not self.numeric)
        if not self.rises:
            return False
        words = headers.words(self.written)
        hinted = any(word in _TIME_WORDS for word in words) or self.key.endswith(
            ("time", "timestamp", "xvalue")
        )
        hinted = hinted or headers.unit(self.written) in units.UNIT_WORDS
        # Only a time-like name or a place at the front can outweigh a name that says something else.
        return hinted or (self.since_1970 and (not words or self.place == 0))

    @property
    def is_index(self) -> bool:
        if self.key in _INDEX:
            return self.whole and (self.rises or self.share_of_steps(1, 1) > 0.5 or len(self.values) < 2)
        words = headers.words(self.written)
        return self.counts and (words[-1] in _INDEX_WORDS if words else self.place == 0)


@dataclass
class Roles:
    times: list[Column] = field(default_factory=list)  # the candidates
    label: int | None = None
    sensor: int | None = None
    marker: int | None = None
    signals: list[int] = field(default_factory=list)
    ignored: dict[int, str] = field(default_factory=dict)  # with the reason


def assign_roles(columns: list[Column], header: headers.Header, request: Request) -> Roles:
    settings, roles = request.settings, Roles()
    if settings.columns:
        taken = {header.require(name, "--columns") for name in settings.columns}
    elif any(column.written for column in columns):
        taken = {place for name in request.channels or () if (place := header.find(name)) is not None}
    else:
        taken = set()
    channels = set(taken)
    given = {
        role: header.given(role, name, settings)
        for role in ("time", "label", "sensor", "marker")
        if (name := getattr(settings, f"{role}_column"))
    }
    taken.update(place for place in given.values() if place is not None)
    free = [column for column in columns if column.place not in taken]

    def named(keys: tuple[str, ...], categorical: bool = True) -> list[Column]:
        found = [column for column in free if column.key in keys and (column.categorical or not categorical)]
        return sorted(found, key=lambda column: keys.index(column.key))

    clocks = [column for column in free if column.tells_time]
    first = columns[0]
    if not clocks and not given.get("time") and first in free and not first.written and len(free) > 1:
        clocks = [first] if first.ticks and not first.counts else []
    labels = named(LABELS, categorical=False) + named(_MAYBE_LABELS)
    if not any(column.written for column in columns):
        labels = [column for column in free if column.categorical and not column.numeric][-1:]
    sensors = [column for column in named(_SENSORS, categorical=False) if _names_sensors(column, free)]
    markers = named(_MARKERS)
    place = given.get("time")
    roles.times = clocks if "time" not in given else [] if place is None else [columns[place]]
    roles.label, roles.sensor, roles.marker = (
        given.get(role, found[0].place if found else None)
        for role, found in (("label", labels), ("sensor", sensors), ("marker", markers))
    )
    if roles.label is not None and columns[roles.label].key in _MAYBE_LABELS and "label" not in given:
        request.remarks.note(f"Took labels from {header.names[roles.label]!r}; --label-column changes that.")
    reasons = {column.place: "identifier" for column in named(_IDENTIFIERS + _SENSORS)}
    for reason, found in (("marker", markers), ("sensor", sensors), ("label", labels), ("time", clocks)):
        reasons.update({column.place: reason for column in found})
    for column in free:
        if why := reasons.get(column.place) or _why_no_signal(column):
            roles.ignored[column.place] = why
        else:
            channels.add(column.place)
    roles.signals = sorted(channels)
    return roles


def _names_sensors(column: Column, others: list[Column]) -> bool:
    """A column called "sensor" may also hold a sensor's readings, and a "device" may be a mere remark."""
    if column.key != "sensor":
        count = len(arrow.coded(column.head)[0]) - 1
        return column.whole and 1 < count <= len(column.head) / (4 if column.key == "id" else 1)
    alone = not any(other.numeric and not other.tells_time for other in others if other is not column)
    return not column.numeric or (column.whole and not alone)


def _why_no_signal(column: Column) -> str | None:
    if not column.numeric:
        return "text"
    if not len(column.values):
        return "empty"
    return "index" if column.is_index else None
