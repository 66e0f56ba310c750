"""State as bytes, with no pickle: msgpack plus tuples, arrays and registered dataclasses.

Unpacking builds only classes marked `@storable`, and only by calling them with their fields. A
class's name and field names are therefore part of the stored format.
"""

import dataclasses
import hashlib
import zlib
from collections.abc import Callable
from functools import cache
from typing import Any, TypeAlias, TypeVar

import msgpack
import numpy as np
from numpy.typing import NDArray

from stream.errors import InputError

T = TypeVar("T")
Fetch: TypeAlias = Callable[[bytes], NDArray[Any]]

_TUPLE, _ARRAY, _RECORD, _REFERENCE = range(4)
_NUMERIC_KINDS = "biuf"
_SHARED_FROM_BYTES = 4096
_MAX_DEPTH = 16
_classes: dict[str, type] = {}


def storable(kind: type[T]) -> type[T]:
    """Let `pack` and `unpack` carry this dataclass. Fields with `init=False` are caches, and are left out."""
    if _classes.setdefault(kind.__name__, kind) is not kind:
        raise TypeError(f"two storable classes are named {kind.__name__}")
    return kind


def pack(value: object, shared: dict[bytes, bytes] | None = None) -> bytes:
    """Encode `value`. Large arrays go into `shared`, if given, by digest: versions of a model share most."""

    def extend(item: Any) -> Any:
        if isinstance(item, np.generic):
            return item.item()
        if isinstance(item, tuple):
            return msgpack.ExtType(_TUPLE, pack(list(item), shared))
        if isinstance(item, np.ndarray) and item.dtype.kind in _NUMERIC_KINDS:
            if shared is None or item.nbytes < _SHARED_FROM_BYTES:
                return msgpack.ExtType(_ARRAY, pack([item.dtype.str, list(item.shape), item.tobytes()]))
            digest = hashlib.sha256(data := pack(item)).digest()
            shared[digest] = data
            return msgpack.ExtType(_REFERENCE, digest)
        if _classes.get(type(item).__name__) is type(item):
            fields = {name: getattr(item, name) for name in _field_names(type(item).__name__)}
            return msgpack.ExtType(_RECORD, pack([type(item).__name__, fields], shared))
        raise TypeError(f"{type(item).__name__} is not storable")

    # Every nested value gets a buffer, and one of the usual size costs more than packing it does.
    packed: bytes = msgpack.packb(value, default=extend, strict_types=True, buf_size=1024)
    return packed


@cache
def _field_names(name: str) -> list[str]:
    return [field.name for field in dataclasses.fields(_classes[name]) if field.init]


def seal(value: object) -> bytes:
    """`pack` with a checksum, for state that has no other."""
    data = pack(value)
    return zlib.crc32(data).to_bytes(4) + data


def unseal(data: bytes, kind: type[T]) -> T:
    if zlib.crc32(data[4:]).to_bytes(4) != data[:4]:
        raise InputError("it fails its checksum")
    return unpack(data[4:], kind)


def unpack(data: bytes, kind: type[T], fetch: Fetch | None = None) -> T:
    """Decode a `kind`. `fetch` finds and unpacks the arrays that `pack` shared."""
    try:
        value = _unpack(data, fetch, 0)
    except (ValueError, TypeError, LookupError, AttributeError, OverflowError) as error:
        raise InputError(f"its contents are damaged ({error})") from None
    if not isinstance(value, kind):
        raise InputError(f"it holds a {type(value).__name__}, not a {kind.__name__}")
    return value


def _unpack(data: bytes, fetch: Fetch | None, depth: int) -> Any:
    if depth > _MAX_DEPTH:
        raise ValueError("nested too deeply")

    def restore(code: int, body: bytes) -> Any:
        if code == _REFERENCE and fetch:
            return fetch(body)
        parts = _unpack(body, fetch, depth + 1)
        if code == _TUPLE:
            return tuple(parts)
        if code == _RECORD:
            return _classes[parts[0]](**parts[1])
        if code == _ARRAY and np.dtype(parts[0]).kind in _NUMERIC_KINDS:
            return np.frombuffer(parts[2], parts[0]).reshape(parts[1]).copy()
        raise ValueError(f"unknown type {code}")

    return msgpack.unpackb(data, ext_hook=restore, strict_map_key=False)
