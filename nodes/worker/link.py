"""What a worker and the outlet say to each other.

A worker claims its lanes and is told where they stand. The claim voids any earlier one on those
lanes, so whatever a dead worker left in a queue is ignored. The outlet then takes the worker's
outputs strictly in order. If it ever cannot, as after its own restart, it says that the claim is
lost, and the worker starts over from its checkpoint: one way to recover from everything.
"""

from typing import TypeAlias

import msgspec

from nodes.storage.history import Output, Progress

CONFIRM_EVERY = 4  # outputs; a checkpoint is confirmed at once


class Claim(msgspec.Struct, array_like=True, tag=True):
    token: bytes
    lanes: list[int]


class Delivery(msgspec.Struct, array_like=True, tag=True):
    token: bytes
    number: int  # counts a claim's outputs from 1
    output: Output | None  # None only asks whether `number` outputs have arrived

    @property
    def wants_answer(self) -> bool:
        return not self.output or self.output.checkpoint is not None or self.number % CONFIRM_EVERY == 0


class Granted(msgspec.Struct, array_like=True, tag=True):
    token: bytes
    progress: Progress


class Stored(msgspec.Struct, array_like=True, tag=True):
    token: bytes
    number: int


class Lost(msgspec.Struct, array_like=True, tag=True):
    token: bytes


Question: TypeAlias = Claim | Delivery
Answer: TypeAlias = Granted | Stored | Lost

read_question = msgspec.msgpack.Decoder(Question).decode
read_answer = msgspec.msgpack.Decoder(Answer).decode
