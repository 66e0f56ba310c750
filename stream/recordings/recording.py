"""What every format's reader is asked for, and what it gives."""

import io
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self, TextIO

import numpy as np

from stream import limits
from stream.arrays import Booleans, Float32, Float64, Integers
from stream.errors import InputError
from stream.recordings.cells import look_alikes
from stream.recordings.settings import RecordingSettings

HEAD_ROWS = 200  # that decide what each column is for
BLOCK_VALUES = 2**18  # samples x channels that a reader holds at a time


@dataclass(slots=True)
class Names:
    """A column of few distinct names. Row k is `names[codes[k]]`; None stands for an empty cell."""

    names: Sequence[str | None]
    codes: Integers

    @classmethod
    def repeated(cls, name: str | None, count: int) -> Self:
        return cls([name], np.zeros(count, np.int64))

    @classmethod
    def of(cls, cells: Sequence[str | None]) -> Self:
        known: dict[str | None, int] = {}
        codes = np.array([known.setdefault(cell, len(known)) for cell in cells], np.int64)
        return cls(list(known), codes)

    def take(self, rows: slice | Integers | Booleans) -> "Names":
        return Names(self.names, self.codes[rows])

    def tolist(self) -> list[str | None]:
        return [self.names[code] for code in self.codes.tolist()]


@dataclass(slots=True)
class Block:
    """Consecutive rows of a recording."""

    samples: Float32  # (n, channels); NaN where a value is missing
    times: Float64  # (n,) seconds, all finite
    labels: Names | None = None
    sensors: Names | None = None
    markers: Names | None = None

    def take(self, rows: slice | Integers | Booleans) -> "Block":
        named = (names and names.take(rows) for names in (self.labels, self.sensors, self.markers))
        return Block(self.samples[rows], self.times[rows], *named)

    def parts(self, rows: int) -> Iterator["Block"]:
        return (self.take(slice(first, first + rows)) for first in range(0, len(self.times), rows))


@dataclass
class Remarks:
    """What the user should know about a file: guesses made, and rows left out."""

    notes: list[str] = field(default_factory=list)
    skipped: Counter[str] = field(default_factory=Counter)
    _first: dict[str, str] = field(default_factory=dict)

    def note(self, text: str) -> None:
        if text not in self.notes:
            self.notes.append(text)

    def skip(self, kind: str, example: str, count: int = 1) -> None:
        self.skipped[kind] += count
        self._first.setdefault(kind, example)

    def __iter__(self) -> Iterator[str]:
        yield from self.notes
        for kind, count in self.skipped.items():
            rows = "1 row" if count == 1 else f"{count:,} rows"
            yield f"Skipped {rows} {kind} ({'' if count == 1 else 'first: '}{self._first[kind]})."


@dataclass(frozen=True)
class Request:
    """A file, and what the config expects of it. With no config, the file speaks for itself."""

    path: Path
    settings: RecordingSettings
    channels: tuple[str, ...] | None = None
    rate: float | None = None
    remarks: Remarks = field(default_factory=Remarks)

    def stamps(self, first: int, count: int, declared: float | None = None) -> Float64:
        """Times from 0, for a file that has no stamps of its own."""
        times = np.arange(first, first + count, dtype=np.float64)
        times /= self.settings.rate or declared or self.rate or 1.0
        return times


@dataclass
class Recording:
    """An open recording. `blocks()` reads it from the start, each time that it is called."""

    path: Path
    channels: tuple[str, ...]  # as the file names them, in the order asked for
    read: Callable[[], Iterator[Block]]
    remarks: Remarks
    rate: float | None = None  # as declared, or else as the stamps show
    declared: bool = False  # whether a signal at another rate should resample this one
    stamped: bool = False  # whether the times are the file's own
    series: bool = False  # whether each block is a separate example
    untidy: bool = False  # whether a replay has met uneven stamps or missing values
    sensor: str = ""  # for rows that name none
    details: dict[str, object] = field(default_factory=dict)  # how it is read, for `inspect`

    def blocks(self) -> Iterator[Block]:
        self.remarks.skipped.clear()
        with naming(self.path):
            empty, labels = True, dict[str | None, None]()
            for block in self.read():
                if len(block.times):
                    empty = False
                    if block.labels and len(labels) <= limits.CLASSES:
                        labels.update(dict.fromkeys(block.labels.names))
                    yield block
            if warning := look_alikes(filter(None, labels)):
                self.remarks.note(warning)
            if empty:
                raise InputError(" ".join(["It holds no samples.", *self.remarks]))


@contextmanager
def naming(path: Path) -> Iterator[None]:
    """Say which file a mistake is in."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def as_float32(values: np.ndarray) -> Float32:
    """Values too large become infinite, which the signal counts and bridges."""
    with np.errstate(over="ignore"):
        return np.ascontiguousarray(values, dtype=np.float32)


def stem(path: Path) -> str:
    return Path(path.name.removesuffix(".gz").removesuffix(".bz2").removesuffix(".zst")).stem


@contextmanager
def open_text(path: Path, encoding: str) -> Iterator[TextIO]:
    """A file as text, unpacked if its name ends in .gz, .bz2 or .zst."""
    import pyarrow as pa

    path.open("rb").close()  # Arrow's own errors do not carry the file's name
    try:
        with io.TextIOWrapper(pa.input_stream(str(path)), encoding=encoding) as file:
            yield file
    except UnicodeError:
        raise InputError(
            f"It is not {encoding.removesuffix('-sig').upper()} text. Save it as UTF-8, or name its "
            "encoding, such as --encoding cp1252 or --encoding utf-16. If it is not text, add --format."
        ) from None
    except OSError as error:
        raise InputError(f"It cannot be read to its end. Copy it again. ({error})") from None
