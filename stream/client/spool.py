"""A publisher's queue on disk, which outlasts a long outage and the publisher itself."""

import os
import sqlite3
from contextlib import suppress
from pathlib import Path

from stream.errors import InputError

_APPLICATION = int.from_bytes(b"sgsp")
_FORMAT = 1


class SpoolQueue:
    def __init__(self, path: Path) -> None:
        self._path = path
        try:
            self._db = sqlite3.connect(path, timeout=0, check_same_thread=False)
            self._open()
        except sqlite3.Error as error:
            in_use = error.sqlite_errorcode == sqlite3.SQLITE_BUSY
            cause = "another Publisher has it open" if in_use else error
            raise InputError(f"Cannot spool to {path}: {cause}. Choose another file.") from None

    def _open(self) -> None:
        db = self._db
        db.execute("PRAGMA locking_mode = EXCLUSIVE")
        kind = db.execute("SELECT * FROM pragma_application_id, pragma_user_version").fetchone()
        if db.execute("SELECT 1 FROM sqlite_schema").fetchone() and kind != (_APPLICATION, _FORMAT):
            db.close()
            raise InputError(f"{self._path} is not a spool that this release can read. Choose another file.")
        # It shrinks again after an outage, for a small board may need the room.
        db.executescript(f"""
            PRAGMA auto_vacuum = FULL; PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;
            BEGIN; PRAGMA application_id = {_APPLICATION}; PRAGMA user_version = {_FORMAT};
            CREATE TABLE IF NOT EXISTS messages (number INTEGER PRIMARY KEY, stream BLOB, body BLOB); COMMIT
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
        try:
            with self._db:
                self._db.execute(
                    "INSERT INTO messages VALUES (?, ?, ?)", (self.last + 1, self.stream, message)
                )
        except sqlite3.OperationalError as error:
            raise OSError(
                f"The disk that holds {self._path} is full or failing ({error}). The message was not taken."
            ) from None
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
        query = "SELECT total(length(body)) FROM messages WHERE number > ? AND number <= ?"
        self.size -= int(self._db.execute(query, (self.acknowledged, through)).fetchone()[0])
        self.acknowledged = through
        # On a full disk delivery must go on. What stays behind is a repeat, which the pipeline ignores.
        with suppress(sqlite3.OperationalError), self._db:
            self._db.execute("DELETE FROM messages WHERE number <= ?", (through,))

    def close(self) -> None:
        self._db.close()
