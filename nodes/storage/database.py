"""SQLite as every store here uses it: one writer at a time, any readers, and a commit that is on the disk."""

import sqlite3
import time
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, ClassVar

from stream.errors import InputError

WAY_BACK = "Restore a backup, or move the folder aside and start from the newest file in its models folder."

# A commit touches a few index pages for each sensor, which a writer should not have to read again.
_READER_CACHE_KIB, _WRITER_CACHE_KIB = 2048, 8192
_TRIM_SECONDS = 0.1  # at a time, so that trimming never stalls a node for long


class Database:
    FILE: ClassVar[str]
    SCHEMA: ClassVar[str]

    def __init__(self, folder: Path, *, write: bool = False) -> None:
        self.path = folder / self.FILE
        if not self.path.is_file():
            raise InputError(f"{self.path} is missing. {WAY_BACK}")
        self._db = sqlite3.connect(self.path, timeout=30, isolation_level=None)
        self._db.executescript(f"""
            PRAGMA synchronous = FULL; PRAGMA fullfsync = ON; PRAGMA query_only = {not write};
            PRAGMA wal_autocheckpoint = 4000; PRAGMA journal_size_limit = {24 * 2**20};
            PRAGMA secure_delete = OFF;
            PRAGMA cache_size = -{_WRITER_CACHE_KIB if write else _READER_CACHE_KIB};
        """)
        self._begin = "BEGIN IMMEDIATE" if write else "BEGIN"
        self.execute = self._db.execute
        self.execute_many = self._db.executemany

    @classmethod
    def create(cls, folder: Path) -> None:
        db = sqlite3.connect(folder / cls.FILE, isolation_level=None)
        db.executescript(f"PRAGMA journal_mode = WAL; BEGIN; {cls.SCHEMA}; COMMIT")
        db.close()

    def value(self, query: str, *arguments: object) -> Any:
        """The first column of the first row, or None."""
        row = self.execute(query, arguments).fetchone()
        return row and row[0]

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """Writes are all or nothing, and reads see one moment."""
        self.execute(self._begin)
        try:
            yield
            self.commit()
        finally:
            self._db.rollback()

    def commit(self) -> None:
        self._db.commit()

    def keep_newest(self, table: str, count: int) -> None:
        oldest_kept = f"SELECT rowid FROM {table} ORDER BY rowid DESC LIMIT 1 OFFSET ?"
        self.execute(f"DELETE FROM {table} WHERE rowid < ({oldest_kept})", (count - 1,))

    def copy_to(self, folder: Path) -> None:
        with closing(sqlite3.connect(folder / self.FILE)) as copy:
            self._db.backup(copy)

    def close(self) -> None:
        self._db.close()

    @property
    def used_bytes(self) -> int:
        pages, free, size = (
            self.value(f"PRAGMA {name}") for name in ("page_count", "freelist_count", "page_size")
        )
        return int((pages - free) * size)

    def _trim(self, tables: Mapping[str, str], expired: float, budget: int, needed_from: float) -> None:
        """Remove the oldest rows: those stored by `expired`, then more until `budget` bytes are enough.

        `tables` maps each table to a condition that its removable rows meet. Rows stored from
        `needed_from` on stay regardless. Freed pages are reused, so the file's size levels off.
        """
        deadline = time.monotonic() + _TRIM_SECONDS
        with self.transaction():
            while time.monotonic() < deadline:
                cutoff = expired
                if (used := self.used_bytes) > budget:
                    cutoff = max(
                        cutoff, min(self._stored_early(table, used - budget, used) for table in tables)
                    )
                removed = 0
                for table, removable in tables.items():
                    if (
                        self.value(f"SELECT stored FROM {table} ORDER BY rowid LIMIT 1") or needed_from
                    ) <= cutoff:
                        removed += self.execute(
                            f"""DELETE FROM {table}
                                WHERE rowid IN (SELECT rowid FROM {table} ORDER BY rowid LIMIT 500)
                                AND stored <= ? AND stored < ? AND {removable}""",
                            (cutoff, needed_from),
                        ).rowcount
                if not removed:
                    return

    def _stored_early(self, table: str, excess: int, used: int) -> float:
        """When a row near the front was stored: further in for a larger excess, so that few rounds do."""
        first, last = (self.value(f"SELECT {end}(rowid) FROM {table}") for end in ("min", "max"))
        if first is None:
            return float("inf")
        row = first + (last - first) * excess // used
        return float(self.value(f"SELECT stored FROM {table} WHERE rowid >= ? ORDER BY rowid LIMIT 1", row))


def is_full(error: sqlite3.Error) -> bool:
    """Whether the disk refused a write, which it may stop doing."""
    return getattr(error, "sqlite_errorcode", 0) & 0xFF in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR)


def describe(error: sqlite3.Error, folder: str) -> str | None:
    """The fault in a user's words, or None if it is a bug of ours."""
    if is_full(error):
        return f"The disk that holds {folder} is full or failing ({error}). Free some space."
    if getattr(error, "sqlite_errorcode", 0) & 0xFF in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
        return f"The state in {folder} is damaged ({error}). {WAY_BACK}"
    return None
