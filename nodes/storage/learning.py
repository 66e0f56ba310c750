"""The learner's store: label timelines, what they have taught, and the model that the workers run.

One commit moves the learner's place in the history, logs the lessons drawn from it and publishes
the version that has learnt them. So each label is learnt exactly once. A whole model is too large
to commit that often: it is saved now and then, and the lessons logged since then rebuild the rest.
On a shard the logged lessons wait to be sent to the front, and the model is a copy of the front's.
"""

import hashlib
import zlib
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any

import msgspec

from nodes.storage.database import Database
from stream.errors import InputError
from stream.wire.orders import Effect

if TYPE_CHECKING:
    from stream.predictor import Predictor

_NOTICES_KEPT = 20

_read_effect = msgspec.msgpack.Decoder(Effect).decode


class Learnt(msgspec.Struct):
    version: int = 0
    frozen: bool = False  # learning goes on, but its versions are not published
    seed: str = ""  # the digest of the starting model's file
    seed_version: int = 0
    windows: int = 0
    unlearnt: int = 0
    # The last of each that has been dealt with.
    block: int = 0
    label: int = 0
    order: int = 0
    effect: int = 0
    delivery: int = 0
    # In a backup: the epoch and version of each state that it descends from, the nearest first.
    forebears: list[tuple[int, int]] = []


class Learning(Database):
    FILE = "learning.db"
    SCHEMA = """
        CREATE TABLE progress (id INTEGER PRIMARY KEY, body BLOB);
        CREATE TABLE spans (sensor TEXT, era INTEGER, start REAL, end REAL, label TEXT, known REAL,
            given REAL, PRIMARY KEY (sensor, era, end)) WITHOUT ROWID;
        CREATE TABLE backlog (sensor TEXT, era INTEGER, start REAL, end REAL);
        CREATE TABLE taught (block INTEGER PRIMARY KEY, sensor TEXT, era INTEGER, start REAL, labels BLOB,
            scored BLOB);
        CREATE TABLE lessons (version INTEGER PRIMARY KEY, checksum INTEGER, body BLOB);
        CREATE TABLE versions (version INTEGER PRIMARY KEY, made REAL, note TEXT, origin INTEGER);
        CREATE TABLE portraits (version INTEGER PRIMARY KEY, made REAL, body BLOB);
        CREATE TABLE published (id INTEGER PRIMARY KEY, version INTEGER, digest BLOB);
        CREATE TABLE parts (digest BLOB PRIMARY KEY, body BLOB);
        CREATE TABLE answers (id INTEGER PRIMARY KEY, made REAL, error TEXT, effect BLOB);
        CREATE TABLE notices (text TEXT UNIQUE, count INTEGER, latest REAL);
        CREATE TABLE scores (sensor TEXT, truth TEXT, predicted TEXT, count INTEGER,
            PRIMARY KEY (sensor, truth, predicted)) WITHOUT ROWID;
        CREATE TABLE trend (start INTEGER PRIMARY KEY, scored INTEGER, correct INTEGER);
        CREATE TABLE drifts (id INTEGER PRIMARY KEY, stored REAL, sensor TEXT, cause TEXT, time REAL);
        CREATE TABLE drifted (sensor TEXT PRIMARY KEY) WITHOUT ROWID;
        CREATE TABLE requests (sensor TEXT, guess TEXT, era INTEGER, start REAL, end REAL, block INTEGER,
            reason TEXT, rank REAL, PRIMARY KEY (sensor, guess)) WITHOUT ROWID;
        CREATE TABLE spent (stored REAL)
    """

    def progress(self) -> Learnt:
        return msgspec.msgpack.decode(self.value("SELECT body FROM progress") or b"\x80", type=Learnt)

    def set_progress(self, learnt: Learnt) -> None:
        self.execute("REPLACE INTO progress VALUES (0, ?)", (msgspec.msgpack.encode(learnt),))

    def has_backlog(self) -> bool:
        return bool(self.value("SELECT 1 FROM backlog"))

    def is_behind(self, learnt: Learnt, newest_label: int) -> bool:
        """Whether there is more than new windows to deal with."""
        return newest_label > learnt.label or self.has_backlog() or bool(self.effects(learnt.effect))

    def log(self, version: int, lessons: bytes) -> None:
        self.execute("INSERT INTO lessons VALUES (?, ?, ?)", (version, zlib.crc32(lessons), lessons))

    def lessons(self, after: int) -> Iterator[tuple[int, bytes]]:
        query = "SELECT * FROM lessons WHERE version > ? ORDER BY version LIMIT 1"
        while row := self.execute(query, (after,)).fetchone():
            after, checksum, body = row
            if zlib.crc32(body) != checksum:
                raise InputError(f"The lessons of model version {after} in {self.path} are damaged.")
            yield after, body

    def add_version(self, version: int, made: float, note: str, origin: int | None = None) -> None:
        self.execute("INSERT INTO versions VALUES (?, ?, ?, ?)", (version, made, note, origin or version))

    def logged_bytes(self, after: int = 0) -> int:
        return int(self.value("SELECT total(length(body)) FROM lessons WHERE version > ?", after))

    def effects(self, after: int) -> list[tuple[int, float, Effect]]:
        """What the orders since that one mean for the labels, and when each was carried out."""
        query = "SELECT id, made, effect FROM answers WHERE id > ? AND effect NOT NULL ORDER BY id"
        return [(number, made, _read_effect(body)) for number, made, body in self.execute(query, (after,))]

    def notify(self, text: str, now: float) -> None:
        """Leave a word for `status`."""
        count = self.value("SELECT count FROM notices WHERE text = ?", text) or 0
        self.execute("REPLACE INTO notices VALUES (?, ?, ?)", (text, count + 1, now))
        self.keep_newest("notices", _NOTICES_KEPT)

    def notices(self) -> list[dict[str, object]]:
        rows = self.execute("SELECT * FROM notices ORDER BY rowid DESC")
        return [{"text": text, "count": count, "latest": latest} for text, count, latest in rows]

    def publish(self, version: int, predictor: "Predictor | None") -> None:
        from stream.state import pack

        parts: dict[bytes, bytes] = {}
        root = pack([predictor], parts)
        digest = hashlib.sha256(root).digest()
        self.publish_parts(version, digest, parts | {digest: root})

    def publish_parts(self, version: int, root: bytes, parts: Mapping[bytes, bytes | None]) -> None:
        """Versions share most of their arrays, and only the new ones are written. The others may be None."""
        stored = set(self.digests())
        self.execute_many("DELETE FROM parts WHERE digest = ?", [(old,) for old in stored - parts.keys()])
        self.execute_many(
            "INSERT INTO parts VALUES (?, ?)", [(new, parts[new]) for new in parts.keys() - stored]
        )
        self.execute("REPLACE INTO published VALUES (0, ?, ?)", (version, root))

    def digests(self) -> list[bytes]:
        return [digest for (digest,) in self.execute("SELECT digest FROM parts")]

    def part(self, digest: bytes) -> bytes:
        body: bytes = self.value("SELECT body FROM parts WHERE digest = ?", digest) or b""
        if hashlib.sha256(body).digest() != digest:
            raise InputError("a part fails its checksum")
        return body

    def published_version(self) -> int:
        return self.value("SELECT version FROM published") or 0

    def published(self, cache: dict[bytes, Any]) -> "tuple[int, Predictor | None]":
        """The current version. `cache` keeps its arrays from one call to the next."""
        import numpy as np

        import stream.predictor  # noqa: F401
        from stream.state import unpack

        earlier = cache.copy()
        cache.clear()

        def fetch(digest: bytes) -> Any:
            cache[digest] = earlier[digest] if digest in earlier else unpack(self.part(digest), np.ndarray)
            return cache[digest]

        with self.transaction():
            row = self.execute("SELECT version, digest FROM published").fetchone()
            return (row[0], unpack(self.part(row[1]), list, fetch)[0]) if row else (0, None)
