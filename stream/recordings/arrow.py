"""Arrow columns as numpy arrays.

pyarrow's own conversions import pandas wherever it is installed, which takes longer than reading most
recordings. These go through the buffers.
"""

from typing import Any

import numpy as np
import pyarrow as pa

from stream.arrays import Float64, Integers
from stream.recordings.cells import read_name
from stream.recordings.recording import Names

Array = Any  # pyarrow.Array, which has no type information


def _values(array: Array, dtype: type, missing: float) -> Any:
    if not len(array):
        return np.empty(0, dtype)
    validity, data = array.buffers()
    end = array.offset + len(array)
    values: Any = np.frombuffer(data, dtype, end)[array.offset :]
    if not array.null_count:
        return values
    valid = np.unpackbits(np.frombuffer(validity, np.uint8), count=end, bitorder="little")
    return np.where(valid[array.offset :], values, missing)


def floats(array: Array) -> Float64:
    """NaN stands for null."""
    if array.type != pa.float64():
        array = array.cast(pa.float64(), safe=False)
    values: Float64 = _values(array, np.float64, np.nan)
    return values


def coded(array: Array) -> tuple[list[Any], Integers]:
    """The distinct values, ending with None, and each row's place among them."""
    if not pa.types.is_dictionary(array.type):
        array = array.dictionary_encode()
    indices = array.indices if array.indices.type == pa.int32() else array.indices.cast(pa.int32())
    values = array.dictionary.to_pylist()
    return [*values, None], _values(indices, np.int32, len(values)).astype(np.int64)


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
