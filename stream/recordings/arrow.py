"""Between Arrow columns and numpy arrays.

`to_numpy` and `pyarrow.array` import pandas wherever it is installed, which takes longer than reading most
recordings. Tensors and buffers do not.
"""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pyarrow as pa

from stream.arrays import Float64, Integers
from stream.recordings.cells import read_name
from stream.recordings.recording import Names

Array = Any  # pyarrow.Array, which has no type information


def matrix(columns: Iterable[Array], kind: Any) -> Any:
    """The columns side by side, as one type of float. NaN stands for null."""
    arrays = [column if column.type == kind else column.cast(kind, safe=False) for column in columns]
    return pa.record_batch(arrays, [""] * len(arrays)).to_tensor(null_to_nan=True).to_numpy()


def floats(array: Array) -> Float64:
    values: Float64 = matrix([array], pa.float64())[:, 0]
    return values


def coded(array: Array) -> tuple[list[Any], Integers]:
    """The distinct values, ending with None, and each row's place among them."""
    if not pa.types.is_dictionary(array.type):
        array = array.dictionary_encode()
    values, codes = array.dictionary.to_pylist(), floats(array.indices)
    return [*values, None], np.fmin(codes, len(values)).astype(np.int64)


def names(array: Array) -> Names:
    values, codes = coded(array)
    merged = Names.of([read_name(value) for value in values])
    return merged.take(codes)


def from_floats(values: np.ndarray) -> Array:
    data = pa.py_buffer(np.ascontiguousarray(values, np.float64))
    return pa.Array.from_buffers(pa.float64(), len(values), [None, data])


def from_texts(texts: list[str]) -> Array:
    encoded = [text.encode() for text in texts]
    offsets = np.cumsum([0, *map(len, encoded)], dtype=np.int32)
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(b"".join(encoded))]
    return pa.Array.from_buffers(pa.string(), len(texts), buffers)


def is_text(array: Array) -> bool:
    kind = array.type.value_type if pa.types.is_dictionary(array.type) else array.type
    return bool(pa.types.is_string(kind) or pa.types.is_large_string(kind))
