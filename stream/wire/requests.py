"""What a client may ask of the `ingest` and `history` endpoints."""

from typing import Annotated, TypeAlias

import msgspec

from stream.errors import InputError
from stream.wire.delivery import Part
from stream.wire.orders import Order

_MOST = 2**62
_Count: TypeAlias = Annotated[int, msgspec.Meta(ge=0, le=_MOST)]


class Data(msgspec.Struct, tag_field="op", tag="data"):
    parts: list[Part]
    shard: int | None = None  # whom the sender takes us for

    def __post_init__(self) -> None:
        for part in self.parts:
            if len(part.stream) != 16 or not (0 <= part.acknowledged < _MOST and 0 < part.first < _MOST):
                raise ValueError("a part needs a stream of 16 bytes, and numbers that count from 1")


class Hello(msgspec.Struct, tag_field="op", tag="hello"):
    pass


class Status(msgspec.Struct, tag_field="op", tag="status"):
    pass


class Command(msgspec.Struct, tag_field="op", tag="command"):
    """It is carried out once, however often its token is repeated to ask how it went."""

    token: Annotated[bytes, msgspec.Meta(min_length=16, max_length=16)]
    order: Order


class Follow(msgspec.Struct, tag_field="op", tag="follow"):
    id: _Count = 0
    after: tuple[_Count, _Count, _Count] | None = None
    ago: float = 0.0  # with no position, start this many seconds back
    sensors: list[str] | None = None


class Query(msgspec.Struct, tag_field="op", tag="query"):
    """To a shard, for a reading of its stores."""

    name: str
    arguments: msgspec.Raw  # a list; decoding swells it, so that waits until the sender is known


class Sync(msgspec.Struct, tag_field="op", tag="sync"):
    """From a shard to the front: where it listens, what it has to teach, and what it already has."""

    shard: _Count
    source: _Count  # its epoch, in which its lessons are numbered
    forebears: list[tuple[_Count, _Count]]  # of a restored backup: earlier epochs, and their last lessons
    addresses: dict[str, str] | None  # None until it has a model to predict with
    lessons: list[tuple[_Count, bytes]]
    model: tuple[int, bytes] | None  # its version and digest
    parts: list[bytes]
    effect: _Count


Request: TypeAlias = Data | Hello | Status | Command | Follow | Query | Sync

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
