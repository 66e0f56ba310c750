"""Acknowledged delivery of numbered messages, as two state machines.

The rules, and why they hold:

1. The sender keeps a message until an `Ack` says that it is stored. A successful send proves
   nothing, because queues die with their process.
2. The receiver takes only the message after its cursor, and commits both together before it
   acknowledges. So a repeat is never stored twice, and a crash never leaves a hole.
3. An `Ack` echoes the highest number that the sender has claimed to have sent. If less is stored,
   something was lost, and the sender goes back. It then starts a new generation, so that echoes of
   the old one cannot send it back again. After a silence it sends an empty `Part` to get an echo,
   so nobody has to notice a reconnect.
4. A refused message uses up its number like any other. Refusals are counted beside the cursor, so
   a lost `Ack` cannot hide one.
5. An `Ack` grants credit in bytes. With none, the sender waits, and so does its caller.
"""

import math
import os
from collections import deque
from dataclasses import dataclass
from typing import NamedTuple, Protocol

FIRST_CREDIT = 64 * 2**10
PART_BYTES = 256 * 2**10
PROBE_AFTER = 0.4  # seconds of silence


class Part(NamedTuple):
    stream: bytes
    generation: int
    acknowledged: int  # lets a receiver that has forgotten this stream pick it up
    first: int
    messages: list[bytes]


class Ack(NamedTuple):
    stream: bytes
    generation: int
    highest: int
    stored: int
    credit: int
    refused: int
    reason: str  # for the latest refusal
    hold: str  # why nothing can be stored now, if so


class Queue(Protocol):
    """The messages numbered `acknowledged + 1` to `last`."""

    stream: bytes
    acknowledged: int
    last: int
    size: int

    def append(self, message: bytes) -> None: ...

    def read(self, first: int, budget: int) -> list[bytes]:
        """Messages from `first` on, up to and including the one that exhausts `budget` bytes."""

    def drop(self, through: int) -> None: ...

    def close(self) -> None: ...


class MemoryQueue:
    def __init__(self) -> None:
        self.stream = os.urandom(16)
        self.acknowledged = self.last = self.size = 0
        self._messages: dict[int, bytes] = {}

    def append(self, message: bytes) -> None:
        self.last += 1
        self.size += len(message)
        self._messages[self.last] = message

    def read(self, first: int, budget: int) -> list[bytes]:
        messages = []
        while budget > 0 and first <= self.last:
            messages.append(self._messages[first])
            budget -= len(messages[-1])
            first += 1
        return messages

    def drop(self, through: int) -> None:
        self.size -= sum(map(len, map(self._messages.pop, range(self.acknowledged + 1, through + 1))))
        self.acknowledged = through

    def close(self) -> None:
        self._messages.clear()


class Outbox:
    """The sending end of one stream."""

    def __init__(self, queue: Queue) -> None:
        self.queue = queue
        self.refused = 0
        self.reason = self.hold = ""
        self._sent = queue.acknowledged
        self._generation = 0
        self._credit = FIRST_CREDIT
        self._in_flight: deque[tuple[int, int]] = deque()  # each part's last number and size
        self._in_flight_bytes = 0
        self._probe_at = -math.inf

    @property
    def settled(self) -> bool:
        return self.queue.acknowledged == self.queue.last

    def take(self, now: float) -> Part | None:
        """What to send now, if anything."""
        if self.settled:
            return None
        first = self._sent + 1
        messages = self.queue.read(first, min(self._credit - self._in_flight_bytes, PART_BYTES))
        if not messages and now < self._probe_at:
            return None
        if not messages or not self._in_flight:
            self._probe_at = now + PROBE_AFTER
        if messages:
            size = sum(map(len, messages))
            self._sent += len(messages)
            self._in_flight.append((self._sent, size))
            self._in_flight_bytes += size
        return Part(self.queue.stream, self._generation, self.queue.acknowledged, first, messages)

    def receive(self, ack: Ack, now: float) -> None:
        self._probe_at = now + PROBE_AFTER
        self._credit, self.hold = ack.credit, ack.hold
        self.refused, self.reason = ack.refused, ack.reason
        if self.queue.acknowledged < ack.stored <= self.queue.last:
            self.queue.drop(ack.stored)
        if ack.generation == self._generation and self.queue.acknowledged < ack.highest:
            self.rewind()
        self._sent = max(self._sent, self.queue.acknowledged)
        while self._in_flight and self._in_flight[0][0] <= self.queue.acknowledged:
            self._in_flight_bytes -= self._in_flight.popleft()[1]

    def hurry(self) -> None:
        """Probe now. The receiver answers a probe at once, and may take its time otherwise."""
        self._probe_at = -math.inf

    def rewind(self) -> None:
        """Send again all that is not acknowledged."""
        self._generation += 1
        self._sent = self.queue.acknowledged
        self._in_flight.clear()
        self._in_flight_bytes = 0


@dataclass(slots=True)
class Cursor:
    """The receiving end of one stream. It is committed with the messages that it has taken."""

    taken: int = 0
    refused: int = 0
    reason: str = ""

    def take(self, part: Part) -> list[bytes]:
        """The messages of `part` that come next."""
        self.taken = max(self.taken, part.acknowledged)
        repeats = self.taken + 1 - part.first
        if repeats < 0:
            return []
        fresh = part.messages[repeats:]
        self.taken += len(fresh)
        return fresh

    def refuse(self, reason: str) -> None:
        self.refused += 1
        self.reason = reason

    def ack(self, part: Part, credit: int, hold: str = "") -> Ack:
        highest = part.first + len(part.messages) - 1
        return Ack(part.stream, part.generation, highest, self.taken, credit, self.refused, self.reason, hold)
