"""Crash points and planted bugs for the daemons, which have no hooks of their own.

Python imports this at start when its folder is on PYTHONPATH. SIGSTREAM_FAULTS names a folder:

    armed              while it exists, a node dies once just before and once just after a commit
                       that writes each table. It may list tables; if empty, it means all.
    NODE TABLE WHEN    left by each such death, so that the next process gets further
    plant              names a bug to put into ingest
"""

import os
import re
import signal
import sys
import time
from pathlib import Path
from typing import Any

_WRITTEN = re.compile(r"(?:INTO|UPDATE|DELETE FROM) (?:OR \w+ )?(\w+)")


def set_crash_points(folder: Path, node: str) -> None:
    from nodes.storage.database import Database

    open_database, commit = Database.__init__, Database.commit
    written: set[str] = set()

    def noting(run: Any) -> Any:
        def run_and_note(query: str, *arguments: Any) -> Any:
            cursor = run(query, *arguments)
            if cursor.rowcount > 0 and (table := _WRITTEN.search(query)):
                written.add(table[1])
            return cursor

        return run_and_note

    def open_and_watch(database: Any, *arguments: Any, **options: Any) -> None:
        open_database(database, *arguments, **options)
        database.execute, database.execute_many = noting(database.execute), noting(database.execute_many)

    def crash(when: str) -> None:
        try:
            tables = written.intersection((folder / "armed").read_text().split() or written)
        except FileNotFoundError:
            return
        marks = [folder / f"{node} {table} {when}" for table in tables]
        if not all(mark.exists() for mark in marks):
            for mark in marks:
                mark.touch()
            time.sleep(0.05)  # whatever it has said too early gets out
            os.kill(os.getpid(), signal.SIGKILL)

    def commit_or_crash(database: Any) -> None:
        if written:
            crash("before")
        commit(database)
        if written:
            crash("after")
        written.clear()

    Database.__init__, Database.commit = open_and_watch, commit_or_crash


def acknowledge_early() -> None:
    from nodes.ingest.node import Ingest

    commit = Ingest._commit

    def acknowledge_then_commit(ingest: Any) -> None:
        ingest._acknowledge()
        commit(ingest)

    Ingest._commit = acknowledge_then_commit


def take_duplicates() -> None:
    from stream.wire.delivery import Cursor

    take = Cursor.take

    def take_all(cursor: Cursor, part: Any) -> Any:
        take(cursor, part)
        return part.messages if part.first <= cursor.taken else []

    Cursor.take = take_all


PLANTS = {"early-ack": acknowledge_early, "no-duplicate-check": take_duplicates}

if "SIGSTREAM_FAULTS" in os.environ and "node" in (words := sys.orig_argv):
    faults, role = Path(os.environ["SIGSTREAM_FAULTS"]), words[words.index("node") + 1]
    set_crash_points(faults, f"shard-{role}" if "--shard" in words else role)
    if role == "ingest" and (faults / "plant").exists():
        PLANTS[(faults / "plant").read_text()]()
