"""A publisher's queue on disk, which outlasts a long outage and the publisher itself."""

import os
import sqlite3
from pathlib import Path

from stream.errors import InputError

_APPLICATION = int.from_bytes(b"sgsp")
_FORMAT = 1


class SpoolQueue:
    def __init__(self, path: Path) -> None:
        try:
            self._db = sqlite3.connect(path, timeout=0, check_same_thread=False)
            self._open(path)
        except sqlite3.Error as error:
            raise InputError(f"Cannot spool to {path}: {error}. Give each publisher its own file.") from None

    def _open(self, path: Path) -> None:
        db = self._db
        db.execute("PRAGMA locking_mode = EXCLUSIVE")
        (kind,), (version,) = (
            db.execute(f"PRAGMA {name}").fetchone() for name in ("application_id", "user_version")
        )
        if db.execute("SELECT 1 FROM sqlite_schema").fetchone() and (kind, version) != (
            _APPLICATION,
            _FORMAT,
        ):
            raise InputError(f"{path} is not a spool that this release can read. Choose another file.")
        db.executescript(f"""
            PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;
            PRAGMA application_id = {_APPLICATION}; PRAGMA user_version = {_FORMAT};
            CREATE TABLE IF NOT EXISTS messages (number INTEGER PRIMARY KEY, stream BLOB, body BLOB);
        """)
        stream, first, last, size = db.execute(
            "SELECT stream, min(number), max(number), total(length(body)) FROM messages"
        ).fetchone()
        # An empty spool starts a new stream, so devices cloned from one image do not pass for each other.
        self.stream: bytes = stream or os.urandom(16)
        self.acknowledged: int = (first or 1) - 1
        self.last: int = last or 0
        self.size = int(size)

    def append(self, message: bytes) -> None:
        with self._db:
            self._db.execute("INSERT INTO messages VALUES (?, ?, ?)", (self.last + 1, self.stream, message))
        self.last += 1
        self.size += len(message)

    def read(self, first: int, budget: int) -> list[bytes]:
        messages = []
        for (body,) in self._db.execute(
            "SELECT body FROM messages WHERE number >= ? ORDER BY number", (first,)
        ):
            if budget <= 0:
                break
            messages.append(body)
            budget -= len(body)
        return messages

    def drop(self, through: int) -> None:
        with self._db:
            dropped = self._db.execute(
                "DELETE FROM messages WHERE number <= ? RETURNING length(body)", (through,)
            )
            self.size -= sum(size for (size,) in dropped)
        self.acknowledged = through

    def close(self) -> None:
        self._db.close()
