"""The model file: a header, an index, and then the large arrays, one after another.

The header is a magic line, the format number, and the index's length and SHA-256. The index holds
the model in `stream.state`'s encoding, so opening a file runs no code from it. It names each large
array by its SHA-256. Those are read one at a time, which keeps memory close to the model's own size.
"""

import hashlib
import os
import struct
from itertools import accumulate
from pathlib import Path
from typing import Any, BinaryIO, TypeVar

import numpy as np
from numpy.typing import NDArray

from stream import limits
from stream.errors import InputError
from stream.state import pack, unpack

T = TypeVar("T")

MAGIC = b"sigstream model\n"
FORMAT = 1
_HEADER = struct.Struct(f"<{len(MAGIC)}sIQ32s")


def write_model(path: Path, state: object) -> None:
    """Replace `path` in one step: a crash leaves the old file or the new one."""
    arrays: dict[bytes, bytes] = {}
    index = pack([pack(state, arrays), {digest: len(data) for digest, data in arrays.items()}])
    parts = [_HEADER.pack(MAGIC, FORMAT, len(index), hashlib.sha256(index).digest()), index, *arrays.values()]
    if sum(map(len, parts)) > limits.MODEL_BYTES:
        raise InputError(f"The model is over {limits.MODEL_BYTES:,} bytes. Use fewer nodes or inputs.")
    draft = path.parent / f".{path.name}.{os.getpid()}.tmp"
    try:
        with draft.open("wb") as file:
            file.writelines(parts)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
        if os.name == "posix":  # the rename is durable only once its folder is
            folder = os.open(path.parent, os.O_RDONLY)
            try:
                os.fsync(folder)
            finally:
                os.close(folder)
    except OSError as error:
        raise InputError(f"Cannot write the model {path}: {error.strerror}. Choose another path.") from None
    finally:
        if draft.exists():
            draft.unlink()


def read_model(path: Path, kind: type[T]) -> T:
    try:
        with path.open("rb") as file:
            return _read(file, kind)
    except OSError as error:
        cause = error.strerror
    except InputError as error:
        cause = str(error)
    except (ValueError, TypeError, AttributeError, AssertionError) as error:
        cause = f"its contents are damaged ({error})"
    raise InputError(f"Cannot open the model {path}: {cause}. Use a file that `sigstream train` wrote.")


def _read(file: BinaryIO, kind: type[T]) -> T:
    header, size = file.read(_HEADER.size), os.fstat(file.fileno()).st_size
    if not header or not MAGIC.startswith(header[: len(MAGIC)]):
        raise InputError("it is not a sigstream model" if header else "it is empty")
    if len(header) < _HEADER.size:
        raise InputError("it is truncated")
    _, version, length, checksum = _HEADER.unpack(header)
    if version != FORMAT:
        raise InputError(f"it has format {version}, and this version of sigstream reads format {FORMAT}")
    allowance = limits.MODEL_BYTES

    def read_part(start: int, length: int, digest: bytes) -> bytes:
        nonlocal allowance
        if start + length > size:
            raise InputError("it is truncated")
        if (allowance := allowance - length) < 0:
            raise InputError(f"it is over the limit of {limits.MODEL_BYTES:,} bytes")
        file.seek(start)
        if hashlib.sha256(data := file.read(length)).digest() != digest:
            raise InputError("it is damaged: a checksum does not match")
        return data

    body, lengths = unpack(read_part(_HEADER.size, length, checksum), list)
    *starts, end = accumulate(lengths.values(), initial=_HEADER.size + length)
    if end != size:
        raise InputError("it is truncated" if end > size else "it is damaged: it goes on past its end")
    places = dict(zip(lengths, starts, strict=True))

    def fetch(digest: bytes) -> NDArray[Any]:
        return unpack(read_part(places[digest], lengths[digest], digest), np.ndarray)

    return unpack(body, kind, fetch)
