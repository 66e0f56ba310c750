"""The shape of a text table, from its first lines: the delimiter, the header and where the data starts."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

from stream.errors import InputError
from stream.recordings import headers
from stream.recordings.cells import MISSING, is_missing, is_number
from stream.recordings.dates import kind_of_stamp
from stream.recordings.recording import HEAD_ROWS
from stream.recordings.settings import RecordingSettings

DELIMITERS = "\t;|, "  # on a tie the earlier wins, as commas and spaces also occur inside cells
COMMENT_MARKS = ("#", "%", "//")
_SHEET_ERRORS = tuple(text for text in MISSING if text.startswith("#"))
_SEARCHED_LINES = 2000
_UNIT_CELL = re.compile(
    r"[\[(].*[\])]|.*[/°%²].*|-*|[mkμµun]?(?:s|g|v|a|m|n|t|w|pa|hz|bar)|sec|deg|degc|dps|rad|rpm|[cfk]|counts?",
    re.IGNORECASE,
)
_STATED_RATE = re.compile(
    r"(?:sampl\w*[ _]?(?:rate|freq\w*)|\bfs|^\W*rate)\W*(?:(k?hz)\W*)?(\d+(?:[.]\d+)?)(?![\d,]\d)\s*(k?hz)?",
    re.IGNORECASE,
)

Row = tuple[int, list[str]]  # a line's place in the file, and its cells


@dataclass(frozen=True)
class Layout:
    delimiter: str  # a space stands for any run of white space
    names: list[str]  # blank where the file gives none
    skip: int  # lines above the first row of data
    rows: list[list[str]]  # the first rows of data
    rate: float | None  # if the lines above the table state one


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
    return line.lstrip().startswith(COMMENT_MARKS) and not line.lower().startswith(_SHEET_ERRORS)


def find_layout(lines: list[str], settings: RecordingSettings) -> Layout:
    if (settings.header_line or 0) > len(lines):
        raise InputError(f"It has no line {settings.header_line} near its start. Mend --header-line.")
    written = [
        (place, line)
        for place, line in islice(enumerate(lines), settings.header_line or 0, _SEARCHED_LINES)
        if line.strip() and not is_comment(line)
    ]
    # The last of these lines are the least likely to be a title block.
    probe = list(islice((line for _, line in reversed(written) if re.search(r"\d", line)), 20))
    if not probe:
        raise InputError("It holds no rows of numbers." if any(lines) else "It is empty.")
    delimiter = settings.separator or _find_delimiter(probe, written[0][1])
    shapes = Counter(_shape(split(line, delimiter)) for line in probe)
    width, pattern = max(shapes, key=lambda shape: (bool(shape[1]), shapes[shape], shape[0]))
    if not pattern:
        raise InputError("It holds no rows of numbers. If it does, name what parts them with --delimiter.")
    rows = [(place, split(line, delimiter)) for place, line in written]
    fitting = ((place, cells) for place, cells in rows if _is_data(cells, width, pattern))
    data = list(islice(fitting, HEAD_ROWS))
    if settings.header_line is None:
        data = _below_last_header(data, rows, lines, delimiter)
    skip, sample = data[0][0], [cells for _, cells in data]
    names = _find_names(lines[:skip], delimiter, sample, settings.header_line)
    if settings.header_line is None and not any(names) and _numbers_columns(sample):
        names, skip, sample = sample[0], skip + 1, sample[1:]
    # Damaged rows at the top are data too, so that they are counted.
    while skip > (settings.header_line or 0) and _is_damaged(lines[skip - 1], delimiter, names):
        skip -= 1
    sample = [(cells + [""] * len(names))[: len(names)] for cells in sample]
    return Layout(delimiter, names, skip, sample, _stated_rate(lines[:skip]))


def _find_delimiter(probe: list[str], first: str) -> str:
    def merit(delimiter: str) -> tuple[bool, float]:
        rows = [split(line, delimiter) for line in probe]
        width, agreeing = Counter(map(len, rows)).most_common(1)[0]
        values = sum(is_value(cell) for cells in rows for cell in cells[:40])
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


def _shape(cells: list[str]) -> tuple[int, tuple[int, ...]]:
    """How many cells a row has, and which of them hold values."""
    return len(cells), tuple(place for place, cell in enumerate(cells) if is_value(cell))


def _is_data(cells: list[str], width: int, pattern: tuple[int, ...]) -> bool:
    """Whether a row has values, or gaps, where the table's rows have values."""
    if len(cells) < min(width, pattern[-1] + 1):
        return False
    words = [cells[place] for place in pattern if not is_value(cells[place])]
    return len(words) < len(pattern) and all(map(is_missing, words))


def _is_damaged(line: str, delimiter: str, names: list[str]) -> bool:
    cells = split(line, delimiter)
    values = sum(map(is_value, cells)) + sum(cell.strip().lower() == "nan" for cell in cells)
    return values > 0 and len(cells) == len(names) and _bare(cells) != _bare(names) and not is_comment(line)


def _bare(cells: list[str]) -> list[str]:
    return [cell.strip() for cell in cells]


def _below_last_header(data: list[Row], rows: list[Row], lines: list[str], delimiter: str) -> list[Row]:
    """A block of settings above the table may look like a few rows. The real header then comes after it."""
    first, last = data[0][0], data[min(len(data) - 1, 5)][0]
    width = len(data[-1][1])
    for place, cells in reversed([row for row in rows if first < row[0] < last]):
        named = len(cells) == width and not any(
            is_value(cell) or is_missing(cell) for cell in cells[1:] or cells
        )
        if (
            named
            and lines[place] not in lines[:first]
            and ((delimiter in ",;\t|" and width > 1) or first == 0)
        ):
            return [row for row in data if row[0] > place]
    return data


def _numbers_columns(rows: list[list[str]]) -> bool:
    """Whether the first row is the header of a data frame with numbered columns, such as ",0,1,2"."""
    numbers = _bare(rows[0][not rows[0][0] :])
    if len(rows) < 2 or len(numbers) < 2 or numbers != [str(n) for n in range(len(numbers))]:
        return False
    return all(re.search(r"[.,]", cells[-1]) for cells in rows[1:])


def _find_names(above: list[str], delimiter: str, rows: list[list[str]], line: int | None) -> list[str]:
    width = Counter(map(len, rows)).most_common(1)[0][0]
    if line == 0:
        return [""] * width
    if line is not None:
        names = _fit(above[line - 1], delimiter, rows, width)
        if names is None:
            raise InputError(f"Line {line} does not name {width} columns. Mend --header-line.")
        return names
    written = [text for text in above if text.strip(f' \t"{delimiter}')]
    fitting = [
        names
        for text in written[-3:]
        if (names := _fit(text, delimiter, rows, width))
        # Any sentence of the right length would fit a table parted by spaces.
        and not (is_comment(text) and (text is not written[-1] or re.search("[:=]", text)))
    ]
    if len(fitting) > 1 and all(_UNIT_CELL.fullmatch(cell.strip()) for cell in fitting[-1] if cell.strip()):
        *_, names, units = fitting
        if all(name.strip() for name, unit in zip(names, units, strict=False) if unit.strip()):
            units = [unit.strip(" -()[]") for unit in units] + [""] * len(names)
            return [f"{name} ({unit})" if unit else name for name, unit in zip(names, units, strict=False)]
    if fitting:
        # A line with values in it is a header only for want of a better one.
        return next((names for names in reversed(fitting) if not any(map(is_value, names))), fitting[-1])
    last = written[-1] if written and delimiter != " " and not is_comment(written[-1]) else ""
    if len(cells := split(last, delimiter)) > 1 and not any(map(is_value, cells)):
        raise InputError(
            f"Line {above.index(last) + 1} names {len(cells)} columns, but the rows below have {width}. "
            "If decimal commas split the numbers, save the file with semicolons between cells. "
            "If that line is no header, add --header-line 0."
        )
    return [""] * width


def _fit(line: str, delimiter: str, rows: list[list[str]], width: int) -> list[str] | None:
    """The names on a line, if they fit the rows."""
    line = line.strip(" ").lstrip("#%/").lstrip(" ")
    names = split(line, delimiter)
    if is_value(next((name for name in names if not is_missing(name)), "0")):
        return None
    if delimiter == " ":
        names = split(re.sub(r"\s+(?=[(\[])", "", line), " ")
        if len(names) != width:
            names = re.split(r"\s{2,}|\t|\s*,\s*", line) if re.search(r"\s\s|\t|,", line) else names
        kinds = [kind_of_stamp(cell) for cell in rows[0]]
        if len(names) == width - 1 and "date" in kinds and "clock" in kinds:
            names.insert(kinds.index("date"), "date")
    filled = max(place for cells in rows for place, cell in enumerate(cells[:width], 1) if cell.strip())
    if len(names) == width - 1 and filled == width and [cells[0] for cells in rows[:2]] == ["1", "2"]:
        names.insert(0, "index")  # R leaves its row numbers unnamed
    count = sum(bool(name.strip()) for name in names)
    extra = [name for name in names[width:] if name.strip()]
    # Rows may leave out an empty label at their end, but no channel.
    if len(names) < filled or count * 2 < filled or any(headers.key(name) != "label" for name in extra):
        return None
    return names + [""] * (width - len(names))


def _stated_rate(above: list[str]) -> float | None:
    for line in above:
        if (found := _STATED_RATE.search(line)) and float(found[2]) > 0:
            return float(found[2]) * (1000 if (found[1] or found[3] or "").lower() == "khz" else 1)
    return None
