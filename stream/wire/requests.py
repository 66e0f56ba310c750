"""What a client may ask of the `ingest` and `history` endpoints."""

from typing import Annotated, TypeAlias

import msgspec

from stream.errors import InputError
from stream.wire.delivery import Part

_MOST = 2**62
_Count: TypeAlias = Annotated[int, msgspec.Meta(ge=0, le=_MOST)]


class Data(msgspec.Struct, tag_field="op", tag="data"):
    parts: list[Part]

    def __post_init__(self) -> None:
        for part in self.parts:
            if len(part.stream) != 16 or not (0 <= part.acknowledged < _MOST and 0 < part.first < _MOST):
                raise ValueError("a part needs a stream of 16 bytes, and numbers that count from 1")


class Hello(msgspec.Struct, tag_field="op", tag="hello"):
    pass


class Status(msgspec.Struct, tag_field="op", tag="status"):
    pass


class Follow(msgspec.Struct, tag_field="op", tag="follow"):
    id: _Count = 0
    after: tuple[_Count, _Count, _Count] | None = None
    ago: float = 0.0  # with no position, start this many seconds back
    sensors: list[str] | None = None


Request: TypeAlias = Data | Hello | Status | Follow

_decode = msgspec.msgpack.Decoder(Request).decode


def read_request(frames: list[bytes]) -> Request:
    if len(frames) != 1:
        raise InputError("A request is one frame, from a DEALER socket.")
    try:
        request: Request = _decode(frames[0])
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise InputError(f"A request is malformed: {error}. Bare messages go to the push endpoint.") from None
    return request


def refusal(reason: str) -> dict[str, object]:
    return {"op": "error", "reason": reason}
