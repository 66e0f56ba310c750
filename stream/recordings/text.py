"""Tables of text: CSV, TSV and columns parted by spaces.

Arrow reads each block. A block that it rejects is cut small, and only the pieces that it still rejects
are read in Python, cell by cell. So a clean file reads at Arrow's speed, and one bad line costs little.
"""

import io
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import groupby
from typing import TextIO

import numpy as np
import pyarrow as pa
from pyarrow import csv as arrow_csv

from stream.errors import InputError
from stream.recordings import arrow, headers
from stream.recordings.arrow import Array
from stream.recordings.cells import MISSING, Numbers, is_missing, is_number, is_word
from stream.recordings.layout import Habits, find_layout, is_comment, logical_lines, split
from stream.recordings.preamble import read_preamble
from stream.recordings.recording import HEAD_ROWS, Recording, Request, open_text
from stream.recordings.series import is_ucr, read_ucr
from stream.recordings.table import Table, read_table

BLOCK_CHARACTERS = 2**20
LONGEST_LINE = 2**24
_HEAD_CHARACTERS = 2**19
_SHORTEST_TAKE = 8
_SMALLEST_PIECE = 2**14
_NULLS = sorted({spelling for text in MISSING for spelling in (text, text.upper(), text.title())})


def read_lines(file: TextIO, size: int) -> str:
    """About `size` characters, up to the end of a line that is not inside quotes."""
    text = file.read(size) + (rest := file.readline(LONGEST_LINE))
    if len(rest) == LONGEST_LINE:
        raise InputError(f"It has a line of over {LONGEST_LINE:,} characters. Put each sample on a line.")
    if '"' in text and text[text.rfind("\n", 0, -1) + 1 :].count('"') % 2:
        text += file.readline(LONGEST_LINE)
    return text


def read_text(request: Request) -> Recording:
    table = TextTable(request)
    if request.settings.format is None and not any(table.written) and is_ucr(request.path, table.rows):
        request.remarks.note("Read each row as a label and a series, as UCR does; --format text undoes that.")
        return read_ucr(request)
    return read_table(table, request)


class TextTable(Table):
    def __init__(self, request: Request) -> None:
        self._request, settings = request, request.settings
        with open_text(request.path, settings.encoding) as file:
            head = read_lines(file, _HEAD_CHARACTERS)
        self._habits = Habits(head)
        lines = self._habits.undo(head).split("\n")
        if (settings.header_line or 0) >= len(lines):
            raise InputError(f"It has no rows below line {settings.header_line}. Mend --header-line.")
        layout = find_layout(lines, HEAD_ROWS, settings.separator, settings.header_line)
        preamble = read_preamble(lines, layout, settings.header_line)
        self.delimiter, self.skip = layout.delimiter, preamble.lines
        self.written, self.names, self.rate = preamble.names, headers.distinct(preamble.names), preamble.rate
        width, rows = len(self.names), layout.rows[max(self.skip - layout.start, 0) :]
        self.rows = [(cells + [""] * width)[:width] for cells in rows]
        if not rows:
            raise InputError("It holds no rows of numbers.")
        self.numbers = Numbers(settings.decimal_mark)
        self.numbers.learn(cell for cells in rows for cell in cells[:64])
        self.head = [self._sample(cells) for cells in zip(*self.rows, strict=True)]
        delimiter = {"\t": "tab", " ": "space"}.get(layout.delimiter, layout.delimiter)
        decimal = "comma" if self.numbers.decimal == "," else "point"
        self.details = {"delimiter": delimiter, "decimal": decimal, "lines_above": self.skip}
        # Gesture loggers print a blank line after each take. The last one in the head may be cut short.
        takes = [len(list(take)) for full, take in groupby(lines[layout.start :], bool) if full][:-1]
        if len(takes) > 1 and len(set(takes)) == 1 and takes[0] >= _SHORTEST_TAKE:
            self.details["take_length"] = takes[0]

    def _sample(self, cells: Sequence[str]) -> Array:
        """The first cells of a column, as numbers if that is what most of them are."""
        if self.numbers.decimal != "," and "_" not in "".join(cells):
            with suppress(ValueError):
                return arrow.from_floats(np.array(cells, np.float64))
        present = Counter(cell for cell in cells if not is_missing(cell))
        numbers = sum(count for cell, count in present.items() if is_number(cell))
        words = sum(count for cell, count in present.items() if is_word(cell) and not is_number(cell))
        if words > numbers or (present and not numbers):
            return arrow.from_texts([cell.strip() for cell in cells])
        return arrow.from_floats(np.array([self.numbers.read(cell) for cell in cells], np.float64))

    def batches(self, numbers: Sequence[int], texts: Sequence[int]) -> Iterator[dict[int, Array]]:
        with open_text(self._request.path, self._request.settings.encoding) as file:
            for _ in range(self.skip):
                file.readline()
            reader = _BlockReader(self, self._request, numbers, texts)
            while text := read_lines(file, BLOCK_CHARACTERS):
                yield from reader.read(self._habits.undo(text))


class _BlockReader:
    def __init__(self, table: TextTable, request: Request, numbers: Sequence[int], texts: Sequence[int]):
        self._table, self._remarks = table, request.remarks
        self._numbers, self._texts = numbers, texts
        self._line = table.skip  # the number of the last line read
        self._unreadable = 0
        self._width = len(table.names)

    def read(self, text: str) -> Iterator[dict[int, Array]]:
        delimiter, decimal = self._table.delimiter, self._table.numbers.decimal
        data = text.encode()
        # Rows may all end before a last column that nobody asked for.
        width = len(split(text[: text.find("\n")], delimiter))
        width = width if max((*self._numbers, *self._texts)) < width < self._width else self._width
        if columns := read_clean(data, delimiter, decimal, width, self._numbers, self._texts):
            self._line += int(np.count_nonzero(np.frombuffer(data, np.uint8) == ord("\n")))
            yield columns
            return
        pieces, size = io.StringIO(text), max(len(text) // 8, _SMALLEST_PIECE)
        if len(first := read_lines(pieces, size)) == len(text):
            yield self._read_untidy(text)
            return
        yield from self.read(first)
        while piece := read_lines(pieces, size):
            yield from self.read(piece)

    def _read_untidy(self, text: str) -> dict[int, Array]:
        rows = list(self._rows(text))
        self._table.numbers.learn(cell for _, cells in rows for cell in cells)
        values, kept = [], []
        for line, cells in rows:
            row = [self._table.numbers.read(cells[place]) for place in self._numbers]
            if None not in row:
                values.append(row)
                kept.append(cells)
            elif any(map(is_number, cells)):
                place = self._numbers[row.index(None)]
                self._reject(line, f"{cells[place][:40]!r} in {self._table.names[place]!r} is not a number")
            else:
                self._remarks.skip("of text", f"line {line}")
        matrix = np.array(values, np.float64).reshape(len(kept), len(self._numbers))
        columns = {place: arrow.from_floats(matrix[:, k]) for k, place in enumerate(self._numbers)}
        return columns | {place: arrow.from_texts([cells[place] for cells in kept]) for place in self._texts}

    def _rows(self, text: str) -> Iterator[tuple[int, list[str]]]:
        """The rows that have a cell for every number, with their line numbers."""
        delimiter, width = self._table.delimiter, self._width
        needed = max(self._numbers, default=0) + 1
        first, self._line = self._line + 1, self._line + text.count("\n")
        for number, line in logical_lines(text, first):
            cells = split(line.removesuffix("\n"), delimiter)
            if is_comment(line) or not "".join(cells).strip(" \t\0\x1a"):
                continue
            if not any(map(str.isdigit, line)) and len(cells) != width:
                self._remarks.skip("of text", f"line {number}")
            elif len(cells) < width and not line.endswith("\n") and len(cells) <= needed:
                self._remarks.skip("cut off at the end", f"line {number}")
            elif len(cells) < needed or "".join(cells[width:]).strip():
                self._reject(number, f"it has {len(cells)} cells, not {width}", any(map(is_number, cells)))
            else:
                yield number, cells + [""] * (width - len(cells))

    def _reject(self, line: int, reason: str, counts: bool = True) -> None:
        """Skip a damaged line. Many of them mean that the file is being misread."""
        self._remarks.skip("that could not be read", f"line {line}: {reason}")
        self._unreadable += counts
        if self._unreadable > 3 + line / 50:
            raise InputError(
                f"Line {line}: {reason}, and lines above it are damaged too. Mend them, leave that column "
                "out with --columns, or set --delimiter or --decimal."
            )


def read_clean(
    data: bytes, delimiter: str, decimal: str | None, width: int, numbers: Sequence[int], texts: Sequence[int]
) -> dict[int, Array] | None:
    """The columns at these places, or None if any line is untidy."""
    if delimiter == " ":
        data = _single_spaced(data)
    # Arrow would keep quotes that follow a space.
    if (quoted := b'"' in data) and texts and f'{delimiter} "'.encode() in data:
        return None
    types = {str(place): pa.float64() for place in numbers} | {str(place): pa.string() for place in texts}
    names = [str(place) for place in range(width)]
    try:
        table = arrow_csv.read_csv(
            pa.py_buffer(data),
            arrow_csv.ReadOptions(column_names=names, use_threads=False, block_size=len(data) + 1),
            arrow_csv.ParseOptions(delimiter=delimiter),
            arrow_csv.ConvertOptions(
                column_types=types,
                include_columns=list(types),
                null_values=_NULLS,
                decimal_point=decimal or ".",
            ),
        )
    except pa.ArrowInvalid:
        return None
    if not table.num_rows or (quoted and table.num_rows <= data.count(b"\n", 0, -1) - data.count(b"\n\n")):
        return None  # a stray quote has swallowed lines
    columns = dict(zip(map(int, types), table.combine_chunks().to_batches()[0].columns, strict=True))
    if all(columns[place].null_count for place in numbers):
        empty = np.all([np.isnan(arrow.floats(columns[place])) for place in numbers], axis=0)
        if empty.any():
            return None  # a row of bare delimiters is no sample, though a row of NaN is
    return columns


def _single_spaced(data: bytes) -> bytes:
    """Each run of blanks as one space, and none at the ends of a line."""
    codes = np.frombuffer(data.replace(b"\t", b" "), np.uint8)
    after_word = np.concatenate(([False], codes[:-1] > ord(" ")))
    return bytes(codes[(codes != ord(" ")) | after_word]).replace(b" \n", b"\n").removesuffix(b" ")
