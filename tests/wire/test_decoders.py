"""Whatever arrives, the decoders give a right result or a clear error."""

import math
import random
import tracemalloc
from collections import Counter

import msgpack
import msgspec
import numpy as np
import pytest

from stream import InputError
from stream.signal.settings import SignalSettings
from stream.wire.messages import Label, Message, MessageReader, Samples
from stream.wire.requests import read_request
from tests.wire.mutation import MESSAGES, spoil_bytes, spoil_values

read_message = MessageReader(SignalSettings(("x", "y"), rate=50.0, window=32, hop=16)).read
REQUESTS = [
    {"op": "data", "parts": [[bytes(16), 0, 0, 1, [b"one", b"two"]]], "shard": 1},
    {"op": "follow", "id": 1, "after": [0, 1, 2], "ago": 0.5, "sensors": ["s"]},
    {"op": "command", "token": bytes(16), "order": {"do": "rename", "old": "a", "new": "b", "merge": True}},
    {"op": "command", "token": bytes(16), "order": {"do": "load", "digest": "0" * 64, "source": "file"}},
    {"op": "query", "name": "page_of", "arguments": ["labels", 0, 9]},
    {"op": "status"},
]
# Other keys may hold anything, even what is not msgpack to another library.
Sent = msgspec.defstruct(
    "Sent", [(key, msgspec.Raw, msgspec.Raw(b"\xc0")) for key in ("sensor", "samples", "channels", "label")]
)


def survivors(read, examples, count):
    """Each spoilt frame that is taken, and what it is taken for."""
    chance, outcomes = random.Random(0), Counter()
    for _ in range(count):
        frame = msgpack.packb(spoil_values(chance, good := chance.choice(examples)))
        frame = spoil_bytes(chance, msgpack.packb(good)) if chance.random() < 0.4 else frame
        try:
            yield frame, read(frame)
            outcomes["taken"] += 1
        except InputError as error:
            outcomes["refused"] += 1
            assert len(str(error).encode().split()) > 3  # it can be stored, which a lone surrogate cannot
    assert min(outcomes["taken"], outcomes["refused"]) > count / 20


def test_a_held_source_is_not_weighed_as_if_it_were_resampled():
    read = MessageReader(SignalSettings(("sound", "heat"), rate=48_000.0, window=4096, hop=4096)).read
    hourly = {"sensor": "s", "channels": ["heat"], "rate": 1 / 3600, "samples": [[21.5]]}
    assert read(msgpack.packb(hourly)).width == 1


def test_a_message_that_is_taken_says_what_was_sent():
    for frame, message in survivors(read_message, MESSAGES, 20_000):
        fields = msgspec.structs.asdict(msgspec.msgpack.decode(frame, type=Sent))
        sent = {key: msgpack.unpackb(value) for key, value in fields.items()}
        assert message.sensor == sent["sensor"] and message.sensor.strip()
        assert msgspec.msgpack.decode(msgspec.msgpack.encode(message), type=Message) == message
        if isinstance(message, Samples):
            chunk = message.chunk(0.0)
            with np.errstate(over="ignore"):
                values = (
                    sent["samples"]
                    if type(sent["samples"]) is bytes
                    else np.array(sent["samples"], "<f4").tobytes()
                )
            assert chunk.samples.tobytes() == values and chunk.samples.shape[1] == len(
                sent.get("channels") or "xy"
            )
            assert chunk.times is None or (np.isfinite(chunk.times).sum() == len(chunk.samples))
            assert chunk.t0 is None or math.isfinite(chunk.t0)
        elif isinstance(message, Label):
            assert message.label == (None if sent["label"] is None else str(sent["label"]))
            assert (message.start is None) != (message.last is None)
            assert None in (message.start, message.end) or message.start < message.end


def test_a_request_that_is_taken_fits_the_database():
    for frame, request in survivors(lambda frame: read_request([frame]), REQUESTS, 10_000):
        assert type(request).__name__.lower().encode() in frame
        numbers = [*(getattr(request, "after", None) or ())]
        numbers += [n for part in getattr(request, "parts", ()) for n in (part.acknowledged, part.first)]
        assert all(0 <= number < 2**63 for number in numbers)


@pytest.mark.parametrize(
    "value",
    [
        b"\xdd\xff\xff\xff\xff",
        b"\xc6\xff\xff\xff\xff",
        b"\xdf\xff\xff\xff\xff",
        b"\x91" * 10**6,
        msgpack.packb([{}] * 2**18),
    ],
    ids=["a vast list", "vast bytes", "a vast map", "deep nesting", "many empty maps"],
)
def test_a_frame_that_claims_much_costs_little(value):
    frames = [
        (read_message, b"\x82\xa6sensor\xa1s" + msgpack.packb(key) + value)
        for key in ("samples", "channels", "other")
    ]
    for op, key in (("data", "parts"), ("follow", "sensors"), ("query", "arguments")):
        frames.append(
            (
                lambda frame: read_request([frame]),
                b"\x82\xa2op" + msgpack.packb(op) + msgpack.packb(key) + value,
            )
        )
    for read, frame in frames:
        tracemalloc.start()
        try:
            with pytest.raises(InputError):
                read(frame)
            assert tracemalloc.get_traced_memory()[1] < 2**20 + 10 * len(frame), frame[:24]
        finally:
            tracemalloc.stop()
