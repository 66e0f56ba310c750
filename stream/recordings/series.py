"""Collections of separate labelled series: the UEA `.ts` and UCR `.tsv` formats."""

import math
import re
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np

from stream.errors import InputError
from stream.recordings import headers
from stream.recordings.cells import read_name
from stream.recordings.recording import Block, Names, Recording, Request, as_float32, open_text, stem

_PAUSE = 5.0  # seconds, at least
Series = tuple[np.ndarray, str | None]  # (samples, channels), and the label


def series_recording(request: Request, read: Callable[[], Iterator[Series]], name: str) -> Recording:
    """Lay the series end to end, with a pause after each that no window can span."""
    first = next(read(), None)
    if first is None:
        raise InputError("It holds no series.")
    width = first[0].shape[1]
    names = headers.unnamed(width)
    chosen = headers.choose_channels(request, names, range(width), named=False)

    def blocks() -> Iterator[Block]:
        position = 0
        for number, (samples, label) in enumerate(read(), 1):
            if samples.shape[1] != width:
                raise InputError(f"Series {number} has {samples.shape[1]} channels, not {width}. Mend it.")
            # The archives pad short series with NaN.
            count = np.flatnonzero(~np.isnan(samples).all(axis=1)).max(initial=-1) + 1
            labels = Names.repeated(label, count)
            yield Block(as_float32(samples[:count, chosen]), request.stamps(position, count), labels)
            position += count + max(2 * count, math.ceil(_PAUSE / request.stamps(1, 1)[0]))

    channels = tuple(names[place] for place in chosen)
    return Recording(request.path, channels, blocks, request.remarks, series=True, details={"format": name})


def read_ts(request: Request) -> Recording:
    def read() -> Iterator[Series]:
        tags: dict[str, str] = {}
        shape = None
        for number, line, ended in _lines(request):
            if line.startswith("@"):
                tag, value, *_ = [*line.lower().split(), ""]
                tags[tag] = value
                continue
            if "@data" not in tags:
                raise InputError(f"Line {number} comes before @data. If it is no .ts file, add --format.")
            if tags.get("@timestamps") == "true":
                raise InputError("Its series carry time stamps. Save it with @timeStamps false, or as CSV.")
            parts = line.split(":")
            shape = shape or len(parts)
            if len(parts) < shape and not ended:
                request.remarks.skip("cut off at the end", f"line {number}")
                continue
            last = parts.pop() if "true" in (tags.get("@classlabel"), tags.get("@targetlabel")) else None
            channels = [_numbers(part.split(","), number) for part in parts]
            if len(set(map(len, channels))) != 1:
                raise InputError(f"Line {number}: its channels differ in length. Pad them with '?'.")
            yield np.stack(channels, axis=1), read_name(last) if tags.get("@classlabel") == "true" else None

    return series_recording(request, read, "ts")


def read_ucr(request: Request) -> Recording:
    def read() -> Iterator[Series]:
        for number, line, _ in _lines(request):
            label, *cells = line.split("\t") if "\t" in line else line.replace(",", " ").split()
            yield _numbers(cells, number)[:, None], read_name(label)

    return series_recording(request, read, "ucr")


def is_ucr(path: Path, rows: list[list[str]]) -> bool:
    """Whether a table with no header is a class and a series a row, rather than a sample a row."""
    labels = [read_name(cells[0]) or "" for cells in rows]
    if len(rows[0]) < 3 or not all(re.fullmatch(r"-?\d{1,3}", label) for label in labels):
        return False
    wide = path.suffix.lower() == ".tsv" and len(rows[0]) > 20 and len(set(labels)) <= len(labels) / 2
    return wide or stem(path).endswith(("_TRAIN", "_TEST"))


def _lines(request: Request) -> Iterator[tuple[int, str, bool]]:
    """Each line that says something, with its number and whether it is complete."""
    with open_text(request.path, request.settings.encoding) as file:
        for number, line in enumerate(file, 1):
            if (text := line.strip()) and not text.startswith(("#", "%")):
                yield number, text, line.endswith("\n")


def _numbers(cells: list[str], line: int) -> np.ndarray:
    try:
        return np.array(["nan" if cell.strip() in ("?", "") else cell for cell in cells], np.float64)
    except ValueError as error:
        raise InputError(f"Line {line}: {str(error)[:80]}. Mend that value.") from None
