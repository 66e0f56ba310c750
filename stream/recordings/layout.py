"""The shape of a text table, from its first lines: the delimiter, and where the data starts.

The rows furthest down show which columns hold values. The data starts at the first line that has values
there and no words. What lies above is the preamble.
"""

import csv
import re
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import islice

from stream.errors import InputError
from stream.recordings.cells import MISSING, is_missing, is_number, is_word
from stream.recordings.dates import kind_of_stamp

DELIMITERS = "\t;|, "  # on a tie the earlier wins, as commas and spaces also occur inside cells
_COMMENT_MARKS = ("#", "%", "//")
_SHEET_ERRORS = tuple(text for text in MISSING if text.startswith("#"))
_SEARCHED_LINES = 2000
_PROBED_LINES = 20
_SETTINGS_ROWS = 8

# Habits of particular programs, and the plain spelling of each.
_HABITS: dict[re.Pattern[str], str | Callable[[re.Match[str]], str]] = {
    re.compile(r"(?m)^([\d:.]+) -> (?=[^,\t\n]*+([,\t]))"): r"\1\2",  # stamps of Arduino's serial monitor
    re.compile(r"(?m)^([\d:.]+) -> "): r"\1 ",
    re.compile(r"(?m)(?:^|(?<=,))'([^',\n]*)'(?=,|$)"): r"\1",  # PhysioNet's quotes
    re.compile(r"(?m)^((?:[^;,\n]*+,){2}[^;\n]*+);$"): r"\1",  # rows that end as statements do
    re.compile(r"(?<![\d:])\d\d?:\d\d[.]\d"): lambda found: f"0:{found[0]:0>7}",  # no hours
    re.compile(r"\b\d+ days (?=\d\d:)"): "",  # pandas' durations
}


@dataclass(frozen=True)
class Layout:
    delimiter: str  # a space stands for any run of white space
    start: int  # the number of lines above the data
    rows: list[list[str]]  # the first rows of data


class Habits:
    """Undoes the habits that the start of a file shows."""

    def __init__(self, start: str) -> None:
        self._found = [habit for habit in _HABITS if habit.search(start, 0, 4096)]

    def undo(self, text: str) -> str:
        for habit in self._found:
            text = habit.sub(_HABITS[habit], text)
        return text


def split(line: str, delimiter: str) -> list[str]:
    if '"' not in line:
        return line.split(None if delimiter == " " else delimiter)
    line = " ".join(line.split()) if delimiter == " " else line
    try:
        return next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
    except csv.Error:
        return [line]


def logical_lines(text: str, first: int) -> Iterator[tuple[int, str]]:
    """Each line with its number. A quoted cell may hold one line break; more would be a stray quote."""
    for line in re.findall(r'(?m)^[^"\n]*"[^"\n]*\n[^"\n]*"[^"\n]*$\n?|^.*\n?', text):
        yield first, line
        first += line.count("\n")


def is_value(cell: str) -> bool:
    return is_number(cell) or kind_of_stamp(cell) is not None


def is_comment(line: str) -> bool:
    return line.lstrip().startswith(_COMMENT_MARKS) and not line.lower().startswith(_SHEET_ERRORS)


def find_layout(lines: list[str], count: int, delimiter: str | None, below: int | None) -> Layout:
    """With up to `count` rows. `below` is the number of the header's line, where the user gives it."""
    written = [
        (place, line)
        for place, line in islice(enumerate(lines), below or 0, (below or 0) + _SEARCHED_LINES)
        if line.strip(f'"{DELIMITERS}') and not is_comment(line)
    ]
    probe = list(islice((line for _, line in reversed(written) if re.search(r"\d", line)), _PROBED_LINES))
    if not probe:
        raise InputError("It holds no rows of numbers." if any(lines) else "It is empty.")
    delimiter = delimiter or _find_delimiter(probe, written[0][1])
    shape = _Shape([split(line, delimiter) for line in probe])
    rows = ((place, split(line, delimiter)) for place, line in written)
    data = list(islice((row for row in rows if shape.fits(row[1])), _SETTINGS_ROWS + 1))
    # Only the first rows need a close look. Among the rest, a stray line is outvoted.
    data += islice((row for row in rows if len(row[1]) == shape.width), count - len(data))
    if not data:
        raise InputError("It holds no rows of numbers. If it does, name what parts them with --delimiter.")
    start = data[0][0]
    if below is None:
        # A block of settings may look like a few rows. The real header then comes after it.
        for place in range(start + 1, data[: _SETTINGS_ROWS + 1][-1][0]):
            line = lines[place]
            if shape.names(split(line, delimiter)) and line not in lines[:place] and not is_comment(line):
                start = place + 1
    kept = [row for row in data if row[0] >= start]
    return Layout(delimiter, kept[0][0], [cells for _, cells in kept])


class _Shape:
    """How many cells a table's rows have, and which of them hold values."""

    def __init__(self, rows: list[list[str]]) -> None:
        rows = [cells for cells in rows if any(map(is_value, cells))]
        widths = Counter(map(len, rows))
        self.width = max(widths, key=lambda width: (widths[width], width), default=0)
        columns = zip(*(cells for cells in rows if len(cells) == self.width), strict=True)
        tallies = [(sum(map(is_value, cells)), sum(map(_is_name, cells))) for cells in columns]
        self._places = [place for place, (values, words) in enumerate(tallies) if values > 4 * words]

    def fits(self, cells: list[str]) -> bool:
        """Whether a row is data, though some of its values may be missing or damaged."""
        if not self._places or len(cells) <= self._places[-1]:
            return False
        cells = [cells[place] for place in self._places]
        valued = any(is_value(cell) or cell.strip().lower() == "nan" for cell in cells)
        return valued and not any(map(_is_name, cells))

    def names(self, cells: list[str]) -> bool:
        return len(cells) >= self.width > 1 and all(_is_name(cells[place]) for place in self._places)


def _is_name(cell: str) -> bool:
    return is_word(cell) and not is_missing(cell) and not is_value(cell)


def _find_delimiter(probe: list[str], first: str) -> str:
    def merit(delimiter: str) -> tuple[bool, float]:
        rows = [split(line, delimiter) for line in probe]
        width, agreeing = Counter(map(len, rows)).most_common(1)[0]
        values = sum(is_value(cell) for cells in rows[:5] for cell in cells[:40])
        parts = width > 1 and agreeing >= len(rows) / 3 and values > 0
        # A comma inside a cell is a decimal mark, so "1,5 2,5" parts at the space. "1, 2" does not.
        if delimiter == "," and any(re.search(r"\d,\d+ +-?\d+,\d+(?: |$)", line) for line in probe):
            return False, values
        return parts, 0 if parts else values

    best = max(DELIMITERS, key=merit)
    if not merit(best)[0]:
        return "\t" if any("," in line for line in probe) else ","
    # One name above rows such as "1,5" is one column with a decimal comma.
    lone = best == "," and re.fullmatch(r"[^\W\d][^\s,]*(?: [(\[].*)?", first.strip())
    if lone and all(re.fullmatch(r"-?\d+(?:,\d+)?", line.strip()) for line in probe if line != first):
        return ";"
    return best
