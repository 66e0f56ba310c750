"""A file of labelled intervals: start, end or duration, and label."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from stream.errors import InputError
from stream.recordings import headers, units
from stream.recordings.cells import Numbers, is_missing, read_name
from stream.recordings.dates import DAY, Calendar, kind_of_stamp
from stream.recordings.layout import DELIMITERS, Habits, is_comment, is_value, logical_lines, split
from stream.recordings.recording import open_text, stem
from stream.recordings.roles import LABELS
from stream.recordings.settings import RecordingSettings

_COLUMNS = {
    "start": ("start", "begin", "onset", "from"),
    "end": ("end", "stop", "offset", "to", "finish"),
    "duration": ("duration",),
    "label": (*LABELS, "trialtype", "description", "state", "event", "name"),
    "sensor": ("sensor",),
    "file": ("file", "filename", "recording"),
}


@dataclass(frozen=True)
class Interval:
    start: float
    end: float | None  # None runs until the next label
    label: str | None
    sensor: str | None = None


def read_intervals(
    source: Path, settings: RecordingSettings, recording: Path, first: float, rate: float | None
) -> list[Interval]:
    """The intervals for a recording whose first sample is at the time `first`."""
    names, rows = _read_rows(source, settings.encoding)
    numbers = Numbers(settings.decimal_mark)
    numbers.learn(cell for _, row in rows for cell in row.values())
    calendar = Calendar(settings.date_order)
    calendar.learn([cell.split()[0] for _, row in rows for cell in row.values() if cell.strip()])
    dated = units.epoch_unit(first) is not None
    starts = (numbers.read(row["start"]) or 0.0 for _, row in rows)
    sheet_days = (
        dated and all(abs(units.in_seconds(day, "days") - first) < 30 * DAY for day in starts) and "days"
    )

    def seconds(line: int, row: dict[str, str], role: str) -> float | None:
        cell = row.get(role, "")
        # A spreadsheet's #REF! is a lost time, and must not let the label run on to the next.
        if is_missing(cell) and role != "start" and "#" not in cell:
            return None
        kind, number = kind_of_stamp(cell), numbers.read(cell)
        value = calendar.seconds(cell) if number is None else number
        if not np.isfinite(value):
            raise InputError(f"Line {line}: {cell[:40]!r} is no time. Write seconds or a date-time.")
        if kind == "clock" and cell.count(":") == 1 and first < 3600:
            raise InputError(f"Line {line}: {cell!r} may start with hours or minutes. Write it as 0:01:30.")
        if kind:
            return value + (first // DAY * DAY if kind == "clock" and role != "duration" else 0)
        if {"sample", "samples", "index"} & {*headers.words(names[role]), headers.unit(names[role])}:
            if rate is None:
                raise InputError(f"{names[role]!r} counts samples at an unknown rate. Add --rate.")
            return value / rate + (0 if role == "duration" else first)
        unit = (
            units.named_unit(names[role])
            or units.epoch_unit(value)
            or sheet_days
            or settings.time_unit
            or "s"
        )
        value = units.in_seconds(value, unit)
        # Small numbers beside a recording of dates count from its first sample.
        return value + (first if dated and role != "duration" and value < first / 2 else 0)

    intervals = []
    for line, row in rows:
        if row.get("file", "").strip() and stem(Path(row["file"].strip())) != stem(recording):
            continue
        start, end, duration = (seconds(line, row, role) for role in ("start", "end", "duration"))
        assert start is not None
        end = start + duration if end is None and duration is not None else end
        if kind_of_stamp(row["start"]) == "clock":  # which starts again at midnight
            end = end and end + DAY * (end < start - DAY / 2)
            if (end or start) < first - DAY / 2:
                start, end = start + DAY, end and end + DAY
        if end is not None and end < start:
            raise InputError(f"Line {line} ends before it starts. Mend its times.")
        intervals.append(Interval(start, end, read_name(row["label"]), read_name(row.get("sensor"))))
    return intervals


def _read_rows(source: Path, encoding: str) -> tuple[dict[str, str], list[tuple[int, dict[str, str]]]]:
    """The column name for each role, and each row's line number and cells by role."""
    with open_text(source, encoding) as file:
        text = file.read()
    lines = [
        (n, line) for n, line in logical_lines(Habits(text).undo(text), 1) if line.strip(f' "\n{DELIMITERS}')
    ]
    delimiter, names, places, below = _find_header(lines)
    rows, header = [], lines[below - 1][1] if below else None
    for number, line in lines[below:]:
        cells = split(line.removesuffix("\n"), delimiter)
        label = "".join(cells[places["label"] :][:1]).strip()
        if is_comment(line) or (not any(map(is_value, cells)) and (is_missing(label) or line == header)):
            continue
        if delimiter == " " and places["label"] == len(names) - 1:
            cells[len(names) - 1 :] = [" ".join(cells[len(names) - 1 :])]
        if "".join(cells[len(names) :]).strip():
            raise InputError(
                f"Line {number} has {len(cells)} cells, not {len(names)}. Quote text with commas."
            )
        cells += [""] * len(names)
        rows.append((number, {role: cells[place] for role, place in places.items()}))
    if not rows:
        raise InputError("It holds no intervals. Add rows of start, end and label.")
    return {role: names[place] for role, place in places.items()}, rows


def _find_header(lines: list[tuple[int, str]]) -> tuple[str, list[str], dict[str, int], int]:
    """The delimiter, the column names, each role's place, and how many lines end with the header."""
    for count, (_, line) in enumerate(lines[:100], 1):
        for delimiter in DELIMITERS:
            names = split(line.strip("#\n "), delimiter)
            spellings = [(headers.key(name), *headers.words(name)) for name in names]
            places: dict[str, int] = {}
            for role, words in _COLUMNS.items():
                found = (k for word in words for k, spelt in enumerate(spellings) if word in spelt)
                if (place := next((k for k in found if k not in places.values()), None)) is not None:
                    places[role] = place
            if {"start", "label"} <= places.keys():
                return delimiter, names, places, count
    # Audacity and its kin write no header.
    first = next((line for _, line in lines if not is_comment(line)), "")
    for delimiter in DELIMITERS:
        cells = split(first.strip(), delimiter)
        if (len(cells) == 3 or (delimiter == " " and len(cells) > 3)) and all(map(is_value, cells[:2])):
            return delimiter, ["start", "end", "label"], {"start": 0, "end": 1, "label": 2}, 0
    raise InputError("It has no columns called start and label. Give it the header start,end,label.")
