"""The journal: every accepted message, in order. It is the source of truth.

1. A batch is one commit. It holds messages, and the cursors of the streams that sent them.
2. Whatever depends on the wall clock is in it: a batch carries its arrival time, and an empty batch
   says only that time has passed. Replay therefore gives the same windows.
3. Numbers rise by one and are never reused, so the newest batch is never trimmed.

Operators' orders wait here for the learner too and, in a sharded pipeline, so do the shards' lessons.
"""

import math
import zlib
from collections.abc import Iterable, Mapping
from typing import NamedTuple

import msgspec

from nodes.storage.database import Database
from stream.errors import InputError
from stream.wire.delivery import Cursor
from stream.wire.messages import Message

BATCHES_A_READ = 4096
_STREAMS_KEPT = 200_000
_REFUSALS_KEPT = 20

_decode = msgspec.msgpack.Decoder(list[Message]).decode


class Batch(NamedTuple):
    number: int
    arrival: float
    checksum: int
    body: bytes

    @classmethod
    def of(cls, number: int, arrival: float, messages: list[Message]) -> "Batch":
        body = msgspec.msgpack.encode(messages)
        return cls(number, arrival, zlib.crc32(body), body)

    def messages(self) -> list[Message]:
        if zlib.crc32(self.body) != self.checksum:
            raise InputError(f"Batch {self.number} of the journal is damaged.")
        return _decode(self.body)


class Journal(Database):
    FILE = "journal.db"
    SCHEMA = """
        CREATE TABLE batches (number INTEGER PRIMARY KEY, stored REAL, checksum INTEGER, body BLOB);
        CREATE TABLE streams (stream BLOB PRIMARY KEY, taken INTEGER, refused INTEGER, reason TEXT,
            heard REAL) WITHOUT ROWID;
        CREATE TABLE orders (id INTEGER PRIMARY KEY, token BLOB UNIQUE, batch INTEGER, body BLOB);
        CREATE TABLE deliveries (id INTEGER PRIMARY KEY AUTOINCREMENT, checksum INTEGER, body BLOB);
        CREATE TABLE sources (source INTEGER PRIMARY KEY, taken INTEGER);
        CREATE TABLE refusals (total INTEGER PRIMARY KEY, reason TEXT UNIQUE, count INTEGER, latest REAL)
    """

    def newest(self) -> tuple[int, float]:
        """The newest batch's number and arrival time."""
        return self.execute("SELECT number, stored FROM batches ORDER BY number DESC").fetchone() or (0, 0.0)

    def read(self, after: int, budget: int) -> list[Batch]:
        batches = []
        for row in self.execute(
            "SELECT * FROM batches WHERE number > ? ORDER BY number LIMIT ?", (after, BATCHES_A_READ)
        ):
            batches.append(Batch(*row))
            budget -= len(row[-1])
            if budget <= 0:
                break
        return batches

    def cursor(self, stream: bytes) -> Cursor:
        row = self.execute(
            "SELECT taken, refused, reason FROM streams WHERE stream = ?", (stream,)
        ).fetchone()
        return Cursor(*row or ())

    def rejected(self) -> int:
        return self.value("SELECT max(total) FROM refusals") or 0

    def refusals(self) -> list[dict[str, object]]:
        rows = self.execute("SELECT reason, count, latest FROM refusals ORDER BY total DESC")
        return [{"reason": reason, "count": count, "latest": latest} for reason, count, latest in rows]

    def append(
        self,
        batch: Batch,
        cursors: Mapping[bytes, Cursor],
        refusals: Mapping[str, int],
    ) -> None:
        with self.transaction():
            self.execute("INSERT INTO batches VALUES (?, ?, ?, ?)", batch)
            self.execute_many(
                "REPLACE INTO streams VALUES (?, ?, ?, ?, ?)",
                [(stream, c.taken, c.refused, c.reason, batch.arrival) for stream, c in cursors.items()],
            )
            if refusals:
                self.count_refusals(refusals, batch.arrival)

    def count_refusals(self, refusals: Mapping[str, int], now: float) -> None:
        total = self.rejected()
        for reason, count in refusals.items():
            total += count
            self.execute(
                """INSERT INTO refusals VALUES (?, ?, ?, ?) ON CONFLICT (reason) DO UPDATE
                   SET total = excluded.total, count = count + excluded.count, latest = excluded.latest""",
                (total, reason, count, now),
            )
        self.keep_newest("refusals", _REFUSALS_KEPT)

    def order(self, token: bytes, body: bytes, batch: int) -> int:
        """Store an order, unless its token is known. Returns its number."""
        query = "SELECT id FROM orders WHERE token = ?"
        if not self.value(query, token):
            with self.transaction():
                self.execute("INSERT INTO orders VALUES (NULL, ?, ?, ?)", (token, batch, body))
        return int(self.value(query, token))

    def taken(self, source: int, forebears: Iterable[tuple[int, int]]) -> int:
        """The last of a shard's lessons that was stored. A backup shares its first ones with its original."""
        for epoch, shared in (source, math.inf), *forebears:
            if taken := self.value("SELECT taken FROM sources WHERE source = ?", epoch):
                return int(min(taken, shared))
        return 0

    def deliver(
        self, source: int, forebears: Iterable[tuple[int, int]], lessons: Iterable[tuple[int, bytes]]
    ) -> int:
        """Store those of a shard's numbered lessons that are new. Returns the last number taken."""
        taken = self.taken(source, forebears)
        if fresh := [(number, body) for number, body in lessons if number > taken]:
            taken = fresh[-1][0]
            with self.transaction():
                rows = [(zlib.crc32(body), body) for _, body in fresh]
                self.execute_many("INSERT INTO deliveries VALUES (NULL, ?, ?)", rows)
                self.execute("REPLACE INTO sources VALUES (?, ?)", (source, taken))
        return taken

    def delivery(self, after: int) -> tuple[int, int, bytes] | None:
        """The next one's number, checksum and body."""
        query = "SELECT * FROM deliveries WHERE id > ? ORDER BY id LIMIT 1"
        row: tuple[int, int, bytes] | None = self.execute(query, (after,)).fetchone()
        return row

    def trim(self, processed: int, expired: float, budget: int) -> None:
        removable = min(processed, self.newest()[0] - 1)
        self._trim({"batches": f"number <= {removable:d}"}, expired, budget, math.inf)

    def forget_streams(self) -> None:
        """Keep the cursors of the most recent streams only. A forgotten one resumes from its own count."""
        self.execute(
            """DELETE FROM streams
               WHERE heard < (SELECT heard FROM streams ORDER BY heard DESC LIMIT 1 OFFSET ?)""",
            (_STREAMS_KEPT,),
        )
