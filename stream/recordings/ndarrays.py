"""NumPy files. An array of one or two dimensions is a table, and one of three is a set of series."""

import zipfile
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from stream.errors import InputError
from stream.recordings import arrow, headers
from stream.recordings.arrow import Array
from stream.recordings.cells import listed, read_name
from stream.recordings.recording import BLOCK_VALUES, HEAD_ROWS, Block, Recording, Request, as_float32
from stream.recordings.series import Series, series_recording
from stream.recordings.table import Table, read_table

# What the arrays of an .npz file may be called.
_KEYS = {
    "samples": ("x", "data", "samples", "signal", "signals", "x_train"),
    "label": ("y", "label", "labels", "y_train"),
    "time": ("time", "times", "t", "timestamp", "timestamps"),
    "rate": ("rate", "fs", "sfreq", "sample_rate", "sampling_rate"),
    "channels": ("channels", "columns"),
    "classes": ("classes",),
}


def read_numpy(request: Request) -> Recording:
    def load() -> np.ndarray:
        """Mapped afresh for each block, so that the pages already read do not stay in memory."""
        return np.load(request.path, mmap_mode="r")  # type: ignore[no-any-return]

    try:
        if not isinstance(opened := load(), np.lib.npyio.NpzFile):
            return _read_array(request, load, {})
        with opened:
            arrays = dict(opened)
    except (ValueError, EOFError, zipfile.BadZipFile) as error:
        if isinstance(error, InputError):
            raise
        raise InputError(
            "It is cut off, or holds Python objects. Save plain arrays with numpy.save."
        ) from None
    parts = _sort_arrays(arrays, request)
    return _read_array(request, lambda: parts["samples"], parts)


def _sort_arrays(arrays: dict[str, np.ndarray], request: Request) -> dict[str, np.ndarray]:
    names = {name.lower(): name for name in arrays}
    found = {role: next((names[key] for key in keys if key in names), "") for role, keys in _KEYS.items()}
    lengths = [len(array) for array in arrays.values() if array.ndim]
    if lengths and all(array.ndim <= 1 for array in arrays.values()):
        # A column an array. Here x and y may well be two axes.
        columns = {name: array for name, array in arrays.items() if array.shape == (max(lengths),)}
        fields = [(name, array.dtype) for name, array in columns.items()]
        parts: dict[str, np.ndarray] = {"samples": np.rec.fromarrays(list(columns.values()), fields)}
        return parts | ({"rate": arrays[found["rate"]]} if found["rate"] else {})
    others = [name for name in arrays if name not in found.values()]
    if not found["samples"]:
        wide = [name for name in others if arrays[name].ndim > 1]
        if len(wide) != 1:
            raise InputError(
                f"It is unclear which of {listed(list(arrays))} holds the samples. Call that one x."
            )
        others.remove(wide[0])
        found["samples"] = wide[0]
    if others:
        request.remarks.note(f"Left out the arrays {listed(others)}.")
    return {role: arrays[name] for role, name in found.items() if name}


def _read_array(request: Request, load: Callable[[], np.ndarray], parts: dict[str, np.ndarray]) -> Recording:
    array = load()
    if not array.size or not 1 <= array.ndim <= 3 or array.dtype.kind not in "biufV":
        raise InputError(
            f"It holds an array of {array.dtype} with the shape {array.shape}. Save real numbers, "
            "shaped (samples, channels) or (series, channels, samples)."
        )
    if "label" in parts and "classes" in parts and parts["label"].dtype.kind in "iu":
        codes, classes = parts["label"], parts["classes"]
        parts["label"] = np.append(classes, "")[np.where((codes >= 0) & (codes < len(classes)), codes, -1)]
    if array.ndim < 3:
        table = _ArrayTable(request, load, parts)
        recording = read_table(table, request)
        if list(recording.channels) == table.names and not array.dtype.names:
            recording.read = lambda: table.blocks(request)
        return recording
    labels = _column(parts, "label", len(array))

    def series() -> Iterator[Series]:
        step = max(1, BLOCK_VALUES // array[0].size)
        for first in range(0, len(array), step):
            for number, one in enumerate(np.array(load()[first : first + step]), first):
                yield one if turned else one.T, None if labels is None else read_name(labels[number].item())

    if turned := _is_turned(request, array.shape[2], array.shape[1]):
        request.remarks.note(f"Read the shape {array.shape} as (series, samples, channels).")
    return series_recording(request, series, "numpy")


def _is_turned(request: Request, length: int, width: int) -> bool:
    """Whether the axes are the other way round. Time is the longer one, unless the config settles it."""
    return width > length and not (request.channels and width == len(request.channels))


def _column(parts: dict[str, np.ndarray], role: str, length: int) -> np.ndarray | None:
    if role in parts and parts[role].size != length:
        raise InputError(f"Its {role} array has {parts[role].size} entries, not {length}. Save it again.")
    return parts[role].reshape(-1) if role in parts else None


class _ArrayTable(Table):
    def __init__(self, request: Request, load: Callable[[], np.ndarray], parts: dict[str, np.ndarray]):
        array, self._load, self.details = load(), load, {}
        self._fields = array.dtype.names
        if self._fields and (array.ndim > 1 or any(array[name].ndim > 1 for name in self._fields)):
            raise InputError("Its fields are themselves arrays. Save one number a field.")
        self._turned = array.ndim == 2 and _is_turned(request, *array.shape)
        if self._turned:
            request.remarks.note(f"Read the shape {array.shape} as (channels, samples).")
        self._length = array.shape[self._turned]
        self._width = len(self._fields) if self._fields else array.size // self._length
        given = _column(parts, "channels", self._width)
        self.written = list(self._fields or (map(str, given) if given is not None else [""] * self._width))
        extras = {role: _column(parts, role, self._length) for role in ("time", "label")}
        self._extras = [column for column in extras.values() if column is not None]
        self.written += [role for role, column in extras.items() if column is not None]
        self.names = headers.distinct(self.written)
        if (rate := _column(parts, "rate", 1)) is not None:
            if rate.dtype.kind not in "iuf" or not 0 < rate[0] < np.inf:
                raise InputError(f"Its rate is {rate[0]}. Save it as samples a second.")
            self.rate = float(rate[0])
        self.head = list(self._rows(slice(HEAD_ROWS), range(len(self.names))).values())

    def batches(self, numbers: Sequence[int], texts: Sequence[int]) -> Iterator[dict[int, Array]]:
        step = max(1, BLOCK_VALUES // self._width)
        for first in range(0, self._length, step):
            yield self._rows(slice(first, first + step), [*numbers, *texts])

    def blocks(self, request: Request) -> Iterator[Block]:
        """Where every column is a channel, the rows need not be taken apart."""
        step = max(1, 4 * BLOCK_VALUES // self._width)  # each block maps the file again
        for first in range(0, self._length, step):
            rows = self._slice(slice(first, first + step))
            samples = as_float32(np.array(rows)).reshape(len(rows), -1)
            yield Block(samples, request.stamps(first, len(rows), self.rate))

    def _slice(self, rows: slice) -> np.ndarray:
        return (self._load().T if self._turned else self._load())[rows]

    def _rows(self, rows: slice, places: Sequence[int]) -> dict[int, Array]:
        array = self._slice(rows)
        columns = (
            [array[name] for name in self._fields] if self._fields else [*array.reshape(len(array), -1).T]
        )
        columns += [extra[rows] for extra in self._extras]
        return {place: _to_arrow(columns[place]) for place in places}


def _to_arrow(column: np.ndarray) -> Array:
    if column.dtype.kind in "biuf":
        return arrow.from_floats(column)
    return arrow.from_texts(column.astype(str).tolist())
