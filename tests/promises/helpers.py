import os
import signal
import sqlite3
from contextlib import closing, contextmanager, suppress

from benchmarks.processes import descendants
from tests.pipeline import HOP, RATE, take


def processes(running):
    return {"run": running.launched.process.pid, **descendants(running.launched.process.pid)}


@contextmanager
def frozen(running, *names):
    """Pause these processes, or with no names all of them."""
    pids = [pid for name, pid in processes(running).items() if name in names or not names]
    for pid in pids:
        os.kill(pid, signal.SIGSTOP)
    try:
        yield
    finally:
        for pid in reversed(pids):
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGCONT)


def window_numbers(subscriber, count):
    """Of the next predictions, for a sensor that began at time 0."""
    return [round(prediction.start * RATE / HOP) for prediction in take(subscriber, count)]


def sql(path, query, *arguments):
    with closing(sqlite3.connect(path)) as database, database:
        return database.execute(query, arguments).fetchall()


def contents(folder):
    """All that is stored in a state folder that is not running."""
    kept = (".json", ".db", ".model")
    return {path: path.read_bytes() for path in folder.rglob("*") if path.suffix in kept}
