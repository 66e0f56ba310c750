"""What the lines above a text table say: the columns' names and units, and perhaps the rate."""

import re
from collections import Counter
from dataclasses import dataclass
from itertools import takewhile, zip_longest

from stream.errors import InputError
from stream.recordings import headers
from stream.recordings.cells import is_missing
from stream.recordings.dates import kind_of_stamp
from stream.recordings.layout import Layout, is_comment, is_value, split
from stream.recordings.roles import LABELS, TIMES

_HEADER_LINES = 4  # names, units and more such lines
_OPTIONAL = (*LABELS, "comment", "comments", "note", "notes", "event", "marker")  # rows may end before these
_UNIT = re.compile(
    r"[\[(].*[\])]|.*[/°%²].*|[mkμµun]?(?:s|g|v|a|m|n|t|w|pa|hz|bar)|[cfk]|sec|deg ?[cf]?|dps|rad|rpm"
    r"|(?:count|volt|second|no_unit)s?|hh:mm.*|-*",
    re.IGNORECASE,
)
_STATED_RATE = re.compile(
    r"(?:(?:sampl\w*|update|measurement|data)[ _]?(?:rate|freq\w*)|\bfs|^\W*rate|ActiGraph.* at)"
    r"\W*(?:(k?hz)\W*)?(\d+(?:[.]\d+)?)(?![\d,]\d)\s*(k?hz)?",
    re.IGNORECASE,
)
# Empatica's files open with a row of start times and a row of rates.
_START_THEN_RATE = re.compile(r"(\d{10}\.0+)(?:, ?\1)*\n(([1-9]\d{0,3})\.0+)(?:, ?\2)*")


@dataclass(frozen=True)
class Preamble:
    names: list[str]  # blank where the file gives none
    lines: int  # that it takes up
    rate: float | None = None


def read_preamble(lines: list[str], layout: Layout, header_line: int | None) -> Preamble:
    rows, above = layout.rows, lines[: layout.start]
    width = Counter(map(len, rows)).most_common(1)[0][0]
    rate = next(filter(None, map(_stated_rate, above)), None)
    if header_line:
        if (names := _fit(lines[header_line - 1], layout, width)) is None:
            raise InputError(f"Line {header_line} does not name {width} columns. Mend --header-line.")
        return Preamble(names, header_line, rate)
    if header_line is None:
        if found := _START_THEN_RATE.fullmatch("\n".join(lines[:2])):
            return Preamble([""] * width, 2, float(found[3]))
        if header := _find_header(above, layout, width):
            return Preamble(*header, rate)
        if _numbers_columns(rows):
            return Preamble(rows[0], layout.start + 1, rate)
        _check_no_header(above, layout.delimiter, width)
    return Preamble([""] * width, layout.start, rate)


def _find_header(above: list[str], layout: Layout, width: int) -> tuple[list[str], int] | None:
    """The names, with any units, and the number of the last line that belongs to them."""
    written = [(number, line) for number, line in enumerate(above, 1) if re.search(r"\w", line)]
    fitting = [
        (number, names)
        for number, line in written[-_HEADER_LINES:]
        # Any sentence of the right length would fit a table parted by spaces.
        if not (is_comment(line) and (number != written[-1][0] or re.search("[:=]", line)))
        if (names := _fit(line, layout, width))
    ]
    if not fitting:
        return None

    def merit(at: int) -> tuple[object, ...]:
        names = fitting[at][1]
        timed = any(headers.key(name) in TIMES for name in names[:2]) and not any(map(is_value, names))
        return not _are_units(names), timed, not any(map(is_value, names)), len(set(names) - {""}), at

    best = max(range(len(fitting)), key=merit)
    names, below = fitting[best][1], [cells for _, cells in fitting[best + 1 :]]
    if below and _are_units(below[0]):
        pairs = zip_longest(names, map(_bare_unit, below[0][: len(names)]))
        names = [f"{name} ({unit})" if name and unit else name for name, unit in pairs]
    # A line with values further down is data, and is counted if it cannot be read.
    last = max([fitting[best][0], *(number for number, cells in fitting if not any(map(is_value, cells)))])
    rules = takewhile(lambda line: not re.search(r"\w", line), above[last:])
    return names, last + len(list(rules))


def _are_units(cells: list[str]) -> bool:
    cells = [cell for cell in cells if cell]
    return 2 * sum(bool(_UNIT.fullmatch(cell)) for cell in cells) >= len(cells)


def _bare_unit(cell: str) -> str:
    return (cell[1:-1] if cell.startswith(("(", "[")) else cell.strip("-")) if _UNIT.fullmatch(cell) else ""


def _fit(line: str, layout: Layout, width: int) -> list[str] | None:
    """The names on a line, if they fit the rows."""
    delimiter, rows = layout.delimiter, layout.rows
    line = line.strip(" ").lstrip("#%/;".replace(delimiter, "")).lstrip(" ")
    names = split(line, delimiter)
    if delimiter == " ":
        names = split(re.sub(r"\s+(?=[(\[])", "", line), " ")
        if len(names) != width:
            names = re.split(r"\s{2,}|\t|\s*,\s*", line) if re.search(r"\s\s|\t|,", line) else names
        kinds = [kind_of_stamp(cell) for cell in rows[0]]
        if len(names) == width - 1 and "date" in kinds and "clock" in kinds:
            names.insert(kinds.index("date"), "date")
    names = [name.strip() for name in names]
    if len(names) > 1 and kind_of_stamp(names[0]) == "clock" and not any(map(is_value, names[1:])):
        names[0] = "time"  # a terminal stamps the header as it does every line
    if is_value(next((name for name in names if not is_missing(name)), "0")):
        return None
    filled = next(at for at in range(width, 0, -1) if any("".join(row[at - 1 : at]).strip() for row in rows))
    if len(names) == width - 1 and filled == width and [cells[0] for cells in rows[:2]] == ["1", "2"]:
        names.insert(0, "index")  # R leaves its row numbers unnamed
    if len(names) < filled or sum(map(bool, names)) * 2 < filled:
        return None
    if any(headers.key(name) not in _OPTIONAL for name in names[width:] if name):
        return None
    return names + [""] * (width - len(names))


def _numbers_columns(rows: list[list[str]]) -> bool:
    """Whether the first row is the header of a data frame with numbered columns, such as ",0,1,2"."""
    numbers = [cell.strip() for cell in rows[0][not rows[0][0] :]]
    if len(rows) < 2 or len(numbers) < 2 or numbers != [str(n) for n in range(len(numbers))]:
        return False
    return all(re.search(r"[.,]", cells[-1]) for cells in rows[1:])


def _check_no_header(above: list[str], delimiter: str, width: int) -> None:
    """Names just above the rows are meant as their header, so a misfit shows that the rows are misread."""
    cells = split(above[-1], delimiter) if above and delimiter != " " and not is_comment(above[-1]) else []
    if (count := sum(bool(cell.strip()) for cell in cells)) > 1 and not any(map(is_value, cells)):
        raise InputError(
            f"Line {len(above)} names {count} columns, but the rows below have {width}. "
            "If decimal commas split the numbers, save the file with semicolons between cells. "
            "If that line is no header, add --header-line 0."
        )


def _stated_rate(line: str) -> float | None:
    found = _STATED_RATE.search(line)
    return found and float(found[2]) * (1000 if (found[1] or found[3] or "").lower() == "khz" else 1)
