"""The model file: a magic line, a format number, a SHA-256 of the body, then the body.

The body is `stream.state`'s encoding, so opening a file runs no code from it.
"""

import hashlib
import os
import struct
from pathlib import Path
from typing import TypeVar

from stream import limits
from stream.errors import InputError
from stream.state import pack, unpack

T = TypeVar("T")

MAGIC = b"sigstream model\n"
FORMAT = 1
_HEADER = struct.Struct(f"<{len(MAGIC)}sI32s")


def write_model(path: Path, state: object) -> None:
    """Replace `path` in one step: a crash leaves the old file or the new one."""
    body = pack(state)
    if _HEADER.size + len(body) > limits.MODEL_BYTES:
        raise InputError(f"The model is over {limits.MODEL_BYTES:,} bytes. Use fewer nodes or inputs.")
    draft = path.parent / f".{path.name}.{os.getpid()}.tmp"
    try:
        with draft.open("wb") as file:
            file.write(_HEADER.pack(MAGIC, FORMAT, hashlib.sha256(body).digest()))
            file.write(body)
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
        return unpack(_read_body(path), kind)
    except OSError as error:
        cause = error.strerror
    except InputError as error:
        cause = str(error)
    raise InputError(f"Cannot open the model {path}: {cause}. Use a file that `sigstream train` wrote.")


def _read_body(path: Path) -> bytes:
    with path.open("rb") as file:
        header = file.read(_HEADER.size)
        if not header or not MAGIC.startswith(header[: len(MAGIC)]):
            raise InputError("it is not a sigstream model" if header else "it is empty")
        if len(header) < _HEADER.size:
            raise InputError("it is truncated")
        _, version, digest = _HEADER.unpack(header)
        if version != FORMAT:
            raise InputError(f"it has format {version}, and this version of sigstream reads format {FORMAT}")
        if path.stat().st_size > limits.MODEL_BYTES:
            raise InputError(f"it is over the limit of {limits.MODEL_BYTES:,} bytes")
        body = file.read()
    if hashlib.sha256(body).digest() != digest:
        raise InputError("it is truncated or damaged (its checksum does not match)")
    return body
