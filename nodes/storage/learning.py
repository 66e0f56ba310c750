"""The learner's store: label timelines, what they have taught, and the model that the workers run.

One commit moves the learner's place in the history, logs the lessons drawn from it and publishes
the version that has learnt them. So each label is learnt exactly once. A whole model is too large
to commit that often: it is saved now and then, and the lessons logged since then rebuild the rest.
"""

import hashlib
import zlib
from collections.abc import Iterator
from typing import TYPE_CHECKING

import msgspec

from nodes.storage.database import Database
from stream.errors import InputError

if TYPE_CHECKING:
    from stream.predictor import Predictor

_NOTICES_KEPT = 20


class Learnt(msgspec.Struct):
    version: int = 0
    seed: str = ""  # the digest of the starting model's file
    seed_version: int = 0
    block: int = 0  # the last prediction and label of the history that have been looked at
    label: int = 0
    windows: int = 0
    unlearnt: int = 0


class Learning(Database):
    FILE = "learning.db"
    SCHEMA = """
        CREATE TABLE progress (id INTEGER PRIMARY KEY, body BLOB);
        CREATE TABLE spans (sensor TEXT, era INTEGER, start REAL, end REAL, label TEXT, open INTEGER,
            stored REAL, PRIMARY KEY (sensor, era, end)) WITHOUT ROWID;
        CREATE TABLE backlog (sensor TEXT, era INTEGER, start REAL, end REAL);
        CREATE TABLE taught (block INTEGER PRIMARY KEY, sensor TEXT, era INTEGER, start REAL, labels BLOB);
        CREATE TABLE lessons (version INTEGER PRIMARY KEY, checksum INTEGER, body BLOB);
        CREATE TABLE published (id INTEGER PRIMARY KEY, version INTEGER, digest BLOB);
        CREATE TABLE parts (digest BLOB PRIMARY KEY, body BLOB);
        CREATE TABLE notices (text TEXT UNIQUE, count INTEGER, latest REAL)
    """

    def progress(self) -> Learnt:
        return msgspec.msgpack.decode(self.value("SELECT body FROM progress") or b"\x80", type=Learnt)

    def set_progress(self, learnt: Learnt) -> None:
        self.execute("REPLACE INTO progress VALUES (0, ?)", (msgspec.msgpack.encode(learnt),))

    def has_backlog(self) -> bool:
        return bool(self.value("SELECT 1 FROM backlog"))

    def log(self, version: int, lessons: bytes) -> None:
        self.execute("INSERT INTO lessons VALUES (?, ?, ?)", (version, zlib.crc32(lessons), lessons))

    def lessons(self, after: int) -> Iterator[tuple[int, bytes]]:
        while row := self.execute(
            "SELECT * FROM lessons WHERE version > ? ORDER BY version", (after,)
        ).fetchone():
            after, checksum, body = row
            if zlib.crc32(body) != checksum:
                raise InputError(f"The lessons of model version {after} in {self.path} are damaged.")
            yield after, body

    def notify(self, text: str, now: float) -> None:
        """Leave a word for `status`."""
        count = self.value("SELECT count FROM notices WHERE text = ?", text) or 0
        self.execute("REPLACE INTO notices VALUES (?, ?, ?)", (text, count + 1, now))
        self.execute(
            "DELETE FROM notices WHERE rowid NOT IN (SELECT rowid FROM notices ORDER BY rowid DESC LIMIT ?)",
            (_NOTICES_KEPT,),
        )

    def notices(self) -> list[dict[str, object]]:
        rows = self.execute("SELECT * FROM notices ORDER BY rowid DESC")
        return [{"text": text, "count": count, "latest": latest} for text, count, latest in rows]

    def publish(self, version: int, predictor: "Predictor | None") -> None:
        """Versions share most of their arrays, and only the new ones are written."""
        from stream.state import pack

        parts: dict[bytes, bytes] = {}
        root = pack([predictor], parts)
        digest = hashlib.sha256(root).digest()
        parts[digest] = root
        stored = {digest for (digest,) in self.execute("SELECT digest FROM parts")}
        self.execute_many("DELETE FROM parts WHERE digest = ?", [(old,) for old in stored - parts.keys()])
        self.execute_many(
            "INSERT INTO parts VALUES (?, ?)", [(new, parts[new]) for new in parts.keys() - stored]
        )
        self.execute("REPLACE INTO published VALUES (0, ?, ?)", (version, digest))

    def published_version(self) -> int:
        return self.value("SELECT version FROM published") or 0

    def published(self, cache: dict[bytes, bytes]) -> "tuple[int, Predictor | None]":
        """The current version. `cache` keeps its parts from one call to the next."""
        import stream.predictor  # noqa: F401
        from stream.state import unpack

        earlier = cache.copy()
        cache.clear()

        def fetch(digest: bytes) -> bytes:
            body = earlier.get(digest)
            if body is None:
                body = self.value("SELECT body FROM parts WHERE digest = ?", digest) or b""
                if hashlib.sha256(body).digest() != digest:
                    raise InputError("a part fails its checksum")
            cache[digest] = body
            return body

        with self.transaction():
            row = self.execute("SELECT version, digest FROM published").fetchone()
            return (row[0], unpack(fetch(row[1]), list, fetch)[0]) if row else (0, None)
