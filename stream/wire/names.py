"""What a sensor or a class may be called, and where its name places a sensor."""

import hashlib
import re

from stream import limits
from stream.errors import InputError

_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\ud800-\udfff]")


def check_name(name: object, what: str) -> str:
    if not isinstance(name, str) or not name.strip():
        raise InputError(f"A {what} needs a name, as text, not {name!r:.40}.")
    if len(name) > limits.NAME_LENGTH:
        raise InputError(f"The {what} name {name[:20]!r}... is over {limits.NAME_LENGTH} characters long.")
    if _CONTROL.search(name):
        raise InputError(f"The {what} name {name!r} holds a control character. Remove it.")
    return name


def lane_of(sensor: str) -> int:
    """Workers share out a shard's sensors by lane."""
    return _hash(sensor) % limits.WORKERS


def shard_of(sensor: str, shards: int) -> int:
    return _hash(sensor) // limits.WORKERS % shards


def _hash(sensor: str) -> int:
    """A CRC would send runs of numbered names to one place."""
    return int.from_bytes(hashlib.blake2s(sensor.encode(), digest_size=4).digest(), "little")
