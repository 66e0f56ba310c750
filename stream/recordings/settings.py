"""The `[recordings]` table: what to assume where a file is ambiguous. Each key is also a flag."""

# ruff: noqa: RUF009 (`_option` is `field`, with the help text for the flag)

import io
import re
from dataclasses import dataclass, field
from typing import Any, Literal

from stream.errors import InputError

Format = Literal["text", "parquet", "numpy", "audio", "ts", "ucr", "wfdb", "edf"]
TimeUnit = Literal["s", "ms", "us", "ns", "min", "h", "days"]

NO_COLUMN = "none"
DELIMITER_NAMES = {"tab": "\t", "\\t": "\t", "space": " "}


def _option(meaning: str, default: object = None) -> Any:
    return field(default=default, metadata={"help": meaning})


@dataclass(frozen=True)
class RecordingSettings:
    format: Format | None = _option("the kind of file, where its name does not tell")
    rate: float | None = _option("samples a second in the file; it is resampled to signal.rate")
    resample: bool = _option("resample a file whose stamps show another rate than signal.rate", False)
    columns: tuple[str, ...] | None = _option("the columns to read, in the order of signal.channels")
    time_column: str | None = _option('the column of stamps, or "none"')
    time_unit: TimeUnit | None = _option("the unit of numeric stamps; days are a spreadsheet's dates")
    date_order: Literal["dmy", "mdy"] | None = _option("how to read a date such as 01/02/2024")
    sensor_column: str | None = _option('the column that names each row\'s sensor, or "none"')
    marker_column: str | None = _option("the column of event markers, for event windows")
    label_column: str | None = _option('the column of labels, or "none"')
    label_file: str | None = _option("a table of start, end and label; {stem} is the recording's name")
    label_from: Literal["file", "folder"] | None = _option("label each recording by a name")
    label_pattern: str | None = _option("a regular expression that finds the label in that name")
    delimiter: str | None = _option('the character between cells, or "tab" or "space"')
    decimal: Literal["point", "comma"] | None = _option("the decimal mark")
    header_line: int | None = _option("the number of the line that names the columns, or 0 for none")
    encoding: str = _option("the text encoding, such as cp1252 or utf-16; UTF-8 by default", "utf-8-sig")

    def __post_init__(self) -> None:
        if self.rate is not None and not 0 < self.rate < float("inf"):
            raise InputError(f"recordings.rate must be above 0 samples a second, not {self.rate:g}.")
        if self.columns is not None and not self.columns:
            raise InputError("recordings.columns names no column. Name some, or leave it out.")
        if self.header_line is not None and self.header_line < 0:
            raise InputError("recordings.header_line counts from 1. Use 0 for a file with no header.")
        if self.separator is not None and not re.fullmatch(r"[\t !#-~]", self.separator):
            raise InputError('recordings.delimiter must be one ASCII character, "tab" or "space".')
        if self.label_file and self.label_from:
            raise InputError("recordings.label_file and label_from both give labels. Keep one.")
        if self.label_pattern and not self.label_from:
            raise InputError('recordings.label_pattern needs label_from: "file" or "folder".')
        try:
            re.compile(self.label_pattern or "")
            io.TextIOWrapper(io.BytesIO(), self.encoding)
        except re.error as error:
            raise InputError(f"recordings.label_pattern is not a regular expression: {error}.") from None
        except LookupError:
            raise InputError(
                f"recordings.encoding: {self.encoding!r} is unknown. Try utf-8, cp1252 or utf-16."
            ) from None

    @property
    def separator(self) -> str | None:
        return None if self.delimiter is None else DELIMITER_NAMES.get(self.delimiter, self.delimiter)

    @property
    def decimal_mark(self) -> str | None:
        return {"point": ".", "comma": ",", None: None}[self.decimal]


class MaybeUnlabelled(RecordingSettings):
    """For new signal, which may lack the `label_column` that the training files had."""
